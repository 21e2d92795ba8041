"""What every sampler promises."""

import gc
import json
import pickle
import weakref
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from fastmcs import SMOTE
from tests.samplers.shared import SAMPLERS, blobs, every_sampler, fit_in_chunks


def mixed(counts=(500, 60, 35)):
    X, y = blobs(counts, n_columns=7)
    X[:, 1], X[:, 2], X[:, 3] = (5 * X[:, 1]).round(), X[:, 2] > 1, X[:, 3].round()
    X[::9, 4] = np.nan
    return X, y


@every_sampler
def test_the_calls_agree(make):
    X, y = mixed()
    sampler = make(categorical_features=[3])
    X_out, y_out = sampler.fit_resample(X, y)
    assert X_out[: len(X)].tobytes() == X.tobytes()
    assert y_out.tolist() == y.tolist() + [1] * 440 + [2] * 465
    assert sampler.sampling_strategy_ == {1: 440, 2: 465}
    new = X_out[len(X) :], y_out[len(X) :]
    np.testing.assert_equal(clone(sampler).fit(X, y).sample(), new)
    np.testing.assert_equal(pickle.loads(pickle.dumps(sampler)).sample(), new)
    for size in (1, 63, 10_000):
        batches = list(sampler.iter_samples(size))
        assert max(len(labels) for _, labels in batches) == min(size, 905)
        np.testing.assert_equal(tuple(map(np.concatenate, zip(*batches, strict=True))), new)
    assert_array_equal(sampler.sample(5)[0], new[0][np.r_[:5, 440:445]])
    assert_array_equal(sampler.sample({2: 900})[0][:465], new[0][440:])
    parent, partner, step = sampler.provenance()
    assert_array_equal(y[parent], new[1])
    assert (partner != parent).all()
    assert ((step >= 0) & (step <= 1)).all()
    assert (step[partner < 0] == 0).all()
    assert_array_equal(sampler.carry(np.arange(len(X))), np.r_[: len(X), parent])
    assert sampler.carry(y.tolist()) == y_out.tolist()


@every_sampler
def test_the_same_bits_for_any_thread_count(make):
    X, y = mixed((12_000, 1_500))
    one, two = (make(n_jobs=n, verbose=n == 2).fit_resample(X, y)[0] for n in (1, 2))
    assert one.tobytes() == two.tobytes()
    assert not np.array_equal(one, make(random_state=1).fit_resample(X, y)[0], equal_nan=True)


@every_sampler
@pytest.mark.parametrize("as_tree", [False, True])
def test_the_same_bits_for_any_chunking(make, as_tree):
    X, y = mixed((9_000, 60, 35))
    sampler = fit_in_chunks(make(categorical_features=[3]), X, y, [1, 8, 700, 4_321], as_tree)
    whole = clone(sampler).fit(X, y)
    np.testing.assert_equal(sampler.sample(), whole.sample())
    assert sampler.report_ == whole.report_


@every_sampler
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", ">f8", "i8", "i2", "u1", "g"])
def test_layouts_and_dtypes(make, dtype, tmp_path):
    X, y = blobs()
    X = (X * 10 + 60).astype(dtype)
    expected = make().fit_resample(X, y)[0]
    assert expected.dtype == X.dtype
    np.save(tmp_path / "X.npy", X)
    for other in (
        np.asfortranarray(X),
        X.repeat(2, axis=1)[:, ::2],
        np.hstack([X, X])[:, :4],
        X[::-1].copy()[::-1],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
    ):
        assert_array_equal(make().fit_resample(other, y)[0], expected)
        assert_array_equal(other, X)


@pytest.mark.parametrize(
    "names",
    [
        np.array(["a", "b"]),
        np.array(["a", "b"], dtype=object),
        np.array(["a", "b"], dtype=np.dtypes.StringDType()),
        np.array([b"a", b"b"]),
        np.array([False, True]),
        np.array([-1.0, 1.0], dtype="f4"),
        np.array([2**63, 2**63 + 1], dtype="u8"),
        np.array(["2020", "2021"], dtype="M8[ns]"),
        np.array([[3], [7]]),
        np.eye(2, dtype=int),
    ],
    ids=lambda names: f"{names.dtype}{names.shape}",
)
def test_label_types(names):
    X, y = blobs()
    X_plain, y_plain = SMOTE(random_state=0).fit_resample(X, y)
    sampler = SMOTE(random_state=0)
    X_out, y_out = sampler.fit_resample(X, names[y])
    assert_array_equal(X_out, X_plain)
    assert_array_equal(y_out, names[y_plain], strict=True)
    json.dumps(sampler.report_.to_dict())


