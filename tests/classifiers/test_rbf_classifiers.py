import pickle
import signal
import subprocess
import sys
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.metrics import balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastmcs import KMeansWLSEClassifier, LOOAUCClassifier, PSOOFSClassifier
from tests.samplers.shared import blobs

CLASSIFIERS = {
    "pso": partial(PSOOFSClassifier, class_weight="balanced", random_state=0),
    "paper": partial(PSOOFSClassifier, variant="paper", class_weight="balanced", random_state=0),
    "loo-auc": partial(LOOAUCClassifier, random_state=0),
    "k-means": partial(KMeansWLSEClassifier, random_state=0),
}
every_classifier = pytest.mark.parametrize("make", CLASSIFIERS.values(), ids=CLASSIFIERS)
every_library = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


@parametrize_with_checks(
    [
        PSOOFSClassifier(n_iterations=10),
        PSOOFSClassifier(variant="paper"),
        LOOAUCClassifier(),
        KMeansWLSEClassifier(n_nodes=10),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": (
            "A row of weight 3 is left out, and drawn, as one row; three copies are not."
        )
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_classifier
def test_learns_a_curved_boundary(make):
    X, y = make_moons((900, 100), noise=0.15, random_state=0)
    model = make().fit(X[::2], y[::2])
    assert balanced_accuracy_score(y[1::2], model.predict(X[1::2])) > 0.9


@every_classifier
@pytest.mark.parametrize("counts", [(200, 30), (100, 60, 30)])
def test_the_attributes_are_the_model(make, counts):
    X, y = blobs(counts, gap=1.5)
    X = X * [1e-3, 1, 50, 1e4] + 7
    model = make().fit(X, y)
    values = np.exp(-np.square((X[:, None] - model.centers_) / model.widths_).sum(axis=2) / 2)
    own = model.node_classes_[:, None] == model.classes_[-len(model.intercept_) :]
    scores = model.intercept_ + values * model.weights_ @ own
    assert_allclose(model.decision_function(X), scores.squeeze(), atol=1e-7)
    assert model.n_nodes_ == len(model.centers_) == len(model.loo_errors_) > 0


def test_the_leave_one_out_error_is_that_of_refits():
    X, y = blobs((60, 40))
    model = PSOOFSClassifier(random_state=0).fit(X, y)
    values = np.exp(-np.square((X[:, None] - model.centers_) / model.widths_).sum(axis=2) / 2)
    for n_nodes, error in enumerate(model.loo_errors_, start=1):
        columns = np.column_stack([np.ones(100), values[:, :n_nodes]])
        ridge, missed = np.diag([0] + [2] * n_nodes), 0
        for row in range(100):
            rest, labels = np.delete(columns, row, axis=0), np.delete(2 * y - 1, row)
            score = columns[row] @ np.linalg.solve(rest.T @ rest + ridge, rest.T @ labels)
            missed += (score > 0) != y[row]
        assert error == pytest.approx(missed / 100)


def test_the_papers_variant_stops_at_the_first_node_that_does_not_help():
    model = PSOOFSClassifier(variant="paper", random_state=0).fit(*blobs((300, 300), gap=0.7))
    assert model.n_nodes_ > 1
    assert (np.diff(model.loo_errors_) < 0).all()
    assert model.intercept_ == [0]


def test_nodes_stretch_along_columns_that_do_not_matter():
    X = np.random.default_rng(0).normal(size=(1500, 4))
    model = PSOOFSClassifier(random_state=0).fit(X, abs(X[:, 0]) < 0.6)
    assert (model.widths_[0, 1:] > 2 * model.widths_[0, 0]).all()


def test_max_nodes_cuts_the_same_sequence_short():
    X, y = make_moons(600, noise=0.2, random_state=0)
    long, short = (PSOOFSClassifier(max_nodes=n, random_state=0).fit(X, y) for n in (60, 3))
    assert long.n_nodes_ > short.n_nodes_ == 3
    assert_array_equal(short.centers_, long.centers_[:3])


def test_loo_auc_centres_are_distinct_training_rows():
    X, y = make_moons((600, 60), noise=0.2, random_state=0)
    model = LOOAUCClassifier(n_candidates=50, random_state=0).fit(X, y)
    gaps = abs(model.centers_[:, None] - X).sum(axis=2)
    assert gaps.min(axis=1).max() < 1e-12
    assert len(set(gaps.argmin(axis=1))) == model.n_nodes_ > 1
    assert (model.widths_ == model.widths_[0]).all()


def test_k_means_weights_are_weighted_least_squares():
    X, y = blobs((300, 30))
    model = KMeansWLSEClassifier(n_nodes=6, regularization=0, random_state=0).fit(X, y)
    values = np.exp(-np.square((X[:, None] - model.centers_) / model.widths_).sum(axis=2) / 2)
    roots = np.where(y == 1, np.sqrt(10), 1)
    columns = np.column_stack([np.ones(len(X)), values]) * roots[:, None]
    expected = np.linalg.lstsq(columns, (2 * y - 1) * roots)[0]
    assert_allclose([*model.intercept_, *model.weights_], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("plain", "weighted"),
    [
        (PSOOFSClassifier(), PSOOFSClassifier(class_weight="balanced")),
        (PSOOFSClassifier(), PSOOFSClassifier(class_weight={1: 20})),
        (KMeansWLSEClassifier(rare_weight=1), KMeansWLSEClassifier()),
        (LOOAUCClassifier(rare_weight=1), LOOAUCClassifier()),
    ],
)
def test_weighing_the_rare_class_finds_more_of_it(plain, weighted):
    X, y = blobs((2000, 100), gap=0.6)
    before, after = (
        recall_score(y, model.set_params(random_state=0).fit(X, y).predict(X))
        for model in (plain, weighted)
    )
    assert after > before + 0.3


@every_classifier
def test_only_the_ratios_of_weights_matter_and_zero_drops_a_row(make):
    X, y = blobs()
    weights = np.arange(len(y)) % 3.0
    kept = weights > 0
    whole, part = make().fit(X, y, weights * 2**40), make().fit(X[kept], y[kept], weights[kept])
    assert_array_equal(whole.predict_proba(X), part.predict_proba(X))


@every_classifier
def test_same_bits_for_any_thread_count_and_after_pickling(make):
    X, y = blobs((4000, 500), n_columns=12, gap=0.5)
    one, all_ = (make(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, -1))
    assert_array_equal(one.predict_proba(X), pickle.loads(pickle.dumps(all_)).predict_proba(X))


@every_classifier
def test_units_do_not_matter(make):
    X, y = blobs(gap=1.5)
    scaled = X * 2.0 ** np.array([-500, -40, 40, 600])
    assert_array_equal(make().fit(scaled, y).predict(scaled), make().fit(X, y).predict(X))
    assert balanced_accuracy_score(y, make().fit(X + 1e12, y).predict(X + 1e12)) > 0.9


@every_classifier
@pytest.mark.parametrize("names", [["no", "yes"], [True, False], [7.0, -1.0], ["c", "a", "b"]])
def test_probabilities_agree_with_predictions_even_far_away(make, names):
    X, y = blobs((100, 40, 30)[: len(names)], gap=2)
    labels = np.array(names)[y]
    model = make().fit(X, labels)
    queries = np.vstack([X * reach for reach in (1, 3, 10, 30, 1e300)])
    probabilities = model.predict_proba(queries)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(queries))
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(model.predict(X) == labels) > 0.85


