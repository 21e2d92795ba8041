"""Plots of fitted classifiers."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import check_is_fitted

from fastmcs._tables import as_table
from fastmcs._utils.extras import require
from fastmcs.evaluation.data import label_codes
from fastmcs.plot._drawing import (
    PLAIN,
    colour,
    column_title,
    given_or_new,
    legend,
    numeric_positions,
    read_columns,
    scatter_classes,
)

_GRID_SIDE = 200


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
