import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from imblearn.under_sampling import RandomUnderSampler
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from fastmcs import MCSGMM, PDFOS, SMOTE, KMeansWLSEClassifier, ParzenDensity, compare, plot
from fastmcs.evaluation.study import Study
from tests.evaluation.made import made

X, y = make_moons((150, 30), noise=0.2, random_state=0)
#: Invalid as mathtext, and hidden from a legend by its underscore.
ODD = r"_cost in $\nonsense^$"
RESULT = made([0.1, 0.2], [0.5, 0.7], [0.6, 0.6], [0.7, 0.7], sampler=ODD, classifier=ODD)


@pytest.fixture(autouse=True)
def no_window():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def network(X, y):
    return KMeansWLSEClassifier(n_nodes=6, random_state=0).fit(X, y)


@pytest.mark.parametrize("container", [pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("draw", "count"),
    [
        (lambda X, y, ax: plot.samples(X, y, {ODD: SMOTE()}, axes=[ax])[0], 3),
        (lambda X, y, ax: plot.overlap(MCSGMM().fit(X, y), X, y, ODD, ax=ax), 2),
        (lambda X, y, ax: plot.columns(SMOTE().fit(X, y), [ODD], axes=[ax])[0], 2),
        (lambda X, y, ax: plot.decision_boundary(network(X, y), X, y, ax=ax), 2),
        (lambda X, y, ax: plot.comparison(RESULT, ax=ax), 2),
        (lambda X, y, ax: plot.wins(Study({"a": RESULT}), ax=ax), 2),
    ],
)
def test_names_stay_text_on_the_axes_given(draw, count, container):
    ax = Figure().subplots()
    assert draw(container({ODD: X[:, 0], "b": X[:, 1]}), np.where(y, ODD, "common"), ax) is ax
    ax.figure.draw_without_rendering()
    texts = [text for text in ax.findobj(Text) if ODD in text.get_text() and text.get_visible()]
    assert len(texts) == count
    assert not plt.get_fignums()


def test_samples_shows_the_sampler_s_rows():
    sampler = SMOTE(random_state=0)
    common, rare, drawn = plot.samples(X, y, sampler, columns=(1, 0))[0].collections
    np.testing.assert_array_equal(common.get_offsets(), X[y == 0, ::-1])
    np.testing.assert_array_equal(rare.get_offsets(), X[y == 1, ::-1])
    assert not hasattr(sampler, "sampling_strategy_")
    np.testing.assert_array_equal(drawn.get_offsets(), sampler.fit(X, y).sample()[0][:, ::-1])


@pytest.mark.parametrize("sign", [1, -1])
def test_boundaries_lie_two_deviations_toward_the_other_side(sign):
    rows = sign * np.random.default_rng(0).normal(3.0 * y)[:, None]
    ax = plot.overlap(MCSGMM(n_components=1).fit(rows, y), rows, y, 0)
    rest, own = rows[y == 0], rows[y == 1]
    np.testing.assert_allclose(
        [line.get_xdata()[0] for line in ax.lines if line.get_linestyle() == "--"],
        [rest.mean() + 2 * sign * rest.std(), own.mean() - 2 * sign * own.std()],
        atol=0.01,
    )
    assert ax.get_title().startswith("Category B")


def test_samples_passes_over_ids_and_flags():
    account = np.random.default_rng(0).permutation(len(X)) + 7_000
    frame = pd.DataFrame({"account": account, "new": X[:, 0] > 0, "a": X[:, 0], "b": X[:, 1]})
    (ax,) = plot.samples(frame, y, SMOTE())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("a", "b")


@pytest.mark.parametrize("variant", ["robust", "paper"])
def test_a_positive_amount_has_no_bar_below_zero(variant):
    amounts = np.random.default_rng(0).lognormal(3 + y, 1.2)[:, None]
    ax = plot.overlap(MCSGMM(variant=variant).fit(amounts, y), amounts, y, 0)
    assert min(bar.get_x() for bars in ax.containers for bar in bars) > 0
    assert ax.get_xlim()[0] > 0


def test_columns_shows_the_worst_columns_shares():
    rng = np.random.default_rng(0)
    rows = np.c_[rng.normal(size=(len(y), 4)), rng.choice([12, 24, 36, 60], len(y))]
    sampler = SMOTE(random_state=0).fit(rows, y)
    figures = sampler.report_.to_dict()["classes"][1]["columns"]
    worst = sorted(figures, key=lambda column: -figures[column]["ks"])[:3]
    assert [ax.get_xlabel() for ax in plot.columns(sampler)] == [f"column {at}" for at in worst]
    (ax,) = plot.columns(sampler, [4])
    for steps, cells in zip(ax.patches, (rows[y == 1], sampler.sample()[0]), strict=True):
        shares = [np.mean(cells[:, 4] == term) for term in (12, 24, 36, 60)]
        np.testing.assert_allclose(steps.get_data().values, shares)


def test_a_steep_bandwidth_curve_shows_its_minimum():
    density = ParzenDensity().fit(np.random.default_rng(0).normal(size=(200, 40)))
    low, high = plot.bandwidth(density).get_ylim()
    assert density.bandwidth_scores_.max() > 1e6
    assert low < density.bandwidth_scores_.min() < high < 10


def test_bandwidth_is_the_same_for_the_sampler_and_the_density():
    density = ParzenDensity().fit(X[y == 1])
    for fitted in (density, PDFOS().fit(X, y)):
        curve, chosen = plot.bandwidth(fitted).lines
        np.testing.assert_allclose(curve.get_ydata(), density.bandwidth_scores_)
        assert chosen.get_xdata()[0] == pytest.approx(density.bandwidth_)


def test_the_boundary_is_where_the_score_is_zero():
    model = network(X, y)
    ax = plot.decision_boundary(model, X, y, columns=(1, 0))
    lines = [part for part in ax.collections if getattr(part, "filled", True) is False]
    assert abs(model.decision_function(lines[0].get_paths()[0].vertices[:, ::-1])).max() < 0.01
    assert {tuple(patch.center) for patch in ax.patches} == set(map(tuple, model.centers_[:, ::-1]))


def test_the_boundary_of_three_classes_in_three_columns():
    rows, labels = make_blobs([60, 20, 10], 3, random_state=0)
    model = network(rows, labels)
    assert len(plot.decision_boundary(model, rows, labels).patches) == model.n_nodes_


def test_comparison_and_wins_show_the_scores():
    dots = plot.comparison(RESULT).collections[-1]
    np.testing.assert_allclose(dots.get_offsets()[:, 0], [0.15, 0.6, 0.6, 0.7])
    ax = plot.wins(Study({"a": RESULT, "b": RESULT}))
    assert [bar.get_width() for bar in ax.patches] == [2, 0, 0, 0]
    assert ax.get_yticklabels()[0].get_text() == ODD


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.samples(X[:, :1], y, SMOTE()), ValueError, "needs 2 numeric columns"),
        (lambda: plot.samples(X, y, SMOTE(), (0, 5)), ValueError, "names column 5"),
        (lambda: plot.samples(X, y, RandomUnderSampler()), ValueError, "keep the real rows"),
        (lambda: plot.overlap(MCSGMM(), X, y, 0), NotFittedError, "not fitted"),
        (lambda: plot.overlap(SMOTE().fit(X, y), X, y, 0), ValueError, "no gaussians"),
        (lambda: plot.overlap(MCSGMM().fit(X, y), X, y, 0, label=0), ValueError, "that grows"),
        (lambda: plot.overlap(MCSGMM(passthrough=[0]).fit(X, y), X, y, 0), ValueError, "copied"),
        (lambda: plot.columns(SMOTE()), NotFittedError, "not fitted"),
        (lambda: plot.columns(SMOTE(passthrough=[0]).fit(X, y), [0]), ValueError, "only copied"),
        (lambda: plot.columns(SMOTE().fit(X, y), [0, 1], axes=[None]), ValueError, "one axes"),
        (lambda: plot.bandwidth(PDFOS(bandwidth=0.3).fit(X, y)), ValueError, "no search"),
        (lambda: plot.decision_boundary(GaussianNB().fit(X, y), X, y), TypeError, "RBF"),
        (lambda: plot.comparison(Study({"a": RESULT})), TypeError, "one data set"),
        (lambda: plot.wins(RESULT), TypeError, "dict of data sets"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_curves_of_a_comparison():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6_000, 2))
    labels = np.where(rng.random(6_000) < 1 / (1 + np.exp(3 - 1.5 * rows[:, 0])), "$a$", "b")
    classifiers = {"logistic": LogisticRegression(), "svc": LinearSVC()}
    result = compare(rows, labels, SMOTE(), classifiers, cv=3, random_state=0, verbose=False)
    plain, weighted, _, _ = plot.reliability(result, "logistic").lines
    assert abs(plain.get_xdata() - plain.get_ydata()).max() < 0.1
    assert (weighted.get_xdata() - weighted.get_ydata()).mean() > 0.2
    ax = plot.precision_recall(result, "svc")
    recall, precision = ax.lines[0].get_data()
    area = -(np.diff(np.r_[recall, 0]) * precision).sum()
    assert area == pytest.approx(result.mean("average_precision")[1, 0], abs=0.01)
    assert not ax.xaxis.label.get_parse_math()
    with pytest.raises(ValueError, match="'svc' gives no probabilities"):
        plot.reliability(result, "svc")
    with pytest.raises(ValueError, match="classifier must be one of"):
        plot.precision_recall(result, "tree")
