"""New rows could pass for real ones: on real tables, and on columns of every shape."""

import functools
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastmcs import MCSGMM, PDFOS, SMOTE, LoRAS
from reproduce import tables
from tests.samplers.shared import PLAIN, SAMPLERS, every_sampler

#: Those that choose parents with no eye on the border, or else keep the class's make-up.
even_samplers = pytest.mark.parametrize("name", ["mcsgmm", "pdfos", "smote", "loras"])
REAL = [
    "modeldata/attrition",
    "modeldata/lending_club",
    "modeldata/mlc_churn",
    "modeldata/stackoverflow",
    "openintro/acs12",
    "wooldridge/fertil2",
]


def generated(n_rows=3_000, seed=0):
    rng = np.random.default_rng(seed)
    y, chance = np.arange(n_rows) % 10 == 0, functools.partial(rng.random, n_rows)
    plan, gap = chance() < 0.3, chance() < 0.45
    net, tax = rng.lognormal(4, 1, n_rows).round(2), rng.gamma(2, 5, n_rows).round(2)
    shares = rng.dirichlet(np.ones(3), n_rows)
    return pd.DataFrame(
        {
            "customer": rng.permutation(2 * n_rows)[:n_rows],
            "normal": rng.normal(y),
            "plan": plan,
            "calls": plan * (1 + rng.poisson(20, n_rows)),
            "income": np.where(gap, np.nan, rng.lognormal(10, 1, n_rows)),
            "no_income": gap * 1.0,
            "refund": np.where(chance() < 0.2, rng.normal(100, 10, n_rows), 0),
            "hours": np.where(chance() < 0.4, 40, rng.integers(5, 80, n_rows)),
            "age": np.where(chance() < 0.1, -999, rng.integers(18, 90, n_rows)),
            "balance": np.where(chance() < 0.01, -1, rng.uniform(0, 9e4, n_rows).round()),
            "sign": rng.choice([-1, 1], n_rows),
            "dummy": np.where(chance() < 0.1, 2.99, -0.334),
            "term": rng.choice([12, 24, 36, 48, 60, 84], n_rows),
            "loan": rng.integers(40, 1_400, n_rows) * 25,
            "price": rng.lognormal(3, 1, n_rows).round(2).astype(np.float32),
            "net": net,
            "tax": tax,
            "total": (net + tax).round(2),
            **{f"share_{at}": share for at, share in enumerate(shares.T)},
            "region": rng.choice(["north", "south", "east"], n_rows, p=[0.7, 0.2, 0.1]),
        }
    ), y


@functools.cache
def table(name):
    return generated() if name == "generated" else tables.load(name)


@functools.cache
def grown(name, sampler):
    """All real rows, the class's, 10,000 new ones, and the fitted sampler."""
    (X, y), fitted = table(name), SAMPLERS[sampler]()
    return X, X[y == 1], fitted.fit(X, y).sample(10_000)[0], fitted


def found(sampler):
    return next(iter(sampler.report_.to_dict()["classes"].values()))


def indicators(X, real, rows):
    """For `rows`: each flag, category, missing cell, and value of a third of the class."""
    marks = {}
    for name, column in X.items():
        shares = real[name].value_counts(normalize=True)
        discrete = column.dtype.kind not in "if" or column.nunique() == 2
        for value in shares.index[shares >= (0.02 if discrete else 1 / 3)]:
            marks[name, value] = rows[name] == value
        if column.isna().any():
            marks[name, None] = rows[name].isna()
    return pd.DataFrame(marks)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("name", ["generated", *REAL])
def test_new_cells_are_possible_and_implications_hold(name, sampler):
    X, real, new, _ = grown(name, sampler)
    for title, column in X.items():
        cells, values = new[title].dropna(), column.dropna()
        if column.dtype.kind not in "if":
            assert cells.isin(values).all(), title
            continue
        assert values.min() <= cells.min() <= cells.max() <= values.max(), title
        if column.nunique() <= 20:
            assert cells.isin(values).all(), title
        for decimals in range(4):
            if (values == values.round(decimals)).all():
                assert (cells == cells.round(decimals)).all(), title
    # No two marks, or their negations, meet in a new row unless they do in a real one.
    before, after = (indicators(X, real, rows).to_numpy(float) for rows in (real, new))
    before, after = (np.hstack([marks, 1 - marks]) for marks in (before, after))
    assert not (after.T @ after)[before.T @ before == 0].any()


