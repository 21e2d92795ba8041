"""`compare` on the rows of a file."""

from pathlib import Path
from typing import Any

import pyarrow as pa

import fastmcs
from fastmcs._extras import require
from fastmcs.etl import classes
from fastmcs.etl.destination import check_outputs, staged
from fastmcs.etl.options import CsvOptions
from fastmcs.etl.reading import open_source
from fastmcs.etl.source import Files
from fastmcs.flow.strategy import sorted_counts
from fastmcs.samplers.base import Sampler
from fastmcs.tables import as_labels


def compare_file(
    path: Path,
    target: str,
    samplers: list[Sampler],
    *,
    groups: str | None,
    plot: Path | None,
    overwrite: bool,
    similar_labels: str,
    csv: dict[str, Any],
    **settings: Any,
) -> Any:
    """Read a source as `resample_file` does, and compare samplers that agree on its columns."""
    files, outputs = Files(path), [] if plot is None else [plot]
    check_outputs(outputs, files, overwrite)
    if plot is not None:
        # A figure of its own needs no display.
        figure = require("matplotlib.figure", "plot").Figure((8, 5), dpi=150, layout="constrained")
        formats, suffix = figure.canvas.get_supported_filetypes(), plot.suffix[1:].lower()
        if suffix not in formats:
            raise ValueError(f"The plot {str(plot)!r} must end in one of .{', .'.join(formats)}.")
    categorical, passthrough = samplers[0].categorical_features, samplers[0].passthrough
    source = open_source(
        files,
        CsvOptions(**csv),
        target,
        groups=groups,
        categorical=categorical,
        passthrough=passthrough,
        verbose=settings["verbose"],
    )
    table = pa.concat_tables([source.schema.empty_table(), *source.batches()])
    keys = [target] if groups is None else [target, groups]
    for name in keys:
        classes.check_present(name, table[name], 0)
    counts = sorted_counts(as_labels(table[target]).counts())
    merged = classes.merged_spellings(source, target, counts, similar_labels)
    passthrough = [*(passthrough or ()), *(name for name in source.copied if name not in keys)]
    for sampler in samplers:
        sampler.passthrough = passthrough
        sampler.sampling_strategy = classes.totals_by_label(sampler.sampling_strategy, counts)
    with staged(outputs, overwrite) as drafts:
        result = fastmcs.compare(
            table.drop_columns(keys),
            classes.respelled(table[target], merged),
            samplers,
            groups=None if groups is None else table[groups],
            categorical_features=categorical,
            passthrough=passthrough,
            **settings,
        )
        if drafts:
            fastmcs.plot.comparison(result, ax=figure.add_subplot())
            figure.savefig(drafts[0], format=suffix)
    return result
