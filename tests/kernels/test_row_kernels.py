"""The survey's and the draw's kernels, against plain NumPy."""

import pickle
import weakref

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmcs_kernels.draw import choice, noise, overlap
from fastmcs_kernels.runtime import cells
from fastmcs_kernels.survey import scan

shapes = st.tuples(st.integers(1, 200), st.integers(1, 19))


@given(st.sampled_from(cells.DTYPES), shapes, st.sampled_from("CF"), st.integers(0, 99))
def test_gather(dtype, shape, order, seed):
    rng = np.random.default_rng(seed)
    X = (rng.random(shape) * 100).round(seed % 2).astype(dtype, order=order)
    if dtype.kind == "f":
        X[rng.random(shape) < 0.01] = np.nan
    wide, rows = X.astype(float), rng.integers(len(X), size=150)
    mapping = rng.normal(size=(5, shape[1])) + np.c_[[0, 0, 0, 5, 90]]
    fill, shift, factor, least, most = mapping
    mapped = (np.where((wide >= least) & (wide <= most), wide, fill) - shift) * factor
    assert_array_equal(scan.gather(cells.column_cells(list(X.T)), rows), wide[rows])
    assert_array_equal(scan.gather(cells.matrix_cells(X), rows, mapping), mapped[rows])


@given(st.lists(st.just(0) | st.floats(1e-9, 1e9), min_size=1, max_size=50).filter(any))
def test_the_alias_table_holds_the_weights(weights):
    weights = np.array(weights, float)
    threshold, alias = choice.alias_table(weights)
    stays = np.minimum(threshold, 1)
    shares = (stays + np.bincount(alias, 1 - stays, len(weights))) / len(weights)
    assert_allclose(shares, weights / weights.sum(), atol=1e-12)
    assert (shares[weights == 0] == 0).all()


@pytest.mark.parametrize("triangular", [False, True])
def test_noise(triangular):
    rng = np.random.default_rng(0)
    factors, component = rng.normal(size=(3, 13, 24)), rng.integers(3, size=9)
    factors = np.triu(factors) if triangular else factors
    parents, normals, tile = rng.integers(9, size=50), rng.normal(size=(65, 14)), np.ones((65, 24))
    add = noise.write_noise
    numba.njit(lambda a, b, c, d, e: add(a, b, c, d, e))(
        noise.make_noise(factors, component), parents, normals, np.empty(72, int), tile
    )
    expected = np.einsum("ik,ikj->ij", normals[:50, :13], factors[component[parents]])
    assert_allclose(tile[:64], np.r_[expected, np.ones((14, 24))], atol=1e-12)


def test_distance_ratios():
    distances = np.array([[1, 2, 4], [1, 2, 3], [1, 2, 3], [0, 0, 0], [0, 0, 5], [0, 0, 5]], float)
    other_class = np.array([[0, 1, 0], [0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]], bool)
    out = np.empty(6)
    overlap.distance_ratios(distances**2, other_class, out)
    assert out.tolist() == [1.25, 2 / 3, 1.5, 1, 10, 0.1]


def test_cells_keep_their_arrays_alive_and_refuse_to_be_pickled():
    column = np.arange(9.0)
    alive, view = (
        weakref.ref(column),
        cells.column_cells([column, column]).select(np.array([1])).skip(4),
    )
    del column
    assert alive() is not None
    assert scan.gather(view, np.arange(2)).tolist() == [[4.0], [5.0]]
    with pytest.raises(TypeError, match="addresses"):
        pickle.dumps(view)
