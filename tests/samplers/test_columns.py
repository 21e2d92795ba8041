"""The roles and bounds of numeric columns."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastmcs import PDFOS, SMOTE, BorderlineSMOTE
from tests.samplers.shared import PLAIN, blobs, every_sampler, nearest


@every_sampler
def test_each_role(make):
    X, y = blobs((3_000, 200), n_columns=10)
    rng = np.random.default_rng(1)
    X[:, 1] = (X[:, 1] * 4).round()
    X[:, 2:5] = np.eye(3)[rng.integers(3, size=len(X))]
    X[:, 5] = rng.choice([10, 20, 99], len(X))
    X[:, 7] = np.exp(X[:, 7]) * (rng.random(len(X)) < 0.2)
    X[:, 8] = 2.5
    X[rng.random(len(X)) < 0.2, 9] = np.nan
    sampler = make(categorical_features=[5], passthrough=[6]).fit(X, y)
    new, parents = sampler.sample()[0], X[sampler.provenance().parent]
    assert list(sampler.report_.to_dict()["roles"].values()) == [
        *("continuous", "integer", "flag", "flag", "flag", "category", "passthrough"),
        *("continuous",) * 3,
    ]
    assert (new[:, 0] != parents[:, 0]).mean() > 0.7
    assert_array_equal(new[:, 1], new[:, 1].round())
    assert_array_equal(new[:, [2, 3, 4, 5, 6, 8]], parents[:, [2, 3, 4, 5, 6, 8]])
    assert_array_equal(new[:, 7] == 0, parents[:, 7] == 0)
    assert_array_equal(np.isnan(new), np.isnan(parents))


def test_rounding_has_no_bias():
    X, y = np.array([[3], [4], [50], [51], [52]], "u1"), [1, 1, 0, 0, 0]
    sampler = SMOTE(random_state=0).fit(X, y)
    new, (parent, _, step) = sampler.sample(100_000)[0][:, 0], sampler.provenance(100_000)
    near = (parent == 0) & (step < 0.4)
    assert new[near].mean() == pytest.approx(3.2, abs=0.01)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2"])
def test_unbounded_integers_never_wrap(dtype):
    top = np.iinfo(dtype).max
    X = (top - np.random.default_rng(0).integers(0, 12, (500, 3))).astype(dtype)
    new = PDFOS(bounds=None, bandwidth=1.0, random_state=0).fit(X, np.arange(500) < 40).sample()[0]
    assert top - 40 < new.min() < top - 12


@every_sampler
def test_large_integers_are_copied_exactly(make):
    X, y = blobs()
    X = (X * 100).astype(np.int64)
    X[:, 0] = 2**60 + np.random.default_rng(0).permutation(len(X))
    sampler = make()
    assert_array_equal(sampler.fit_resample(X, y)[0][:, 0], sampler.carry(X[:, 0]))
    assert sampler.report_.to_dict()["roles"][0] == "large integer"


def test_a_missing_partner_cell_is_the_parents():
    X, y = blobs()
    X[::3, 0] = np.nan
    sampler = SMOTE(random_state=0).fit(X, y)
    parent, partner, _ = sampler.provenance()
    lone = np.isnan(X[partner, 0])
    assert lone.any()
    assert_array_equal(sampler.sample()[0][lone, 0], X[parent[lone], 0])


@pytest.mark.parametrize("scale", [False, True])
def test_geometry(scale):
    """Medians fill NaN, a mismatch costs the median variance, and some columns are left out."""
    X, y = blobs((200, 30), n_columns=6)
    X *= [1, 5, 0.3, 1, 1e6, 1]
    X[::4, 0], X[y == 1, 5] = np.nan, np.nan
    X[:, 3] = np.random.default_rng(0).integers(0, 4, len(X))
    X[y == 0, 3] += 2
    sampler = BorderlineSMOTE(
        kind="borderline-2", scale=scale, categorical_features=[3], passthrough=[4], random_state=0
    )
    parent, partner, _ = sampler.fit(X, y).provenance(5_000)
    points = np.where(np.isnan(X[:, :3]), np.nanmedian(X[y == 1, :3], axis=0), X[:, :3])
    if scale:
        points /= np.nanmax(X[:, :3], axis=0) - np.nanmin(X[:, :3], axis=0)
    cost = np.median(points[y == 1].var(axis=0))
    points = np.hstack([points, np.eye(6)[X[:, 3].astype(int)] * np.sqrt(cost / 2)])
    for row in np.unique(parent):
        assert set(partner[parent == row]) == set(nearest(points, [row], np.arange(len(X)), 5)[0])


def test_bounds():
    X, y = blobs((3_000, 300), n_columns=2, gap=0)
    X = np.random.default_rng(0).random(X.shape) + 0.9
    free = PDFOS(bounds=None, random_state=0).fit(X, y).sample()[0]
    sampler = PDFOS(random_state=0).fit(X, y)
    outside = (free < X.min(axis=0)) | (free > X.max(axis=0))
    assert outside.mean() > 0.02
    assert_array_equal(sampler.sample()[0], np.where(outside, X[sampler.provenance().parent], free))
    assert sampler.report_.to_dict()["classes"][1]["out_of_bounds_share"] == outside.mean()
    given = PDFOS(bounds={0: (None, 1.5)}, random_state=0).fit(X, y).sample()[0]
    assert given[:, 0].min() < 0.9
    assert given[:, 0].max() == 1.5
    assert_array_equal(given[:, 1], sampler.sample()[0][:, 1])


def test_no_rule_looks_at_values_when_told_not_to():
    X, y = blobs()
    X[:, 0], X[:, 1] = X[:, 0] > 1, X[:, 1].round()
    sampler = SMOTE(**PLAIN, random_state=0).fit(X, y)
    parent, partner, step = sampler.provenance()
    assert_array_equal(sampler.sample()[0], X[parent] + step[:, None] * (X[partner] - X[parent]))


@every_sampler
def test_only_copied_columns_give_copies(make):
    X, y = blobs(n_columns=5)
    with pytest.warns(UserWarning, match="class 1 has no column that can be drawn"):
        sampler = make().fit(X > 0.5, y)
    assert_array_equal(sampler.sample()[0], X[sampler.provenance().parent] > 0.5)
