"""Plots of what `compare` found."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve

from fastmcs._utils.parameters import check_choice
from fastmcs.evaluation.baselines import BASELINES, TUNED_THRESHOLD
from fastmcs.evaluation.results import Comparison, Predictions
from fastmcs.evaluation.scoring import LOWER_IS_BETTER, title_of
from fastmcs.evaluation.study import Study
from fastmcs.plot._drawing import (
    GREY,
    PLAIN,
    colour,
    given_or_new,
    legend,
)

_BINS = 10


def _check_result(result: Any, kind: type, hint: str) -> None:
    if not isinstance(result, kind):
        raise TypeError(f"Expected a {kind.__name__}, got a {type(result).__name__}. {hint}")


def comparison(result: Comparison, metric: str | None = None, *, ax: Any = None) -> Any:
    """Each method's mean score with a bar of one standard deviation over the folds.

    A marker is filled where the method is its classifier's best, or within the folds' noise of it.

    Parameters
    ----------
    result : Comparison
        What `compare` returned for one data set.
    metric : str or None, default=None
        A key of `result.scores`. By default the one that ranks the methods.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> import fastmcs
    >>> X, y = make_classification(200, weights=[0.9], random_state=0)
    >>> result = fastmcs.compare(X, y, fastmcs.SMOTE(), GaussianNB(), verbose=False)
    >>> fastmcs.plot.comparison(result, "f1").get_xlabel()
    'F1 (higher is better), mean ± standard deviation of 5 folds'
    """
    _check_result(result, Comparison, "Pass what compare returns for one data set.")
    means, spreads, close = result.mean(metric), result.spread(metric), result.within_noise(metric)
    metric, (n_classifiers, n_methods) = metric or result.metric, means.shape
    ax = given_or_new(ax, 1.1 + n_methods * (0.2 + 0.12 * n_classifiers))
    entries = []
    for row, name in enumerate(result.classifiers):
        heights = np.arange(n_methods) + 0.6 * ((row + 0.5) / n_classifiers - 0.5)
        shade = colour(row)
        ax.errorbar(means[row], heights, xerr=spreads[row], fmt="none", ecolor=shade, lw=1.2)
        faces = np.where(close[row], shade, "#FFFFFF")
        ax.scatter(means[row], heights, c=faces, edgecolors=shade, zorder=3)
        entries.append((ax.plot([], [], "o-", color=shade)[0], name))
    entries.append((ax.plot([], [], "o", color=GREY, mfc="white")[0], "clearly behind the best"))
    ax.axhspan(-0.5, len(BASELINES) - 0.5, color=GREY, alpha=0.12, lw=0, zorder=0)
    ax.set_yticks(range(n_methods), result.methods, **PLAIN)
    ax.set_ylim(n_methods - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    better = "lower" if metric in LOWER_IS_BETTER else "higher"
    ax.set_xlabel(
        f"{title_of(metric)} ({better} is better), "
        f"mean ± standard deviation of {result.n_folds} folds"
    )
    legend(ax, entries)
    return ax


def wins(study: Study, metric: str | None = None, *, ax: Any = None) -> Any:
    """How often each method was the best, by classifier, with its mean rank.

    Parameters
    ----------
    study : Study
        What `compare` returned for a dict of data sets.
    metric : str or None, default=None
        By default the one that ranks the methods.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> import fastmcs
    >>> sets = {n: make_classification(200, weights=[0.9], random_state=n) for n in range(2)}
    >>> study = fastmcs.compare(sets, samplers=[], classifiers=GaussianNB(), verbose=False)
    >>> fastmcs.plot.wins(study).get_xlabel()
    'Wins by G-mean on 2 data sets (ties are shared)'
    """
    _check_result(study, Study, "Pass what compare returns for a dict of data sets.")
    ranks = study.mean_ranks(metric)
    methods = sorted(study.methods, key=ranks.__getitem__)
    ax = given_or_new(ax, 1.1 + 0.34 * len(methods))
    entries, heights, total = [], np.arange(len(methods)), np.zeros(len(methods))
    for row, name in enumerate(study.classifiers):
        counts = list(map(study.wins(metric, name).__getitem__, methods))
        entries.append((ax.barh(heights, counts, 0.7, left=total, color=colour(row)), name))
        total = total + counts
    labels = [f"mean rank {ranks[method]:.1f}" for method in methods]
    ax.bar_label(entries[-1][0], labels, padding=4, fontsize="small")
    ax.set_yticks(heights, methods, **PLAIN)
    ax.set(ylim=(len(methods) - 0.5, -0.5), xlim=(0, 1.3 * max(total.max(), 1)))
    title = title_of(metric or study.metric)
    ax.set_xlabel(f"Wins by {title} on {len(study)} data sets (ties are shared)")
    legend(ax, entries)
    return ax


def _curves(result: Comparison, classifier: str | None) -> tuple[int, Predictions, list[Any]]:
    """A classifier's position, the predictions, and each method that has any with its style."""
    _check_result(result, Comparison, "Pass what compare returns for one data set.")
    classifier = result.best()[0] if classifier is None else classifier
    check_choice("classifier", classifier, result.classifiers)
    if (found := result.predictions) is None:
        raise ValueError("This comparison holds no predictions.")
    row = result.classifiers.index(classifier)
    # A tuned threshold changes no score.
    shown = [
        m
        for m, r in zip(result.methods, found.risks[row], strict=True)
        if m != TUNED_THRESHOLD and np.isfinite(r).all()
    ]
    return (
        row,
        found,
        [
            (
                method,
                found.risks[row, result.methods.index(method)],
                {"color": colour(at), "ls": "--" if method in BASELINES else "-"},
            )
            for at, method in enumerate(shown)
        ],
    )