def test_probabilities_are_close_to_the_true_ones():
    X, y = blobs((2000, 2000), n_columns=2)
    truth = 1 / (1 + np.exp(1 - X.sum(axis=1)))
    risks = PSOOFSClassifier(random_state=0).fit(X, y).predict_proba(X)[:, 1]
    assert abs(risks - truth).mean() < 0.04


def _awkward():
    X, y = blobs((200, 40), gap=2)
    rng = np.random.default_rng(0)
    return {
        "constant columns": (np.column_stack([X, np.zeros(240), np.full(240, 0.1)]), y),
        "duplicate rows": (np.repeat(X, 5, axis=0), np.repeat(y, 5)),
        "separable": (X + 100 * y[:, None], y),
        "a class of two rows": blobs((100, 2), gap=4),
        "one flag": (y[:, None].astype(bool), y),
        "one huge value": (np.vstack([X, np.full(4, 1e15)]), np.append(y, 0)),
        "heavy tails": (rng.standard_cauchy(X.shape) + 15 * y[:, None], y),
        "a class in a thin tail": blobs((3000, 12), n_columns=2, gap=8),
    }


@every_classifier
@pytest.mark.parametrize("case", _awkward())
def test_awkward_data_gives_a_usable_model(make, case):
    X, y = _awkward()[case]
    model = make().fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()
    assert balanced_accuracy_score(y, model.predict(X)) > 0.88


