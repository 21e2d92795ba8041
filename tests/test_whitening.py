import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fastmcs.density.whitening import whiten


def rows_of_rank(n_rows, n_columns, rank, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, n_columns))


@given(st.integers(2, 40), st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_whitening_reproduces_rows_and_covariance_at_any_scale(n_rows, n_columns, rank, seed):
    plain = rows_of_rank(n_rows, n_columns, rank, seed)
    scales = 10.0 ** np.random.default_rng(seed).integers(-12, 13, n_columns)
    found = whiten(plain * scales)
    assert found.rank == min(rank, n_columns, n_rows - 1)
    factor = found.factor / scales
    assert_allclose(factor.T @ factor, np.atleast_2d(np.cov(plain.T)), atol=1e-10)
    assert_allclose(found.mean / scales + found.whitened @ factor, plain, atol=1e-8)
    assert_allclose(found.whitened.T @ found.whitened / (n_rows - 1), np.eye(found.rank), atol=1e-6)
    assert_allclose((plain * scales - found.mean) @ found.projection, found.whitened, atol=1e-6)


@pytest.mark.parametrize("offset", [0, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("shape", [(5000, 6, 3), (200, 6, 6), (12, 3000, 4), (12, 300, 11)])
def test_rounding_at_an_offset_adds_no_rank(shape, offset):
    plain = rows_of_rank(*shape)
    found = whiten(plain + offset)
    assert found.rank == shape[2]
    assert_allclose((found.factor**2).sum(axis=0), plain.var(axis=0, ddof=1), rtol=2e-3)


def test_an_offset_in_one_column_hides_nothing_in_the_others():
    rows = rows_of_rank(300, 3, 3)
    rows[:, 1] = rows[:, 0] + 1e-5 * rows[:, 1]
    rows[:, 2] += 1e13
    assert whiten(rows).rank == 3


def test_rounding_to_float32_adds_no_rank():
    rows = (rows_of_rank(300, 6, 3) + 100).astype(np.float32).astype(np.float64)
    assert whiten(rows, float(np.finfo(np.float32).eps)).rank == 3


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_neither_overflow_nor_vanish(scale):
    plain = rows_of_rank(30, 3, 3)
    factor = whiten(plain * scale).factor / scale
    assert_allclose(factor.T @ factor, np.cov(plain.T))


@pytest.mark.parametrize("n_rows", [4, 50])
def test_constant_columns_hold_exact_zeros(n_rows):
    rows = rows_of_rank(n_rows, 7, 3)
    rows[:, [0, 3, 4]] = 0.1, 0.0, -1e15 / 7
    found = whiten(rows)
    assert found.rank == 3
    assert_array_equal(found.factor[:, [0, 3, 4]], 0)
    assert_array_equal(found.mean[[0, 3, 4]], rows[0, [0, 3, 4]])


@pytest.mark.parametrize(("n_rows", "n_columns"), [(1, 1), (1, 3), (9, 3), (4, 0)])
def test_identical_rows_have_rank_zero(n_rows, n_columns):
    found = whiten(np.full((n_rows, n_columns), 0.1))
    assert found.rank == 0
    assert (found.factor.shape, found.whitened.shape) == ((0, n_columns), (n_rows, 0))


def test_few_rows_need_no_square_matrix():
    rows = rows_of_rank(10, 20_000, 10)
    tracemalloc.start()
    rank = whiten(rows).rank
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rank == 9
    assert peak < 10 * rows.nbytes