def precision_recall(result: Comparison, classifier: str | None = None, *, ax: Any = None) -> Any:
    """Each method's precision against its recall of the rarest class, over all folds' test rows.

    Parameters
    ----------
    result : Comparison
    classifier : str or None, default=None
        One of `result.classifiers`. By default the one with the best score.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> import fastmcs
    >>> X, y = make_classification(200, weights=[0.9], random_state=0)
    >>> result = fastmcs.compare(X, y, fastmcs.SMOTE(), GaussianNB(), verbose=False)
    >>> fastmcs.plot.precision_recall(result).get_xlabel()
    'recall of class 1'
    """
    row, (label, truth, _, weights), curves = _curves(result, classifier)
    ax, entries = given_or_new(ax, 4.4), []
    for method, risks, style in curves:
        precision, recall, _ = precision_recall_curve(
            truth, risks, sample_weight=weights, drop_intermediate=True
        )
        entries.append(
            (
                ax.plot(recall[:-1], precision[:-1], drawstyle="steps-post", lw=1.2, **style)[0],
                method,
            )
        )
    entries.append((ax.axhline(np.average(truth, weights=weights), color=GREY, ls=":"), "chance"))
    ax.set(xlim=(0, 1), ylim=(0, 1.02), ylabel="precision")
    ax.set_xlabel(f"recall of class {label}", **PLAIN)
    ax.set_title(result.classifiers[row], **PLAIN)
    legend(ax, entries)
    return ax


def reliability(result: Comparison, classifier: str | None = None, *, ax: Any = None) -> Any:
    """The rarest class's share against its predicted probability, in ten bins of test rows.

    True probabilities lie on the diagonal. Each bin holds a tenth of the predicted probability, so
    that the few rows at high risk show.

    Parameters
    ----------
    result : Comparison
    classifier : str or None, default=None
        One of `result.classifiers`. By default the one with the best score.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.naive_bayes import GaussianNB
    >>> import fastmcs
    >>> X, y = make_classification(200, weights=[0.9], random_state=0)
    >>> result = fastmcs.compare(X, y, fastmcs.SMOTE(), GaussianNB(), verbose=False)
    >>> fastmcs.plot.reliability(result).get_ylabel()
    'share of class 1'
    """
    row, (label, truth, _, weights), curves = _curves(result, classifier)
    if np.isnan(result.mean("brier")[row]).all():
        raise ValueError(f"The classifier {result.classifiers[row]!r} gives no probabilities.")
    ax, entries = given_or_new(ax, 4.4), []
    weights = np.ones(len(truth)) if weights is None else weights
    for method, risks, style in curves:
        if np.isnan(result.mean("brier")[row, result.methods.index(method)]):
            continue
        values, at = np.unique(risks, return_inverse=True)
        mass = np.cumsum(values * np.bincount(at, weights))
        bins = np.minimum(_BINS * mass / (mass[-1] or 1), _BINS - 1).astype(int)[at]
        sizes, predicted, found = (np.bincount(bins, weights * x) for x in (1, risks, truth))
        filled = sizes > 0
        line = ax.plot(
            predicted[filled] / sizes[filled],
            found[filled] / sizes[filled],
            marker=".",
            lw=1.2,
            **style,
        )
        entries.append((line[0], method))
    entries.append((ax.plot([0, 1], [0, 1], color=GREY, ls=":")[0], "true probabilities"))
    ax.set(xlim=(0, 1), ylim=(0, 1.02), xlabel="predicted probability")
    ax.set_ylabel(f"share of class {label}", **PLAIN)
    ax.set_title(result.classifiers[row], **PLAIN)
    legend(ax, entries)
    return ax