@every_classifier
@pytest.mark.parametrize("spread", [0, 1], ids=["constants", "noise"])
def test_no_signal_gives_timid_probabilities(make, spread):
    X, y = blobs((600, 600), gap=0)
    model = make().fit(spread * X[::2], y[::2])
    assert abs(model.predict_proba(X[1::2]) - 0.5).mean() < 0.1


def test_a_column_that_was_constant_is_ignored():
    X, y = blobs()
    model = PSOOFSClassifier(random_state=0).fit(np.column_stack([X, np.ones(len(X))]), y)
    assert np.isinf(model.widths_[:, -1]).all()
    same, other = (np.column_stack([X, np.full(len(X), value)]) for value in (1, 1e9))
    assert_array_equal(model.decision_function(same), model.decision_function(other))


def test_many_columns_with_a_faint_signal_in_each():
    X, y = blobs((300, 300), n_columns=2000, gap=0.15)
    model = PSOOFSClassifier(n_iterations=5, random_state=0).fit(X[::2], y[::2])
    assert roc_auc_score(y[1::2], model.decision_function(X[1::2])) > 0.95


def test_twenty_classes():
    y = np.arange(2000) % 20
    X = np.column_stack([y // 5, y % 5]) + np.random.default_rng(0).normal(0, 0.15, (2000, 2))
    model = PSOOFSClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.97


@every_library
def test_frames_give_the_arrays_model_and_keep_their_names(frame):
    X, y = blobs(n_columns=3)
    columns = {"amount": X[:, 0], "count": (10 * X[:, 1]).astype(np.int16), "flag": X[:, 2] > 0}
    array = np.column_stack(list(columns.values()))
    model = PSOOFSClassifier(random_state=0).fit(frame(columns), frame({"y": y})["y"])
    assert model.feature_names_in_.tolist() == list(columns)
    expected = PSOOFSClassifier(random_state=0).fit(array, y).predict_proba(array)
    assert_array_equal(model.predict_proba(frame(columns)), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame(dict(reversed(columns.items()))))


@every_library
def test_decimal_columns_are_numbers(frame):
    X = frame({"price": [Decimal(cents) / 100 for cents in range(100, 140)]})
    y = np.arange(40) >= 20
    assert KMeansWLSEClassifier(random_state=0).fit(X, y).score(X, y) > 0.9


@every_library
@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (["1", "2", "3", "4"], TypeError, "Column 'odd' of X is not numeric"),
        (np.arange(4).astype("M8[ms]"), TypeError, "Column 'odd' of X is not numeric"),
        ([1, 2, None, 4], ValueError, r"missing value \(NaN\) in column 'odd', row 2"),
        ([True, None, False, True], ValueError, r"missing value \(NaN\) in column 'odd', row 1"),
        ([1.0, 2.0, 3.0, -np.inf], ValueError, "infinity in column 'odd', row 3"),
    ],
)
def test_a_bad_column_is_named(frame, values, error, message):
    with pytest.raises(error, match=message):
        LOOAUCClassifier().fit(frame({"fine": [1, 2, 3, 4], "odd": values}), [0, 0, 1, 1])


