"""Plots, on matplotlib: install `fastmcs[plot]`. Each function takes axes, and returns them."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from fastmcs._extras import require
from fastmcs.evaluation.baselines import BASELINES
from fastmcs.evaluation.data import label_codes
from fastmcs.evaluation.drawing import (
    GREY,
    PLAIN,
    colour,
    column_title,
    given_or_new,
    legend,
    new_axes,
    numeric_positions,
    read_columns,
    scatter,
    scatter_classes,
)
from fastmcs.evaluation.naming import by_name
from fastmcs.evaluation.results import Comparison
from fastmcs.evaluation.scoring import LOWER_IS_BETTER, METRICS
from fastmcs.evaluation.study import Study
from fastmcs.tables import as_table

__all__ = ["bandwidth", "comparison", "decision_boundary", "overlap", "samples", "wins"]

_CATEGORIES = {
    "A": "the classes are apart",
    "B": "the rest stops short of the class's mean",
    "C": "the rest reaches past the class's mean",
    "D": "the rest covers the class",
}
_SYNTHETIC = "#E69F00"
_GRID_SIDE = 200


def samples(X: Any, y: Any, samplers: Any, columns: Any = None, *, axes: Any = None) -> Any:
    """The real rows and each sampler's synthetic rows, in one panel per sampler.

    The samplers see all columns. At most 3,000 rows of each kind are drawn.

    Parameters
    ----------
    X, y
        As for `fit_resample`.
    samplers : sampler, list or dict
        Ours or imbalanced-learn's. Clones of them are fitted. A dict gives the titles.
    columns : pair of names or positions, default=None
        By default the first two numeric columns.
    axes : sequence of matplotlib Axes or None, default=None
        One for each sampler.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from fastmcs import MCSGMM, SMOTE, plot
    >>> X, y = make_moons((200, 20), noise=0.2, random_state=0)
    >>> [ax.get_title() for ax in plot.samples(X, y, [SMOTE(), MCSGMM()])]
    ['SMOTE', 'MCSGMM']
    """
    named, schema = by_name(samplers, "samplers", ("fit_resample",)), as_table(X).schema
    positions, (classes, codes) = numeric_positions(schema, columns, 2), label_codes(y)
    if not named or (axes is not None and np.size(axes) != len(named)):
        raise ValueError(f"Give at least one sampler, and one axes for each; got {len(named)}.")
    resampled = [clone(sampler).fit_resample(X, y)[0] for sampler in named.values()]
    axes = new_axes(1.6 + 2.8 * len(named), 3.2, len(named)) if axes is None else np.ravel(axes)
    real = read_columns(X, schema, positions)
    for ax, name, rows in zip(axes, named, resampled, strict=True):
        points = read_columns(rows, schema, positions)
        if not np.array_equal(points[: len(real)], real, equal_nan=True):
            raise ValueError(f"{name} does not keep the real rows first, as an oversampler does.")
        entries = scatter_classes(ax, real, classes, codes)
        drawn = scatter(ax, points[len(real) :], color=_SYNTHETIC, s=9, alpha=0.7)
        ax.set_title(name, **PLAIN)
        ax.set_xlabel(column_title(schema, positions[0]), **PLAIN)
    axes[0].set_ylabel(column_title(schema, positions[1]), **PLAIN)
    legend(axes[-1], [*entries, (drawn, "synthetic")])
    return axes


def _findings(sampler: Any, label: Any, finding: str, kind: str) -> tuple[Any, dict[str, Any]]:
    """A growing class (`label`, or else the smallest), and what the sampler's report says of it."""
    if not hasattr(type(sampler), "report_"):
        raise TypeError(f"Expected a fitted {kind}, got a {type(sampler).__name__}.")
    reports = sampler.report_.to_dict()["classes"].values()
    added = {name: count for name, count in sampler.sampling_strategy_.items() if count}
    by_label = dict(zip(added, reports, strict=True))
    if label is None and added:
        label = max(added, key=added.__getitem__)
    if label not in by_label:
        raise ValueError(f"label must be a class that grows, one of {list(added)}; got {label!r}.")
    if finding not in by_label[label]:
        raise ValueError(f"The class {label!r} has no {finding}, which a {kind} finds.")
    return label, by_label[label]


