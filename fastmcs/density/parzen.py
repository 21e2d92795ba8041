"""Parzen window density estimation."""

import math
from typing import Any, Self

import numpy as np
import scipy.linalg
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmcs._engine.design import Design
from fastmcs._engine.identities import NO_IDENTITIES
from fastmcs._engine.plan import plan_arrays
from fastmcs._utils.memory import allocating
from fastmcs._utils.parameters import RandomStateLike, check_integer, resolve_seed
from fastmcs._utils.threads import one_blas_thread, use_threads
from fastmcs.density.bandwidth import check_bandwidth, choose_bandwidth, spans
from fastmcs.density.whitening import triangular, whiten
from fastmcs_kernels.draw.rows import draw
from fastmcs_kernels.draw.rules import no_rules
from fastmcs_kernels.parzen.sums import log_kernel_sums, pack
from fastmcs_kernels.runtime.cells import matrix_cells
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.runtime.random import make_key
from fastmcs_kernels.runtime.simd import padded

_FLOATS = (np.float64, np.float32)
_MOST_COLUMNS, _MOST_RANK = 20_000, 2_000


class ParzenDensity(DensityMixin, BaseEstimator):
    """A Gaussian kernel density estimate that takes its shape and width from the data.

    The density is the mean over the rows x of N(x, `bandwidth_`² S), where S is the rows' unbiased
    covariance. It is that of `scipy.stats.gaussian_kde` with `bw_method=bandwidth_`.

    With constant or collinear columns, or no more rows than columns, the rows span only a
    subspace. The density is then taken within that subspace, and is zero off it.

    Parameters
    ----------
    bandwidth : {"lscv", "loo-likelihood", "silverman"} or float, default="lscv"
        "lscv" minimises the leave-one-out estimate of the integrated squared error, and
        "loo-likelihood" maximises the leave-one-out likelihood. Both score distinct rows only, and
        search from 0.25 to 1.5 times Silverman's rule of thumb. Past 20,000 distinct rows they
        score a fixed random subset against all.
    n_jobs : int, default=None
        Threads; `None` takes what Numba currently allows. Results do not depend on it.

    Attributes
    ----------
    bandwidth_ : float
        The kernel's deviation, as a multiple of the data's.
    bandwidth_grid_ : ndarray of shape (n_bandwidths,)
        The bandwidths that were searched before refining; empty without a search.
    bandwidth_scores_ : ndarray of shape (n_bandwidths,)
        Their scores; lower is better. For "lscv", the score over the size of the lowest. For
        "loo-likelihood", the mean negative log density, in units that give the rows a covariance
        of one.
    rank_ : int
        The dimension of the subspace that the rows span.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only where `X` has string column names.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmcs import ParzenDensity
    >>> X = np.random.default_rng(0).normal(size=(500, 2))
    >>> density = ParzenDensity().fit(X)
    >>> centre, edge = density.score_samples([[0, 0], [3, 3]])
    >>> bool(centre > edge)
    True
    >>> density.sample(4, random_state=0).shape
    (4, 2)
    """

    def __init__(self, bandwidth: str | float = "lscv", *, n_jobs: int | None = None) -> None:
        self.bandwidth = bandwidth
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Estimate the density of the rows of `X`; `y` is ignored."""
        bandwidth = check_bandwidth(self.bandwidth)
        given = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=2)
        if given.shape[1] > _MOST_COLUMNS or min(given.shape) > _MOST_RANK:
            raise ValueError(
                f"X has {given.shape[1]:,} columns. ParzenDensity takes at most {_MOST_RANK:,}, "
                f"or {_MOST_COLUMNS:,} with no more than {_MOST_RANK:,} rows."
            )
        rows = np.array(given, np.float64, order="C")
        shape = whiten(rows, float(np.finfo(given.dtype).eps))
        if shape.rank == 0:
            raise ValueError("All rows of X are the same, up to rounding, so they have no density.")
        with use_threads(self.n_jobs):
            found = choose_bandwidth(bandwidth, rows, shape.whitened)
        self.bandwidth_, self.bandwidth_grid_, self.bandwidth_scores_, _ = found
        self.rank_ = shape.rank

        self._rows, self._mean, self._factor = rows, shape.mean, shape.factor
        self._projection, self._tolerance = shape.projection, 16 * shape.resolution
        # Centres take the queries' own route, so that the mean's rounding cancels.
        centred, centres = self._project(rows)
        self._panels = pack(centres)
        if self.rank_ < rows.shape[1]:
            strays = self._residuals(centred, centres).max(axis=0)
            self._tolerance = np.maximum(self._tolerance, 2 * strays)
        width = math.sqrt(2 * math.pi) * found.sigma
        self._log_scale = math.log(len(rows)) + self.rank_ * math.log(width)
        self._log_scale += _log_volume(shape.factor)
        return self

    def score_samples(self, X: ArrayLike) -> Array:
        """The log density at each row of `X`, as float64. It stays accurate far from the data."""
        check_is_fitted(self)
        queries = self._check_queries(X)
        scores = np.empty(len(queries))
        rates = np.array([0.5 / self.bandwidth_**2])
        with use_threads(self.n_jobs), np.errstate(over="ignore", invalid="ignore"):
            for start, stop in spans(len(queries), self._rows.shape):
                batch, out = queries[start:stop], scores[start:stop]
                centred, points = self._project(batch)
                log_kernel_sums(points, self._panels, rates, -1, out.reshape(-1, 1))
                if self.rank_ < batch.shape[1]:
                    reach = 1 + np.abs(points).max(axis=1, keepdims=True)
                    allowed = reach * self._tolerance + np.finfo(batch.dtype).eps * np.abs(batch)
                    out[(self._residuals(centred, points) > allowed).any(axis=1)] = -np.inf
        # NaN comes only from a query so far out that its coordinates overflow.
        return np.fmax(scores - self._log_scale, -np.inf)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The total log density of the rows of `X`; `y` is ignored."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: RandomStateLike = None) -> Array:
        """Draw `n_samples` float64 rows. A seed's first rows are the same whatever their number."""
        check_is_fitted(self)
        count = check_integer("n_samples", n_samples, least=0)
        n_columns = self._rows.shape[1]
        rows = np.pad(self._rows, ((0, 0), (0, padded(n_columns) - n_columns)))
        arrays = plan_arrays(
            Design(factors=self.bandwidth_ * triangular(self._factor)[None]),
            make_key(resolve_seed(random_state), "parzen"),
            np.arange(n_columns),
            rows,
            rows,
            no_rules(rows.shape[1]),
            NO_IDENTITIES,
        )
        with allocating(count, 8 * n_columns):
            out = np.empty((count, n_columns))
        with use_threads(self.n_jobs):
            draw(arrays, range(count), matrix_cells(out))
        return out

    def _check_queries(self, X: Any) -> Array:
        # On small inputs scikit-learn's validation takes as long as the scoring.
        plain = (
            type(X) is np.ndarray
            and X.dtype in _FLOATS
            and X.shape[1:] == (self.n_features_in_,)
            and X.size > 0
            and not hasattr(self, "feature_names_in_")
            and np.isfinite(X).all()
        )
        return X if plain else validate_data(self, X, dtype=_FLOATS, reset=False)

    def _project(self, rows: Array) -> tuple[Array, Array]:
        centred = np.subtract(rows, self._mean, order="C")
        with one_blas_thread():
            return centred, centred @ self._projection

    def _residuals(self, centred: Array, points: Array) -> Array:
        """How far each cell lies from the subspace."""
        with one_blas_thread():
            return np.abs(centred - points @ self._factor)


def _log_volume(factor: Array) -> float:
    """Half the log of the product of the non-zero eigenvalues of `factor.T @ factor`."""
    with one_blas_thread():
        if factor.shape[0] == factor.shape[1]:
            return float(np.linalg.slogdet(factor).logabsdet)
        # Sorting and pivoting keep QR accurate where the columns' units differ by many digits.
        order = np.argsort(-np.abs(factor).max(axis=0))
        triangle, _ = scipy.linalg.qr(factor.T[order], mode="r", pivoting=True)
    return float(np.log(np.abs(triangle.diagonal())).sum())