@pytest.mark.parametrize("dtype", ["Int64", "Float64", "boolean", "int64[pyarrow]", object])
def test_pandas_gaps_are_named(dtype):
    X = pd.DataFrame({"odd": pd.array([1, 0, None, 1], dtype=dtype)})
    with pytest.raises(ValueError, match=r"\(NaN\) in column 'odd', row 2"):
        PSOOFSClassifier().fit(X, [0, 0, 1, 1])


X4, Y4 = np.arange(8.0).reshape(4, 2), [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((X4, [1, 1, 1, 1]), ValueError, "one class"),
        ((X4, Y4, [1, 1, 0, 0]), ValueError, "one class"),
        ((X4, ["a", None, "b", "b"]), ValueError, "missing label .* row 1"),
        ((X4, np.array(["a", 1, "a", 1], object)), TypeError, "mixes labels"),
        ((X4, Y4[:3]), ValueError, "4, 3"),
        ((X4, Y4, [1, -1, 1, 1]), ValueError, "row 1 has -1"),
        ((sparse.csr_array(X4), Y4), TypeError, "[Ss]parse"),
        ((pl.LazyFrame(X4), Y4), TypeError, "collect"),
        ((np.zeros((1001, 1)), np.arange(1001)), ValueError, "1,000 classes"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        PSOOFSClassifier().fit(*arguments)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (PSOOFSClassifier, "variant", "best"),
        (PSOOFSClassifier, "swarm_size", 0),
        (PSOOFSClassifier, "n_iterations", 2.5),
        (PSOOFSClassifier, "max_nodes", 1001),
        (PSOOFSClassifier, "regularization", -1),
        (PSOOFSClassifier, "class_weight", "even"),
        (PSOOFSClassifier, "class_weight", {"1": 5}),
        (PSOOFSClassifier, "class_weight", {1: -5}),
        (LOOAUCClassifier, "width", 0),
        (LOOAUCClassifier, "n_candidates", 0),
        (KMeansWLSEClassifier, "n_nodes", 0),
        (KMeansWLSEClassifier, "rare_weight", np.nan),
    ],
)
def test_a_bad_parameter_is_named(make, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        make(**{name: value}).fit(X4, Y4)


def test_a_wrong_column_count_is_refused():
    with pytest.raises(ValueError, match=r"X has 1 features.* expecting 2"):
        PSOOFSClassifier().fit(X4, Y4).predict(X4[:, :1])


@every_classifier
def test_the_progress_bar_runs_to_its_end(make, capsys):
    make(verbose=True).fit(*blobs((60, 30, 20)))
    assert "100%" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Sends a POSIX signal.")
def test_ctrl_c_stops_a_search_that_would_take_days():
    script = """
import signal, numpy as np, fastmcs
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(5000, 4))
fastmcs.PSOOFSClassifier(max_nodes=1).fit(X, X[:, 0] > 0)
signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
signal.alarm(1)
fastmcs.PSOOFSClassifier(n_iterations=10**10).fit(X, X[:, 0] > 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert result.returncode == -signal.SIGINT, result.stderr


@pytest.mark.parametrize("kind", [PSOOFSClassifier, LOOAUCClassifier, KMeansWLSEClassifier])
def test_a_sentinel_in_a_fifth_of_a_column(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3_000, 3))
    y, unknown = X[:, 0] + 0.5 * X[:, 1] > 1.2, rng.random(3_000) < 0.2
    X[unknown, 0] = -999
    scores = kind(random_state=0).fit(X[:1_500], y[:1_500]).decision_function(X)
    tested = np.arange(3_000) >= 1_500
    known, coded = (
        roc_auc_score(y[rows], scores[rows]) for rows in (tested & ~unknown, tested & unknown)
    )
    assert known > 0.97
    assert coded > 0.6
