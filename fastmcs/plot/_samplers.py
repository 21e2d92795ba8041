"""Plots of what samplers find and draw."""

from typing import Any

import numpy as np
from scipy.special import ndtr
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from fastmcs._backends.memory import find_columns
from fastmcs._engine.closeness import real_and_new
from fastmcs._engine.space import knots
from fastmcs._engine.summary import OVERLAPS, worst_columns
from fastmcs._tables import as_table
from fastmcs._tables.ids import named_like_id
from fastmcs.evaluation.data import label_codes
from fastmcs.evaluation.naming import by_name
from fastmcs.plot._drawing import (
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
from fastmcs.samplers.over.base import Oversampler
from fastmcs_kernels.draw.rules import LEAST, LEVELS, MASSES, MOST
from fastmcs_kernels.draw.scores import COLUMN
from fastmcs_kernels.runtime.jit import Array

_SYNTHETIC = "#E69F00"
_BINS, _WORST_SHOWN = 40, 3


def _most_continuous(X: Any, y: Any, first: Any) -> list[int]:
    """The two numeric columns in which new rows show best: not flags, codes or IDs."""
    found = first._plans().columns if isinstance(first, Oversampler) else find_columns(X, y)
    names, numeric = found.schema.names, found.schema.numeric.tolist()
    return sorted(numeric, key=lambda at: (found.roles[at], named_like_id(names[at])))[:2]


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
        By default the first two that are drawn, continuous ones before whole numbers.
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
    fitted = [clone(sampler) for sampler in named.values()]
    resampled = [sampler.fit_resample(X, y)[0] for sampler in fitted]
    positions = _most_continuous(X, y, fitted[0]) if columns is None else positions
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
    if not isinstance(sampler, Oversampler):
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


def _within(cells: Array, rule: Array) -> Array:
    """The cells but missing ones, sentinels and far outliers."""
    return np.asarray(cells[(cells >= rule[LEAST]) & (cells <= rule[MOST])])


def _bins(cells: Array) -> Array:
    """Edges over all but the far tails: around each value if there are few, else equal steps."""
    values = np.unique(cells)
    if len(values) > _BINS:
        low, high = np.quantile(cells, [0.005, 0.995])
        low, high = (low, high) if low < high else values[[0, -1]]
        if (values == values.round()).all():  # Each bar takes as many whole numbers.
            step = np.ceil((high - low + 1) / _BINS)
            return np.arange(np.floor(low), high + step + 1, step) - 0.5
        return np.asarray(np.linspace(low, high, _BINS + 1))
    if len(values) < 2:
        return np.array([-0.5, 0.5]) + values.sum()
    middles = (values[1:] + values[:-1]) / 2
    return np.concatenate([[2 * values[0] - middles[0]], middles, [2 * values[-1] - middles[-1]]])


def columns(sampler: Any, columns: Any = None, *, label: Any = None, axes: Any = None) -> Any:
    """A class's real and synthetic cells, as two histograms for each column.

    The outer bars take in the far tails. Missing cells and sentinels are left out.

    Parameters
    ----------
    sampler : a fitted oversampler of fastmcs
    columns : list of names or positions, default=None
        Drawn columns. By default the three whose Kolmogorov-Smirnov distance is the largest.
    label : label or None, default=None
        A growing class. By default the one that grows most.
    axes : sequence of matplotlib Axes or None, default=None
        One for each column.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from fastmcs import MCSGMM, plot
    >>> X, y = make_moons((200, 20), noise=0.2, random_state=0)
    >>> [ax.get_xlabel() for ax in plot.columns(MCSGMM().fit(X, y), [1])]
    ['column 1']
    """
    label, findings = _findings(sampler, label, "columns", "oversampler of fastmcs")
    plans = sampler._plans()
    plan = plans.by_class[label]
    schema, drawn = plans.columns.schema, plans.columns.schema.numeric[plan.drawn].tolist()
    figures = dict(zip(drawn, findings["columns"].values(), strict=True))
    if columns is None:
        positions = worst_columns(figures, _WORST_SHOWN if axes is None else np.size(axes))
    else:
        positions = numeric_positions(schema, columns, np.size(columns))
    if copied := [schema.names[at] for at in positions if at not in figures]:
        raise ValueError(f"The column {copied[0]!r} is only copied, so it has no figures.")
    if not positions:
        raise ValueError(f"There is no column to show: the class {label!r} has none that is drawn.")
    if axes is not None and np.size(axes) != len(positions):
        raise ValueError(f"Give one axes for each of {len(positions)} columns.")
    real, new, _ = real_and_new(plans, plan)
    count = len(positions)
    axes = new_axes(1.6 + 2.8 * count, 3.2, count, share=False) if axes is None else np.ravel(axes)
    for ax, position in zip(axes, positions, strict=True):
        at, entries = drawn.index(position), []
        sides = [_within(side[at], plan.arrays.rules[:, plan.drawn[at]]) for side in (real, new)]
        edges = _bins(np.concatenate(sides))
        styles = {"color": colour(0), "fill": True, "alpha": 0.4}, {"color": _SYNTHETIC, "lw": 1.5}
        for name, cells, style in zip(("real", "synthetic"), sides, styles, strict=True):
            counts = np.histogram(cells.clip(edges[0], edges[-1]), edges)[0]
            entries.append((ax.stairs(counts / max(len(cells), 1), edges, **style), name))
        ax.set_title(f"KS distance {figures[position]['ks'] or 0:.2f}")
        ax.set_xlabel(column_title(schema, position), **PLAIN)
    axes[0].set_ylabel(f"share of class {label}", **PLAIN)
    legend(axes[-1], entries)
    return axes


def overlap(sampler: Any, X: Any, y: Any, column: Any, *, label: Any = None, ax: Any = None) -> Any:
    """One column's densities in a class and in the others, with MCS-GMM's boundaries.

    The curves are the pair of Gaussians that most rows of the class fall under. A boundary lies
    two deviations from its mean, toward the other side. For a skewed column they are Gaussians of
    its normal scores, shown in its own units. Cells that new rows only keep are left out.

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
    mean, deviation, other_mean, other_deviation = findings["gaussians"][key]
    arrays, at = sampler._plans().by_class[label].arrays, schema.numeric.searchsorted(positions[0])
    values, inside = read_columns(X, schema, positions)[:, 0], codes == classes.index(label)
    drawn = read_columns(sampler.sample({label: 5_000})[0], schema, positions)[:, 0]
    masses = arrays.rules[MASSES:LEVELS, at] if sampler.variant == "robust" else np.empty(0)
    others, own, drawn = (
        _within(cells[~np.isin(cells, masses)], arrays.rules[:, at])
        for cells in (values[~inside], values[inside], drawn)
    )
    ends = [np.quantile(cells, [0.005, 0.995]) for cells in (others, own) if len(cells)]
    edges = np.linspace(np.min(ends), np.max(ends), _BINS + 1)
    tables = arrays.quantiles[arrays.quantiles[:, COLUMN] == at]
    far = mean + np.array([-1e3, 1e3]) * (abs(mean - other_mean) + deviation + other_deviation)
    scores, units = knots(tables[0]) if len(tables) else (far, far)

    toward = 1 if mean >= other_mean else -1
    sides = [
        ("other classes", others, other_mean, other_deviation, toward, GREY),
        (f"class {label}", own, mean, deviation, -toward, colour(0)),
    ]
    ax, entries = given_or_new(ax), []
    for name, cells, centre, width, sign, shade in sides:
        weights = np.full(len(cells), 1 / (max(len(cells), 1) * (edges[1] - edges[0])))
        bars = ax.hist(cells, edges, weights=weights, color=shade, alpha=0.3)[2]
        bell = np.diff(ndtr((np.interp(edges, units, scores) - centre) / width)) / np.diff(edges)
        boundary = np.interp(centre + 2 * sign * width, scores, units)
        entries += [
            (bars, name),
            (ax.plot((edges[1:] + edges[:-1]) / 2, bell, color=shade)[0], "fitted Gaussian"),
            (ax.axvline(boundary, color=shade, ls="--"), "its boundary"),
        ]
    outline = ax.hist(drawn, edges, density=True, histtype="step", color=_SYNTHETIC, lw=1.5)
    category, share = findings["categories"][key], max(findings["category_shares"][key])
    ax.set_title(f"Category {category} for {share:.0%} of the rows: {OVERLAPS[category]}", **PLAIN)
    ax.set_xlim(edges[0], edges[-1])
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
    rise = min(typical - least, abs(least) or np.inf)
    if np.nanmax(scores) - least > 4 * rise > 0:
        ax.set_ylim(least - 0.2 * rise, least + 3 * rise)
    ax.set_xlabel("bandwidth, in deviations of the rows")
    ax.set_ylabel(f"{fitted.bandwidth} score (lower is better)")
    line = ax.axvline(chosen, color=colour(1), ls="--")
    legend(ax, [(curve, "searched"), (line, f"chosen: {chosen:.3g}")])
    return ax