def test_lists_come_back_as_lists():
    X, y = blobs()
    expected = SMOTE(random_state=0).fit_resample(X, y)
    found = SMOTE(random_state=0).fit_resample(X.tolist(), y.tolist())
    assert found == tuple(array.tolist() for array in expected)


@pytest.mark.parametrize(
    ("strategy", "after"),
    [
        ("auto", [100, 100, 100]),
        ("all", [100, 100, 100]),
        ("minority", [100, 40, 100]),
        ("not minority", [100, 100, 10]),
        (0.29, [100, 40, 29]),
        (0.05, [100, 40, 10]),
        ({0: 120, 2: 11}, [120, 40, 11]),
        (lambda y: {1: 2 * Counter(y)[1]}, [100, 80, 10]),
    ],
)
def test_sampling_strategy(strategy, after):
    X, y = blobs((100, 40, 10))
    sampler = SMOTE(sampling_strategy=strategy)
    assert np.bincount(sampler.fit_resample(X, y)[1]).tolist() == after
    assert list(sampler.report_.to_dict()["counts_after"].values()) == after


def test_seeds():
    X, y = blobs()
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    for random_state in (None, np.random.RandomState(3), np.random.default_rng(3)):
        sampler = SMOTE(random_state=random_state)
        first, second = (sampler.fit_resample(X, y)[0] for _ in range(2))
        assert not np.array_equal(first, second)
        seed = sampler.report_.to_dict()["seed"]
        assert_array_equal(SMOTE(random_state=seed).fit_resample(X, y)[0], second)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@every_sampler
def test_a_fitted_sampler_lets_go_of_the_input(make):
    X, y = blobs()
    sampler = make()
    references = [weakref.ref(array) for array in (X, y, *sampler.fit_resample(X, y))]
    del X, y
    gc.collect()
    assert [reference() for reference in references] == [None] * 4


@every_sampler
def test_in_imbalanced_learn(make):
    X, y = blobs(gap=1.5)
    pipeline = make_pipeline(make(), LogisticRegression())
    assert cross_val_score(pipeline, X, y, scoring="balanced_accuracy").mean() > 0.85
    bagging = BalancedBaggingClassifier(sampler=make(), n_estimators=3, random_state=0)
    assert bagging.fit(X, y).score(X, y) > 0.9


def test_unfitted():
    for call in (SMOTE().sample, SMOTE().provenance, lambda: SMOTE().iter_samples(3)):
        with pytest.raises(NotFittedError):
            call()
    assert not hasattr(SMOTE(), "report_")


@pytest.mark.filterwarnings("ignore:.*copies", "error::RuntimeWarning")
@every_sampler
@given(data=st.data())
def test_any_small_table(make, data):
    dtype = np.dtype(data.draw(st.sampled_from(["f8", "f4", "i8", "i1", "u2", "?"])))
    limits = {"min_value": -(2.0**40), "max_value": 2.0**40} if dtype.kind == "f" else {}
    cells = hnp.from_dtype(dtype, **limits) | (st.just(np.nan) if limits else st.nothing())
    X = data.draw(
        hnp.arrays(dtype, st.tuples(st.integers(3, 30), st.integers(1, 10)), elements=cells)
    )
    y = np.r_[0, 1, data.draw(hnp.arrays(int, len(X) - 2, elements=st.integers(0, 2)))]
    before = X.tobytes()
    sampler = make()
    X_out, y_out = sampler.fit_resample(X, y)
    new = X_out[len(X) :]
    assert X.tobytes() == before == X_out[: len(X)].tobytes()
    assert set(Counter(y_out).values()) == {np.bincount(y).max()}
    assert not ((new < np.fmin.reduce(X)) | (new > np.fmax.reduce(X))).any()
    report = sampler.report_.to_dict()
    drawn = [column for column, role in report["roles"].items() if role != "flag"]
    assert_array_equal(np.isnan(new[:, drawn]), np.isnan(X[sampler.provenance().parent][:, drawn]))
    json.dumps(report, allow_nan=False)
    assert repr(sampler.report_).startswith(type(sampler).__name__)


def test_every_sampler_documents_the_shared_parameters():
    for make in SAMPLERS.values():
        assert all(f"{name} : " in type(make()).__doc__ for name in make().get_params())