def overlap(sampler: Any, X: Any, y: Any, column: Any, *, label: Any = None, ax: Any = None) -> Any:
    """One column's densities in a class and in the rest, with MCS-GMM's boundaries and category.

    The curves are the pair of Gaussians that most rows of the class fall under. A boundary lies
    two deviations from its mean, toward the other side.

    Parameters
    ----------
    sampler : MCSGMM
        Fitted on `X` and `y`.
    X, y
        As for `fit`.
    column : name or position
    label : label or None, default=None
        A growing class. By default the one that grows most.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> from fastmcs import MCSGMM, plot
    >>> X, y = [[0.5], [1.5], [7.1], [8.2], [9.3], [9.9]], [1, 1, 0, 0, 0, 0]
    >>> plot.overlap(MCSGMM().fit(X, y), X, y, 0).get_title()
    'Category A for 100% of the rows: the classes are apart'
    """
    label, findings = _findings(sampler, label, "gaussians", "MCSGMM")
    schema, (classes, codes) = as_table(X).schema, label_codes(y)
    positions = numeric_positions(schema, [column], 1)
    key, title = (
        list(sampler.report_.to_dict()["roles"])[positions[0]],
        column_title(schema, *positions),
    )
    if None in findings["gaussians"].get(key, [None]):
        raise ValueError(f"{title!r} has no Gaussians: it is copied, or constant in the class.")
    mean, deviation, rival_mean, rival_deviation = findings["gaussians"][key]
    values, inside = read_columns(X, schema, positions)[:, 0], codes == classes.index(label)
    drawn = read_columns(sampler.sample({label: 5_000})[0], schema, positions)[:, 0]

    toward = 1 if mean >= rival_mean else -1
    sides = [
        ("the rest", values[~inside], rival_mean, rival_deviation, toward, GREY),
        (f"class {label}", values[inside], mean, deviation, -toward, colour(0)),
    ]
    reach = [centre + 3 * sign * width for _, _, centre, width, _, _ in sides for sign in (-1, 1)]
    ends = [*reach, *np.nanquantile(values, [0.005, 0.995])]
    grid = np.linspace(min(ends), max(ends), 401)
    ax, entries = given_or_new(ax), []
    for name, cells, centre, width, sign, shade in sides:
        bars = ax.hist(cells, grid[::10], density=True, color=shade, alpha=0.3)[2]
        bell = np.exp(-0.5 * ((grid - centre) / width) ** 2) / (width * np.sqrt(2 * np.pi))
        entries += [
            (bars, name),
            (ax.plot(grid, bell, color=shade)[0], "its Gaussian"),
            (ax.axvline(centre + 2 * sign * width, color=shade, ls="--"), "its boundary"),
        ]
    outline = ax.hist(drawn, grid[::10], density=True, histtype="step", color=_SYNTHETIC, lw=1.5)
    category, share = findings["categories"][key], max(findings["category_shares"][key])
    ax.set_title(
        f"Category {category} for {share:.0%} of the rows: {_CATEGORIES[category]}", **PLAIN
    )
    ax.set_xlabel(title, **PLAIN)
    ax.set_ylabel("density")
    legend(ax, [*entries, (outline[2][0], "synthetic")])
    return ax


def bandwidth(fitted: Any, *, label: Any = None, ax: Any = None) -> Any:
    """The leave-one-out score of each bandwidth that was searched, and the one chosen.

    Parameters
    ----------
    fitted : PDFOS or ParzenDensity
    label : label or None, default=None
        For PDFOS, a growing class. By default the one that grows most.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> import numpy as np
    >>> from fastmcs import ParzenDensity, plot
    >>> density = ParzenDensity().fit(np.random.default_rng(0).normal(size=(100, 2)))
    >>> plot.bandwidth(density).get_ylabel()
    'lscv score (lower is better)'
    """
    check_is_fitted(fitted)
    if hasattr(fitted, "bandwidth_grid_"):
        chosen, grid, scores = fitted.bandwidth_, fitted.bandwidth_grid_, fitted.bandwidth_scores_
    else:
        found = _findings(fitted, label, "bandwidth", "PDFOS or ParzenDensity")[1]
        chosen, grid, scores = (found[f"bandwidth{part}"] for part in ("", "_grid", "_scores"))
    if not len(grid):
        raise ValueError(f"bandwidth={fitted.bandwidth!r} makes no search, so there is no curve.")
    ax, scores = given_or_new(ax), np.array(scores, float)
    curve = ax.plot(grid, scores, ".-", color=colour(0))[0]
    # At small bandwidths the score can be orders of magnitude above its minimum.
    least, typical = np.nanquantile(scores, [0, 0.75])
    if np.nanmax(scores) - least > 4 * (typical - least) > 0:
        ax.set_ylim(least - 0.2 * (typical - least), least + 3 * (typical - least))
    ax.set_xlabel("bandwidth, in deviations of the rows")
    ax.set_ylabel(f"{fitted.bandwidth} score (lower is better)")
    line = ax.axvline(chosen, color=colour(1), ls="--")
    legend(ax, [(curve, "searched"), (line, f"chosen: {chosen:.3g}")])
    return ax


