"""The kernels behind the column rules, against plain NumPy."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastmcs_kernels.draw import identities, profile, raking, rules, scores
from fastmcs_kernels.runtime import cells, random
from fastmcs_kernels.survey import closeness, scan, tally

seeds = st.integers(0, 999)


def columns_of_every_shape(rng, n_rows):
    normal = rng.normal(size=(6, n_rows))
    table = np.column_stack(
        [
            *(rng.integers(size, size=n_rows) for size in (1, 2, 5, 32, 33, 100)),
            np.arange(n_rows) % 120,
            -np.arange(n_rows) // 40,
            normal[0],
            np.sort(normal[1]),
            normal[2].clip(0),
            normal[3].round(1) * 0,
            np.where(normal[4] > 1, -99, normal[5].round(2)),
        ]
    )
    return table[:, rng.permutation(table.shape[1])[: rng.integers(1, 14)]]


def plain_tally(column):
    values, counts = np.unique(column[column == column], return_counts=True)
    head = [counts.sum(), (values != np.floor(values)).any(), len(values), False]
    if len(values) > tally.MOST_LEVELS:
        ends = np.r_[: tally.ENDS, -tally.ENDS : 0]
        values, counts, head[2:] = values[ends], counts[ends], (len(ends), True)
    return head, values.tolist(), counts.tolist()


def unpacked(found):
    size = int(found[tally.SIZE])
    assert not found[tally.COUNTS + size :].any()
    parts = found[: tally.VALUES], found[tally.VALUES :][:size], found[tally.COUNTS :][:size]
    return tuple(part.tolist() for part in parts)


def tallies_of(X):
    return scan.tally_columns(cells.matrix_cells(X), len(X))


@given(st.sampled_from(cells.DTYPES), st.integers(1, 1_500), st.sampled_from("CF"), seeds)
def test_tallies_in_any_layout_and_from_any_parts(dtype, n_rows, order, seed):
    rng = np.random.default_rng(seed)
    X = columns_of_every_shape(rng, n_rows)
    X = (X if dtype.kind == "f" else X.astype(int)).astype(dtype, order=order)
    if dtype.kind == "f":
        X[rng.random(X.shape) < rng.choice([0, 0.02, 0.9])] = np.nan
    expected, copy = [plain_tally(column) for column in X.T.astype(float)], np.zeros_like(X)
    whole = scan.tally_columns(cells.matrix_cells(X), len(X), cells.matrix_cells(copy))
    assert list(map(unpacked, whole)) == expected
    assert_array_equal(copy, X)

    parts = np.split(rng.permutation(X), np.sort(rng.integers(n_rows, size=3)))
    merged, *others = [tallies_of(part) for part in parts if len(part)]
    for other in others:
        tally.add_tallies(merged, other)
    assert list(map(unpacked, merged)) == expected


def described(column, by_value=True):
    out = np.empty((8, 1))
    tally.describe(tallies_of(np.array(column, float)[:, None]), by_value, out)
    return out[:, 0].tolist()


AGES = list(range(18, 90))


@pytest.mark.parametrize(
    ("column", "valid", "usual", "n_levels"),
    [
        ([*AGES, -999, -999], (18, 89), (18, 89), 0),
        ([*AGES, -999, -999, 998, 999, 999], (18, 89), (18, 89), 0),
        ([*AGES, 999_999], (18, 999_999), (18, 89), 0),
        ([*AGES, 0, 0], (0, 89), (0, 89), 0),
        ([12, 24, 36, 60] * 9, (12, 60), (12, 60), 4),
        ([1, 10, 100, 1_000] * 9, (1, 1_000), (1, 1_000), 4),
        ([1, 2, 3, 4] * 9, (1, 4), (1, 4), 0),
        ([-999, 0, 1] * 9, (0, 1), (0, 1), 2),
        ([-1, 1_000] * 10, (-1, 1_000), (-1, 1_000), 2),
        ([0] * 99 + [1.5, 2.7, 3.1, 4.9], (0, 4.9), (0, 4.9), 0),
        ([1, 2, 3, 999, 999], (1, 999), (1, 999), 0),
    ],
)
def test_far_values_and_levels(column, valid, usual, n_levels):
    whole, n_valid = (min(column), max(column)), sum(valid[0] <= v <= valid[1] for v in column)
    assert described(column) == [*whole, *valid, *usual, n_levels, n_valid]
    assert described(column, by_value=False) == [*whole * 3, 0, len(column)]


@given(seeds)
def test_a_value_is_sampled_in_all_of_its_rows_or_none(seed):
    X = np.random.default_rng(seed).integers(2_000, size=(3_000, 11)).astype(float)
    X[::7] = np.nan
    for column, sample in zip(
        X.T, scan.sample_values(cells.matrix_cells(X), len(X), 0.2, 999), strict=True
    ):
        assert_array_equal(sample, column[np.isin(column, sample)])
        assert len(sample) == pytest.approx(0.2 * np.isfinite(column).sum(), rel=0.25)
    assert scan.sample_values(cells.matrix_cells(X), len(X), 1.0, 999) == [None] * 11


def plain_masses(column, n_rows):
    values, counts = np.unique(column[column == column], return_counts=True)
    beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    marked = (values == 0) | (counts * len(values) >= 3 * counts.sum())
    common = counts >= np.where(marked, 0.1, 0.3) * counts.sum()
    spike = (counts >= 0.03 * n_rows) & (counts >= 3 * (beside + 1))
    chosen = (common | spike) & (counts >= max(min(4, counts.sum()), 2))
    return values[chosen][np.lexsort([values[chosen], -counts[chosen]])][: rules.MOST_MASSES]


@given(st.integers(1, 900), seeds)
def test_point_masses_and_blanking(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.poisson([0.3, 1, 3, 9, 30, 30, 1e3, 1e9], (n_rows, 8)).astype(float)
    spikes = rng.random(X.shape) < rng.random(8) / 3
    X = np.where(spikes, np.median(X, axis=0).round() + rng.integers(2, size=X.shape) * 5, X)
    X[rng.random(X.shape) < rng.choice([0, 0.1, 0.9])] = np.nan
    # The tallies are of other rows, with no repeat, so that the class alone decides.
    tallies, facts = tallies_of(np.linspace(-np.ones(8), np.full(8, 2e9), 50)), np.empty((8, 8))
    tally.describe(tallies, True, facts)
    found, limits = np.zeros((rules.N_RULES, 8)), np.repeat([[-1e300], [1e300]], 8, axis=1)
    roles = np.full(8, profile.CONTINUOUS)
    profile.profile_class(
        X, tallies, facts, roles, limits, limits, True, 1, found, np.zeros((5, 8))
    )
    rules.blank_kept(X, found, free := np.empty_like(X))
    for column, rule, blanked in zip(X.T, found.T, free.T, strict=True):
        masses = plain_masses(column, n_rows)
        assert_array_equal(rule[rules.MASSES :][: int(rule[rules.N_MASSES])], masses)
        assert_array_equal(blanked, np.where(np.isin(column, masses), np.nan, column))


@given(st.integers(3, 300), seeds)
def test_moments(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.lognormal(size=(n_rows, 16))
    X[3:][rng.random((n_rows - 3, 16)) < 0.2] = np.nan
    expected = [
        np.isfinite(X).sum(axis=0),
        (np.nanmax(X, axis=0) - np.nanmin(X, axis=0)) * 1e140,
        stats.skew(X, nan_policy="omit"),
        stats.kurtosis(X, nan_policy="omit"),
    ]
    error = np.sqrt(6 / expected[0])
    skewed = abs(expected[2]) > np.maximum(3 * error, 0.75)
    expected.append(skewed | (expected[3] > np.maximum(10 * error, 3)))
    assert_allclose(scores.moments(X * 1e140), expected, rtol=1e-9, atol=1e-9)


@given(st.integers(2, 500), st.integers(0, 3), seeds)
def test_scores_are_the_normal_quantiles_of_mid_ranks(n_rows, decimals, seed):
    column = np.r_[0, 50, np.random.default_rng(seed).lognormal(size=n_rows).round(decimals)]
    tables = np.zeros((1, scores.TABLE_WIDTH))
    scores.fill_tables(np.r_[np.sort(column), np.nan][None], tables)
    values, first = np.unique(column, return_index=True)
    ranks = (stats.rankdata(column)[first] - 0.5) / len(column)
    grid = np.linspace(*stats.norm.ppf(ranks[[0, -1]]), scores.N_STEPS + 1)
    quantiles = np.interp(stats.norm.cdf(grid), ranks, values)
    assert_allclose(tables[0, scores.QUANTILES :], quantiles, atol=1e-8)

    rows = np.r_[column, np.nan][:, None].copy()
    scores.to_scores(tables, rows)
    assert_allclose(rows[:, 0], np.r_[np.interp(column, quantiles, grid), np.nan], atol=1e-6)
    _from_scores(tables, rows)
    assert_allclose(rows[:, 0], np.r_[column, np.nan], atol=1e-9)


@numba.njit
def _from_scores(tables, rows):
    scores.from_scores(tables, len(rows), rows)


def test_imputed_cells_follow_their_column():
    rows = np.sort(np.random.default_rng(0).lognormal(size=(9_000, 3)), axis=0)
    rows[::3], rows[:, 1] = np.nan, np.nan
    scores.impute(filled := rows.copy(), np.arange(2), 7)
    assert_array_equal(filled[:, 1:], rows[:, 1:])
    assert_array_equal(filled[1::3], rows[1::3])
    assert np.isin(filled[:, 0], rows[:, 0]).all()
    assert stats.ks_2samp(filled[::3, 0], rows[1::3, 0]).pvalue > 1e-3


@given(st.integers(2, 20), seeds)
def test_dependent_columns(n_columns, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_columns, 48))
    for j in range(1, n_columns):
        X[j] = rng.integers(-2, 3, j) @ X[:j] if rng.random() < 0.3 else X[j]
    rows, everything = X.T + rng.normal(size=n_columns), np.arange(n_columns)
    sums = identities.constant_sums(rows, np.arange(3, 48), everything, np.full(n_columns, 1e-12))
    ranks = [0, *(np.linalg.matrix_rank(X[: j + 1]) for j in range(n_columns))]
    assert_array_equal(sums.diagonal(), (np.diff(ranks) == 0) & (np.ptp(X, axis=1) > 1e-9))
    assert_allclose(sums @ X, 0, atol=1e-9)


@given(st.integers(2, 300), seeds)
def test_a_round_of_raking(n_rows, seed):
    rng = np.random.default_rng(seed)
    groups, weights = rng.random((5, n_rows)) < 0.4, rng.dirichlet(np.ones(n_rows) * 3)
    groups[:, :2] = True, False
    shares, expected, gaps = groups.mean(axis=1), weights.copy(), []
    for members, share in zip(groups, shares, strict=True):
        gaps.append(abs(expected[members].sum() - share))
        expected[members] *= share / expected[members].sum()
        expected[~members] *= (1 - share) / expected[~members].sum()
    worst = raking.rake_once(groups.view(np.uint8), shares, np.empty(raking.RUN), weights)
    assert_allclose([worst, *weights], [max(gaps), *expected], atol=1e-12)


@given(st.integers(1, 60), st.integers(1, 60), seeds)
def test_comparing_columns(n_real, n_new, seed):
    rng = np.random.default_rng(seed)
    real, new = (np.sort(1e9 + rng.integers(9, size=(3, n))) for n in (n_real, n_new))
    padded, figures = np.c_[new, np.full(3, np.nan)], np.zeros((3, 5))
    closeness.compare_columns(real, padded, figures)
    grid = np.unique([*real.flat, *new.flat])
    curves = [(side[:, :, None] <= grid).mean(axis=1) for side in (real, new)]
    expected = real.mean(1), real.std(1), new.mean(1), new.std(1), abs(np.subtract(*curves)).max(1)
    assert_allclose(figures.T, expected, atol=1e-6, rtol=0)


def test_coarse_uniforms_are_even_and_can_start_anywhere():
    fill = numba.njit(lambda start, shorts, out: random.fill_coarse(5, start, shorts, out))
    whole, part = np.empty(40_000), np.empty(400)
    fill(0, np.empty(len(whole), np.uint16), whole)
    fill(88, np.empty(len(part), np.uint16), part)
    assert_array_equal(part, whole[88:488])
    assert stats.kstest(whole, "uniform").pvalue > 1e-3
    assert abs(np.corrcoef(whole[1:], whole[:-1])[0, 1]) < 0.02
