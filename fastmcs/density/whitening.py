"""The covariance of a set of rows, in the subspace that they span."""

import math
from typing import NamedTuple

import numpy as np

from fastmcs._utils.threads import one_blas_thread
from fastmcs_kernels.runtime.jit import Array

_EPSILON = float(np.finfo(np.float64).eps)


class Whitening(NamedTuple):
    """Coordinates in which m rows of d columns have mean zero and the identity as covariance."""

    #: (d,)
    mean: Array
    #: r, the number of directions in which the rows vary by more than rounding.
    rank: int
    #: (r, d). `factor.T @ factor` is the unbiased covariance. Constant columns hold zeros.
    factor: Array
    #: (m, r). The rows are `mean + whitened @ factor`.
    whitened: Array
    #: (d, r). `(rows - mean) @ projection` is `whitened`.
    projection: Array
    #: (d,). The deviation in each column that cannot be told from rounding.
    resolution: Array


def whiten(rows: Array, precision: float | Array = _EPSILON) -> Whitening:
    """Whiten finite float64 `rows`, whose cells were rounded to the relative `precision`.

    With fewer rows than columns, no d x d matrix is formed.
    """
    n_rows, n_columns = rows.shape
    degrees = max(n_rows - 1, 1)
    # Taking off a row first is exact at a large offset, and leaves zeros in constant columns.
    standard = rows - rows[0]
    shift = np.einsum("ij->j", standard) / n_rows
    mean = rows[0] + shift
    standard -= shift
    # The mean absolute deviation has no squares to overflow or vanish.
    spread = np.einsum("ij->j", np.abs(standard)) / n_rows
    varies = spread > 0
    standard /= np.where(varies, spread, 1.0)
    deviation = np.sqrt(np.einsum("ij,ij->j", standard, standard) / degrees) * spread

    # Eigenvalues under `floor` are the decomposition's own error. A column that is coarsely
    # rounded for its deviation is shrunk until its rounding falls under that floor too; the last
    # term is the largest singular value of a matrix of unit noise.
    floor = 64 * _EPSILON * max(n_columns, 1)
    rounding = precision * (np.abs(mean) + deviation) * (1 + math.sqrt(n_columns / n_rows))
    scale = np.maximum(deviation, rounding / math.sqrt(floor))
    inverse_scale = varies / np.where(varies, scale, 1.0)
    standard *= spread * inverse_scale

    with one_blas_thread():
        wide = n_rows < n_columns
        products = standard @ standard.T if wide else standard.T @ standard
        variances, axes = np.linalg.eigh(products / degrees)
        rank = min(int(np.count_nonzero(variances > floor)), n_rows - 1)
        lengths, axes = np.sqrt(variances[::-1][:rank]), axes[:, ::-1][:, :rank]
        if wide:
            whitened = axes * math.sqrt(degrees)
            axes = standard.T @ (whitened / (lengths * degrees))
        else:
            whitened = standard @ (axes / lengths)
    factor = np.ascontiguousarray((axes * lengths).T * (scale * varies))
    projection = axes / lengths * inverse_scale[:, None]
    return Whitening(mean, rank, factor, whitened, projection, scale * math.sqrt(floor))


def triangular(factor: Array) -> Array:
    """The upper triangular factor of the same covariance, from which draws take half the time."""
    with one_blas_thread():
        upper = np.asarray(np.linalg.qr(factor, mode="r"))
    # LAPACK's signs are arbitrary, and would make a seed's rows jump with the data's last bits.
    return upper * np.copysign(1.0, upper.diagonal())[:, None]
