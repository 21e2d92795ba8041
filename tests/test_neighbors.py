import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from fastmcs._engine.search import Neighbors, NeighborSearch
from fastmcs.neighbors import kneighbors
from fastmcs_kernels.neighbors import costs

ALGORITHMS = ("auto", "brute", "ball_tree")


def all_squared(queries, points, query_codes=None, codes=None, mismatch=0.0):
    squared = np.array([((points - query) ** 2).sum(axis=1) for query in queries])
    if codes is not None:
        squared += mismatch * (query_codes[:, None] != codes).sum(axis=2)
    return squared


def assert_nearest(found, squared):
    """For sums that are exact in float64, so that ties are the reference's too."""
    rows = np.argsort(squared, kind="stable")[:, : found.rows.shape[1]]
    assert_array_equal(found.rows, rows)
    assert_array_equal(found.squared, np.take_along_axis(squared, rows, 1))


def assert_same(found, expected):
    assert_array_equal(found[0], expected[0])
    assert_array_equal(found[1], expected[1])


def updated(search, best, *batch):
    search.improve(best := best.copy(), *batch)
    return best


def no_codes(rows):
    return np.empty((len(rows), 0), np.int32)


def unfiltered(X, queries, k):
    """Three queries at a time are compared with every row."""
    parts = [kneighbors(X, queries[i : i + 3], k) for i in range(0, len(queries), 3)]
    return [np.vstack(part) for part in zip(*parts, strict=True)]


def with_outliers(rng, shape):
    X = rng.normal(size=shape)
    X[::37] *= 10.0 ** rng.integers(1, 149, (len(X[::37]), 1))
    return X


def mostly_one_row(rng, shape):
    return rng.normal(size=shape) * (rng.random((shape[0], 1)) < 0.1)


SHAPES = {
    "blob": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: 1e9 + 1e-4 * rng.normal(size=shape),
    "scales": lambda rng, shape: rng.normal(size=shape) * np.logspace(-12, 12, shape[1]),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "outliers": with_outliers,
    "far clusters": lambda rng, shape: (
        rng.normal(size=shape) + 1e9 * rng.integers(0, 3, (shape[0], 1))
    ),
    "sorted": lambda rng, shape: np.sort(rng.normal(size=shape), axis=0),
    "near ties": lambda rng, shape: rng.integers(0, 3, shape) + 1e-15 * rng.normal(size=shape),
    "mostly one row": mostly_one_row,
    "constant": lambda rng, shape: np.full(shape, 0.1),
    "underflow": lambda rng, shape: 1e-161 * rng.normal(size=shape),
    "huge": lambda rng, shape: 9e149 * rng.uniform(-1, 1, shape),
}


@pytest.mark.parametrize("d", [1, 2, 7, 33])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_algorithm_finds_the_same_nearest_rows(shape, d, monkeypatch):
    X = SHAPES[shape](np.random.default_rng(d), (6001, d))
    queries = X[::59]
    expected = unfiltered(X, queries, 6)
    squared = all_squared(queries, X)
    for found in (np.sort(squared)[:, :6], np.take_along_axis(squared, expected[1], 1)):
        assert_allclose(expected[0] ** 2, found, rtol=1e-13, atol=1e-320)
    for bytewise, algorithm in itertools.product((False, True), ALGORITHMS):
        monkeypatch.setattr(costs, "bytes_pay", lambda *_, answer=bytewise: answer)
        assert_same(kneighbors(X, queries, 6, algorithm=algorithm), expected)
    for n in (6, 65, 333):  # Small enough to be searched directly.
        assert_same(kneighbors(X[:n], queries[:21], 6), unfiltered(X[:n], queries[:21], 6))


