import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, pdist, squareform
from scipy.special import logsumexp

from fastmcs_kernels.neighbors.duplicates import distinct_rows
from fastmcs_kernels.parzen.pairs import BIN_MIDDLES, count_pairs, log_binned_sums
from fastmcs_kernels.parzen.sums import log_kernel_sums, pack

seeds = st.integers(0, 99)


@given(st.integers(1, 40), st.integers(1, 600), st.integers(1, 9), seeds)
def test_kernel_sums_match_logsumexp(n_queries, n_centres, rank, seed):
    rng = np.random.default_rng(seed)
    queries, centres = rng.standard_cauchy((n_queries, rank)), rng.normal(size=(n_centres, rank))
    rates, out = np.array([1e-3, 1.0, 1e6]), np.empty((n_queries, 3))
    log_kernel_sums(queries, pack(centres), rates, -1, out)
    expected = logsumexp(-cdist(queries, centres, "sqeuclidean")[:, :, None] * rates, axis=1)
    assert_allclose(out, expected, rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize(("n_rows", "start"), [(2, 0), (33, 0), (530, 0), (530, 251)])
def test_kernel_sums_leave_out_the_row_itself(n_rows, start):
    rows = np.random.default_rng(0).normal(size=(n_rows, 3)).astype(np.float32)
    rates, out = np.float32([0.5, 400]), np.empty((n_rows - start, 2))
    log_kernel_sums(rows[start:], pack(rows), rates, start, out)
    distances = cdist(rows, rows, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    expected = logsumexp(-distances[start:, :, None] * rates, axis=1)
    assert_allclose(out, expected, rtol=1e-5, atol=1e-5)


@given(st.integers(2, 600), st.integers(1, 9), st.integers(1, 5), st.floats(0, 1), seeds)
def test_each_pair_is_counted_once_in_its_bin(n_rows, rank, n_shares, cut, seed):
    rows = np.random.default_rng(seed).standard_cauchy((n_rows, rank)).astype(np.float32)
    counts, cut = np.zeros((n_shares, len(BIN_MIDDLES)), np.int64), int(cut * n_rows)
    distances = squareform(pdist(rows, "sqeuclidean")).clip(BIN_MIDDLES[0], BIN_MIDDLES[-1])
    first, second = np.triu_indices(n_rows, 1)
    for start, stop in [(0, cut), (cut, n_rows)]:
        count_pairs(rows, pack(rows), start, stop, counts)
        expected = np.sort(distances[first, second][first < stop])
        assert_allclose(BIN_MIDDLES.repeat(counts.sum(axis=0)), expected, rtol=2e-3)


@given(st.integers(1, 50), seeds)
def test_binned_sums_match_logsumexp(n_bins, seed):
    rng = np.random.default_rng(seed)
    distances, counts = np.sort(rng.uniform(1, 9, n_bins)), rng.uniform(1, 1e6, n_bins)
    rates, out = np.array([1e-3, 1.0, 1e4]), np.empty((2, 3))
    log_binned_sums(distances, counts, rates, out)
    exponents = -np.multiply.outer([rates, 2 * rates], distances)
    assert_allclose(out, logsumexp(exponents, b=counts, axis=2), rtol=1e-12)


@given(st.integers(1, 255), st.integers(1, 6), seeds)
def test_first_copy_of_each_row_is_marked(n_rows, n_columns, seed):
    rows = np.random.default_rng(seed).integers(0, 4, (n_rows, n_columns)).astype(float)
    assert_array_equal(distinct_rows(rows), np.sort(np.unique(rows, True, axis=0)[1]))
