"""Plots of what `compare` found."""

from typing import Any

import numpy as np

from fastmcs.evaluation.baselines import BASELINES
from fastmcs.evaluation.results import Comparison
from fastmcs.evaluation.scoring import LOWER_IS_BETTER, METRICS
from fastmcs.evaluation.study import Study
from fastmcs.plot._drawing import (
    GREY,
    PLAIN,
    colour,
    given_or_new,
    legend,
)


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
        f"{METRICS[metric]} ({better} is better), "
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
    title = METRICS[metric or study.metric]
    ax.set_xlabel(f"Wins by {title} on {len(study)} data sets (ties are shared)")
    legend(ax, entries)
    return ax