@pytest.mark.parametrize(
    ("n", "d", "k"), [(40_000, 24, 3), (1200, 2000, 5), (3000, 3, 1500), (9000, 2, 4000)]
)
def test_long_wide_and_deep_searches(n, d, k):
    rng = np.random.default_rng(0)
    X, queries = rng.integers(-50, 50, (n, d)), rng.integers(-50, 50, (21, d))
    squared = all_squared(queries, X)
    rows = np.argsort(squared, kind="stable")[:, :k]
    expected = np.sqrt(np.take_along_axis(squared, rows, 1)), rows
    for algorithm in ALGORITHMS:
        assert_same(kneighbors(X, queries, k, algorithm=algorithm), expected)


def test_lists_of_nearly_every_row():
    X = np.random.default_rng(0).integers(0, 30, (3600, 2)).astype(float)
    search = NeighborSearch(X[:4], no_codes(X[:4]), 0.0)
    best = Neighbors.unfilled(4, 3500)
    for rows in (np.arange(100, 3600), np.arange(3500)):
        best = updated(search, best, X[rows], no_codes(rows), rows)
    assert_nearest(best, all_squared(X[:4], X))


def test_sorting_leaves_each_query_out(monkeypatch):
    monkeypatch.setattr(costs, "sorting_pays", lambda *_: True)
    X = np.random.default_rng(0).integers(0, 4, (90, 2)).astype(float)
    squared = all_squared(X, X)
    np.fill_diagonal(squared, np.inf)
    for k in (1, 30, 89):
        assert_nearest(NeighborSearch(X, no_codes(X), 0.0).own(k), squared)


def test_queries_far_from_every_row():
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(20_000, 4)), rng.normal(size=(300, 4))
    queries[::3] *= np.logspace(0, 20, 100)[:, None]
    for algorithm in ALGORITHMS:
        assert_same(kneighbors(X, queries, 4, algorithm=algorithm), unfiltered(X, queries, 4))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("mismatch", [0.0, 2.0**-20, 1.0, 2.0**30])
@pytest.mark.parametrize(
    ("d", "levels"), [(0, [3, 4]), (0, [50_000]), (2, [900]), (9, [2, 5, 300])]
)
def test_codes_and_ties(d, levels, mismatch, algorithm):
    rng = np.random.default_rng(d)
    values = rng.integers(0, 3, (3000, d)).astype(float)
    codes = rng.integers(0, levels, (3000, len(levels))).astype(np.int32)
    mine = np.arange(0, 3000, 6)
    rest = np.setdiff1d(np.arange(3000), mine)
    codes[rest[::5], 0] = -1
    squared = all_squared(values[mine], values, codes[mine], codes, mismatch)
    squared[np.arange(len(mine)), mine] = np.inf
    search = NeighborSearch(values[mine], codes[mine], mismatch, algorithm)
    for k in (5, 30):
        own = search.own(k)
        assert_nearest(own, squared[:, mine])
        best = Neighbors(own.squared, mine[own.rows])
        assert_nearest(updated(search, best, values[rest], codes[rest], rest), squared)


@given(st.data())
def test_any_batches_in_any_order_give_the_same_bits(data):
    d, k = data.draw(st.integers(0, 10)), data.draw(st.integers(1, 20))
    floats = st.floats(-9e149, 9e149) | st.floats(-2, 2) | st.sampled_from([0.0, 0.1, 1e9])
    cells = data.draw(arrays(float, 12, elements=floats, fill=st.nothing()))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    n, c = data.draw(st.integers(1, 900)), data.draw(st.integers(0, 2))
    values, codes = rng.choice(cells, (n, d)), rng.integers(0, 4, (n, c)).astype(np.int32)
    mismatch = data.draw(st.floats(0, 1e300) | st.floats(0, 3))
    m = min(n, 6)
    empty, rows = Neighbors.unfilled(m, k), np.arange(n)
    expected = updated(NeighborSearch(values[:m], codes[:m], mismatch), empty, values, codes, rows)
    batches = rng.integers(0, 3, n)
    for algorithm in ("brute", "ball_tree"):
        search = NeighborSearch(values[:m], codes[:m], mismatch, algorithm)
        streamed = merged = empty
        for batch in range(3):
            part = values[batches == batch], codes[batches == batch], rows[batches == batch]
            streamed = updated(search, streamed, *part)
            merged = merged.merge(updated(search, empty, *part))
        assert_same(streamed, expected)
        assert_same(merged, expected)
        assert_same(merged.merge(streamed), expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("m", [0, 1, 3])
def test_lists_longer_than_the_class_stay_unfilled(m, algorithm):
    queries = np.zeros((m, 2))
    squared, rows = NeighborSearch(queries, no_codes(queries), 0.0, algorithm).own(4)
    assert rows.shape == (m, 4)
    for query in range(m):
        assert rows[query].tolist() == [r for r in range(m) if r != query] + [-1] * (5 - m)
    assert_array_equal(squared, np.where(rows < 0, np.inf, 0))


def test_a_search_is_shared_between_threads_and_changes_nothing():
    X = np.random.default_rng(0).normal(size=(4000, 5))
    search = NeighborSearch(X[:300], no_codes(X[:300]), 0.0)
    best = search.own(5)
    arguments = best, X[300:], no_codes(X[300:]), np.arange(300, 4000)
    expected = updated(pickle.loads(pickle.dumps(search)), *arguments)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: updated(search, *arguments), range(8)):
            assert_same(found, expected)
    assert_same(best, search.own(5))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("m", [1, 500])