@even_samplers
@pytest.mark.parametrize("table_name", ["generated", *REAL])
def test_the_class_keeps_its_makeup(table_name, name):
    X, real, new, sampler = grown(table_name, name)
    before, after = (indicators(X, real, rows).mean() for rows in (real, new))
    assert (before - after).abs().max() < 0.03
    for column, masses in found(sampler)["point_masses"].items():
        for mass in masses:
            assert abs((new[column] == mass).mean() - (real[column] == mass).mean()) < 0.03


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_generated_columns(sampler):
    X, _, new, fitted = grown("generated", sampler)
    parents = X.iloc[fitted.provenance(len(new)).parent].set_axis(new.index)
    copied = ["customer", "plan", "no_income", "sign", "dummy", "region"]
    assert new[copied].equals(parents[copied])
    for column, mass in {"refund": 0, "hours": 40, "age": -999, "balance": -1}.items():
        assert_array_equal(new[column] == mass, parents[column] == mass)
        assert new[column][new[column] != mass].min() >= X[column][X[column] != mass].min()
    assert not (new.loan % 25).any()
    assert_allclose(new.net + new.tax, new.total, rtol=1e-12)
    assert_allclose(new.filter(like="share").sum(axis=1), 1, rtol=1e-12)
    # The rules leave room to draw.
    for column in ["normal", "loan", "price", "total", "share_0"]:
        assert (new[column] != parents[column]).mean() > 0.5, column
    assert (new.term != parents.term).mean() > 0.2


@even_samplers
def test_means_and_medians_stay(name):
    _, real, new, _ = grown("generated", name)
    for column in ["refund", "term", "calls", "hours"]:
        assert new[column].mean() == pytest.approx(real[column].mean(), rel=0.06), column
    # Interpolation alone moves a skewed column's median toward its mean.
    for column in ["income", "price", "net"] * (name != "smote"):
        assert new[column].median() == pytest.approx(real[column].median(), rel=0.15), column


def test_what_the_report_says_of_generated_columns():
    report = grown("generated", "mcsgmm")[3].report_
    content, findings = report.to_dict(), report.to_dict()["classes"][True]
    special = {name: role for name, role in content["roles"].items() if role in ("flag", "id")}
    assert special == {"customer": "id"} | dict.fromkeys(
        ["plan", "no_income", "sign", "dummy"], "flag"
    )
    assert content["sentinels"] == {"age": [-999]}
    assert content["levels"]["term"] == [12, 24, 36, 48, 60, 84]
    assert findings["point_masses"] == {"calls": [0], "refund": [0], "hours": [40], "balance": [-1]}
    assert findings["multiples_of"] == {"loan": 25} | dict.fromkeys(
        ["price", "net", "tax", "total"], 0.01
    )
    assert {"income", "price"} <= set(findings["normal_scores"]) - {"normal"}
    assert "'total' = 'net' + 'tax'" in str(report)
    assert len(findings["identities"]) == 2


@pytest.mark.parametrize("name", ["generated", *REAL])
def test_the_reports_figures(name):
    _, real, _, sampler = grown(name, "mcsgmm")
    new, figures = sampler.sample()[0], found(sampler)["columns"]
    for column, given_figures in figures.items():
        a, b = (rows[column].dropna().to_numpy(float) for rows in (real, new))
        expected = [a.mean(), a.std(), b.mean(), b.std(), stats.ks_2samp(a, b, method="asymp")[0]]
        assert list(given_figures.values()) == pytest.approx(expected, abs=1e-6)
    worst = max(figures, key=lambda column: figures[column]["ks"])
    assert f"{worst!r}: {figures[worst]['ks']:.2f}; real" in str(sampler.report_)