def decision_boundary(model: Any, X: Any, y: Any, columns: Any = None, *, ax: Any = None) -> Any:
    """An RBF classifier's boundary, with each node's centre and its ellipse of one deviation.

    Other columns are held at their medians, and the nodes are projected onto the two shown.

    Parameters
    ----------
    model : PSOOFSClassifier, LOOAUCClassifier or KMeansWLSEClassifier
        Fitted on the columns of `X`.
    X, y
        The rows to show.
    columns : pair of names or positions, default=None
        By default the first two.
    ax : matplotlib Axes or None, default=None

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from fastmcs import KMeansWLSEClassifier, plot
    >>> X, y = make_moons((200, 20), noise=0.2, random_state=0)
    >>> model = KMeansWLSEClassifier(n_nodes=6, random_state=0).fit(X, y)
    >>> plot.decision_boundary(model, X, y).get_title()
    'KMeansWLSEClassifier, 6 nodes'
    """
    check_is_fitted(model)
    if not hasattr(model, "centers_"):
        raise TypeError(f"Expected one of the RBF classifiers, got a {type(model).__name__}.")
    schema, (classes, codes) = as_table(X).schema, label_codes(y)
    positions = numeric_positions(schema, columns, 2)
    rows = read_columns(X, schema, numeric_positions(schema, None, len(schema.names)))
    points = rows[:, positions]
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    margin = np.where(high > low, 0.05 * (high - low), 1)
    across, up = np.linspace(low - margin, high + margin, _GRID_SIDE).T
    grid: Any = np.tile(np.nanmedian(rows, axis=0), (_GRID_SIDE**2, 1))
    grid[:, positions] = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    if schema.named and hasattr(model, "feature_names_in_"):
        names = list(map(str, schema.names))
        grid = nw.from_numpy(grid, names, backend=nw.get_native_namespace(X)).to_native()
    scores = model.decision_function(grid).reshape(_GRID_SIDE, _GRID_SIDE, -1)
    if scores.shape[-1] == 1:
        scores = np.concatenate([-scores, scores], axis=-1)

    ax = given_or_new(ax, 4.6)
    entries = scatter_classes(ax, points, classes, codes)
    for code, name in enumerate(model.classes_.tolist()):
        lead = scores[..., code] - np.delete(scores, code, axis=-1).max(axis=-1)
        if lead.min() < 0 < lead.max():
            ax.contour(across, up, lead, [0], colors="black", linewidths=1.5)
        if name in classes and lead.max() > 0:
            shade = {text: dots for dots, text in entries}[f"class {name}"].get_facecolor()
            ax.contourf(across, up, lead, [0, lead.max()], colors=shade, alpha=0.1)
    entries.append((ax.plot([], [], color="black")[0], "boundary"))
    ellipse = require("matplotlib.patches", "plot").Ellipse
    # An unbounded width, that of a constant column, is drawn as one far past the axes.
    widths = np.minimum(model.widths_[:, positions], 1_000 * margin)
    kinds = (
        ("positive", model.weights_ > 0, colour(2)),
        ("negative", model.weights_ <= 0, colour(3)),
    )
    for sign, chosen, shade in kinds:
        centres = model.centers_[chosen][:, positions]
        for centre, width in zip(centres, widths[chosen], strict=True):
            ax.add_patch(ellipse(centre, *(2 * width), fill=False, color=shade, lw=0.9, zorder=4))
        marks = ax.scatter(*centres.T, marker="x", color=shade, zorder=4)
        entries.append((marks, f"node, {sign} weight"))
    ax.set(xlim=across[[0, -1]], ylim=up[[0, -1]])
    ax.set_title(f"{type(model).__name__}, {model.n_nodes_} nodes")
    ax.set_xlabel(column_title(schema, positions[0]), **PLAIN)
    ax.set_ylabel(column_title(schema, positions[1]), **PLAIN)
    legend(ax, entries)
    return ax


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