def test_thread_count_changes_no_bit(m, algorithm):
    X = np.random.default_rng(0).normal(size=(20_000, 6))
    one, two = (kneighbors(X, X[:m], 5, algorithm=algorithm, n_jobs=n) for n in (1, 2))
    assert_same(one, two)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X.astype(np.float32),
        lambda X: np.asfortranarray(X, np.float32),
        lambda X: X.astype(np.uint8),
        lambda X: X.astype(">f8"),
        lambda X: X.astype(object),
        lambda X: X.tolist(),
    ],
)
def test_any_dtype_and_layout(convert):
    X = np.random.default_rng(0).integers(0, 200, (900, 5)).astype(float)
    X.setflags(write=False)
    assert_same(kneighbors(convert(X), convert(X[:40]), 3), kneighbors(X, X[:40], 3))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("m", [1, 50])
@pytest.mark.parametrize("value", [np.nan, -np.inf, 1e150])
def test_a_value_out_of_range_is_named(value, m, algorithm):
    X = np.random.default_rng(0).normal(size=(3000, 1000))
    queries = X[:m].copy()
    X[2900:, 998] = value
    with pytest.raises(ValueError, match=r"X must be finite .* row 2900, column 998"):
        kneighbors(X, queries, 2, algorithm=algorithm)
    X[:] = value
    with pytest.raises(ValueError, match=r"X must be finite .* row 0, column 0"):
        kneighbors(X, queries, 2, algorithm=algorithm)
    with pytest.raises(ValueError, match=r"queries must be finite .* row 0, column 0"):
        kneighbors(queries, X[:m], 1, algorithm=algorithm)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 2.0}, TypeError, "k must be an integer"),
        ({"k": 4}, ValueError, "at most the 3 rows"),
        ({"queries": np.eye(2)}, ValueError, "3 columns, but queries has 2"),
        ({"queries": [1, 2, 3]}, ValueError, "queries must be 2-D"),
        ({"X": scipy.sparse.eye(3)}, TypeError, "sparse"),
        ({"X": np.ma.masked_equal(np.eye(3), 1)}, ValueError, "masked"),
        ({"X": np.eye(3) * 1j}, TypeError, "real numbers"),
        ({"X": np.full((3, 3), "a", object)}, TypeError, "real numbers"),
        ({"algorithm": "kd_tree"}, ValueError, "algorithm must be one of"),
        ({"n_jobs": 0}, ValueError, "n_jobs"),
    ],
)
def test_bad_arguments(change, error, message):
    with pytest.raises(error, match=message):
        kneighbors(**{"X": np.eye(3), "queries": np.eye(3), "k": 1, **change})


def test_no_queries():
    distances, indices = kneighbors(np.eye(3), np.empty((0, 3)), 2)
    assert distances.shape == indices.shape == (0, 2)