@pytest.mark.parametrize("name", ["generated", *REAL])
def test_no_rule_depends_on_the_order_of_the_rows(name):
    def rules(X, y):
        sampler = PDFOS().fit(X, y)
        columns = [sampler.report_.to_dict()[key] for key in ("roles", "levels", "sentinels")]
        return columns, [
            found(sampler)[k] for k in ("point_masses", "multiples_of", "normal_scores")
        ]

    X, y = table(name)
    expected, orders = rules(X, y), [np.random.default_rng(0).permutation(len(X)), y.argsort()]
    orders += [column.to_numpy().argsort() for _, column in X.select_dtypes("number").items()]
    for order in orders:
        assert rules(X.iloc[order], y[order]) == expected


@every_sampler
@given(st.integers(4, 12), st.integers(0, 999))
def test_small_tables_trip_no_rule(make, n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)).round(3), columns=["a", "b", "c"])
    X = X.assign(rank=np.arange(n_rows), two=np.arange(n_rows) % 2 * 2.5, far=X.a**9)
    sampler = make(sampling_strategy={1: 99}).fit(X, (np.arange(n_rows) < n_rows // 2) * 1)
    report, findings = sampler.report_.to_dict(), found(sampler)
    assert set(report["roles"].values()) == {"continuous", "integer"}
    assert not (report["levels"] or report["sentinels"])
    assert not any(
        findings[k] for k in ("point_masses", "multiples_of", "normal_scores", "identities")
    )


@every_sampler
@pytest.mark.parametrize("rows", [[0], [-1], [0, 1, 2, 3, 4], [-5, -4, -3, -2, -1]], ids=str)
def test_outliers_stay_as_rare_as_they_are(make, rows):
    y = np.arange(2_000) < 300
    X = np.random.default_rng(0).normal(10, 1, (2_000, 4)) + 3 * y[:, None]
    X[rows, 0] = 999_999 * np.arange(1, len(rows) + 1)
    sampler = make().fit(X, y)
    if getattr(sampler, "variant", "") == "paper" and len(rows) > 1:
        pytest.skip("The published Gaussians take the outliers in.")
    new, from_outlier = sampler.sample()[0][:, 0], X[sampler.provenance().parent, 0] > 20
    assert (new[~from_outlier] > 20).mean() <= 0.03 * (len(rows) > 1)
    assert 11 < np.median(new) < 14


def test_a_class_that_lies_far_out_is_no_outlier():
    X = np.r_[np.random.default_rng(0).normal(size=60), 100.25, 101.5][:, None]
    new = SMOTE(random_state=0).fit(X, X[:, 0] > 50).sample()[0]
    assert len(np.unique(new)) == len(new)


def test_a_sentinel_is_missing_in_distances_and_gaussians():
    X, y = table("generated")
    coded = X[["normal", "age"]]
    for make in SAMPLERS.values():
        new = make().fit(coded, y).sample()[0].replace(-999, np.nan)
        assert new.equals(make().fit(coded.replace(-999, np.nan), y).sample()[0])


def test_snapping_has_no_bias():
    X, y = table("generated")
    X = X[["normal", "term"]] * [1e3, 1]
    sampler = SMOTE(random_state=0).fit(X, y)
    (parent, partner, step), term = sampler.provenance(200_000), X.term.to_numpy()
    exact, new = (
        term[parent] + step * (term[partner] - term[parent]),
        sampler.sample(200_000)[0].term,
    )
    between = (exact > 60) & (exact < 68)
    assert set(new[between]) == {60, 84}
    assert new[between].mean() == pytest.approx(exact[between].mean(), abs=0.3)


@every_sampler
@pytest.mark.parametrize("n_rare", [6, 300])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_identities(make, n_rare, dtype):
    rng = np.random.default_rng(0)
    a, b, tax = rng.lognormal(3, 1, (3, 2_000))
    extra, flags = np.where(rng.random(2_000) < 0.03, tax * 2, 0), rng.random((3, 2_000)) < 0.5
    X = np.c_[a, b, extra, a + b + extra, tax**2, a + b + extra - tax**2, 1.8 * a + 32, *flags]
    X = np.c_[X, flags.sum(axis=0)].astype(dtype)
    X[10::50, 1] = np.nan
    new = make().fit(X, np.arange(2_000) < n_rare).sample(3_000)[0].astype(float)
    whole = new[np.isfinite(new).all(axis=1)].T
    close = functools.partial(assert_allclose, rtol=2e-6 if dtype == "f4" else 1e-11)
    close(whole[:3].sum(axis=0), whole[3])
    close(whole[5] + 3 * whole[4], whole[3] + 2 * whole[4])
    close(1.8 * whole[0] + 32, whole[6])
    assert_array_equal(new[:, 7:10].sum(axis=1), new[:, 10])
    assert np.isin(whole[0], X[:, 0]).mean() < 0.7


@every_sampler
def test_an_identity_among_rare_amounts(make):
    rng = np.random.default_rng(0)
    parts = rng.lognormal(3, 1, (9_000, 2)) * (rng.random((9_000, 1)) < 0.01)
    X = np.c_[rng.normal(size=9_000), parts, parts.sum(axis=1)]
    new = make().fit(X, np.arange(9_000) < 3_000).sample(20_000)[0]
    assert_allclose(new[:, 1] + new[:, 2], new[:, 3], rtol=1e-12)


@every_sampler
def test_sparse_shares_keep_their_sum_and_their_zeros(make):
    rng = np.random.default_rng(0)
    X = rng.dirichlet(np.ones(5), 2_000) * (rng.random((2_000, 5)) < 0.6) + [0.01, 0, 0, 0, 0]
    X /= X.sum(axis=1, keepdims=True)
    sampler = make().fit(X, np.arange(2_000) < 300)
    new, parents = sampler.sample()[0], X[sampler.provenance().parent]
    assert_allclose(new.sum(axis=1), 1, rtol=1e-12)
    assert_array_equal(new == 0, parents == 0)
    assert (new != parents).any(axis=1).mean() > 0.5


@every_sampler
def test_given_bounds_hold_for_kept_cells_too(make):
    X, y = table("generated")
    bounds = {
        "refund": (90, None),
        "sign": (0, 5),
        "customer": (100, 900),
        "age": (0, 60),
        "term": (20, 50),
        "net": (10.005, 99.995),
    }
    new = make(bounds=bounds).fit(X, y).sample()[0]
    for column, (low, high) in bounds.items():
        assert new[column].between(low, high or np.inf).all(), column
    assert set(new.sign) == {1}
    assert set(new.term) == {24, 36, 48}
    assert (new.net == new.net.round(2)).all()


def test_bounds_that_cannot_hold_are_refused():
    X, y = table("generated")
    with pytest.raises(ValueError, match=r"bounds\['sign'\].*holds no value"):
        SMOTE(bounds={"sign": (-0.5, 0.5)}).fit(X, y)
    with pytest.raises(ValueError, match="'customer', which is only copied"):
        SMOTE(bounds={"customer": (0, 1)}).fit(X.assign(customer=X.customer + 2**60), y)


@pytest.mark.parametrize("sampler", [MCSGMM, PDFOS, LoRAS])
def test_the_bare_methods_have_no_rule(sampler):
    X, y = table("generated")
    fitted = sampler(**PLAIN).fit(X[["refund", "dummy", "net", "tax", "total"]], y)
    assert not any(
        found(fitted)[k] for k in ("point_masses", "multiples_of", "normal_scores", "identities")
    )
    assert fitted.sample()[0].dummy.nunique() > 99


def test_the_papers_variant_keeps_its_weights_and_gaussians():
    X, y = table("generated")
    X = X[["normal", "refund", "net"]]
    ruled, bare = (MCSGMM(variant="paper", random_state=0, **p).fit(X, y) for p in ({}, PLAIN))
    assert_array_equal(ruled.provenance(), bare.provenance())
    assert found(ruled)["gaussians"] == found(bare)["gaussians"]


def test_a_class_with_nothing_but_point_masses_is_told_so():
    X = np.array(list(permutations([1.5, 2.5, 4.0])) * 20)
    with pytest.warns(UserWarning, match="only cells at point masses"):
        SMOTE().fit(X, np.arange(len(X)) < 30)
