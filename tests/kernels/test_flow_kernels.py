"""The survey's and the draw's kernels, against plain NumPy."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

from fastmcs_kernels import cells, choice, noise, overlap, survey

shapes = st.tuples(st.integers(1, 200), st.integers(1, 19))


@given(st.sampled_from(cells.DTYPES), shapes, st.sampled_from("CF"), st.integers(0, 99))
def test_column_facts_and_gather(dtype, shape, order, seed):
    rng = np.random.default_rng(seed)
    X = (rng.random(shape) * 100).round(seed % 2).astype(dtype, order=order)
    X[:, 0] = np.arange(len(X)) % 120
    if dtype.kind == "f":
        X[rng.random(shape) < 0.01] = np.nan
    copy, wide = np.zeros_like(X), X.astype(float)
    facts = survey.column_facts(cells.matrix_cells(X), len(X), cells.matrix_cells(copy))
    parts = wide, -wide, np.floor(wide) - wide, np.diff(wide, axis=0)
    expected = [np.fmin.reduce(part, initial=np.inf) for part in parts]
    assert_array_equal(facts, [*expected, np.where(np.isnan(wide).any(axis=0), -1, np.inf)])
    assert_array_equal(copy, X)

    rows, mapping = rng.integers(len(X), size=150), rng.normal(size=(3, shape[1]))
    mapped = (np.where(np.isnan(wide), mapping[0], wide) - mapping[1]) * mapping[2]
    assert_array_equal(survey.gather(cells.column_cells(list(X.T)), rows), wide[rows])
    assert_array_equal(survey.gather(cells.matrix_cells(X), rows, mapping), mapped[rows])


@pytest.mark.parametrize("row", [1, 511, 512, 23_333, 23_334, 69_999])
def test_long_columns_have_the_facts_of_their_rows(row):
    X = np.arange(70_000.0)[:, None].repeat(3, axis=1)
    X[row] -= 1, 0.25, np.nan
    columns = np.asfortranarray(X)
    copy = np.zeros_like(columns)
    found = survey.column_facts(cells.matrix_cells(columns), len(X), cells.matrix_cells(copy))
    assert_array_equal(found, survey.column_facts(cells.matrix_cells(X), len(X)))
    assert found[survey.RISE].tolist() == [0, 0.75, 1]
    assert_array_equal(copy, X)


@given(
    hnp.arrays(
        float,
        st.tuples(st.integers(1, 9), st.just(8)),
        elements=st.sampled_from([0, 1, 2, np.nan]),
        fill=st.nothing(),
    )
)
def test_dominant_values(rows):
    out = np.empty((3, 8))
    survey.dominant_values(rows, out)
    for column, (value, _, present) in zip(rows.T, out.T, strict=True):
        assert present == (column == column).sum()
        winners = [v for v in (0, 1, 2) if 2 * (column == v).sum() > present]
        assert_array_equal(value, winners[0] if winners else np.nan)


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
    foreign = np.array([[0, 1, 0], [0, 0, 0], [1, 1, 1], [0, 1, 0], [1, 1, 0], [0, 0, 1]], bool)
    out = np.empty(6)
    overlap.distance_ratios(distances**2, foreign, out)
    assert out.tolist() == [1.25, 2 / 3, 1.5, 1, 10, 0.1]
