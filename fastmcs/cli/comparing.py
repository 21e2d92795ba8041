"""`compare` on the rows of a file."""

from pathlib import Path
from typing import Any

import pyarrow as pa

import fastmcs
from fastmcs._backends.files import labels
from fastmcs._backends.files.destination import check_outputs, staged
from fastmcs._backends.files.opening import open_reader
from fastmcs._backends.files.options import CsvOptions
from fastmcs._backends.files.reader import Files
from fastmcs._backends.frames import check_columns
from fastmcs._engine.strategy import sorted_counts
from fastmcs._tables import as_labels
from fastmcs._tables.arrow import ARROW
from fastmcs._tables.labels import group_codes
from fastmcs._utils.extras import require
from fastmcs.samplers.base import Sampler


def compare_file(
    path: Path,
    target: str,
    samplers: list[Any],
    *,
    groups: str | None,
    categorical: Any,
    passthrough: Any,
    plot: Path | None,
    overwrite: bool,
    similar_labels: str,
    csv: dict[str, Any],
    **settings: Any,
) -> Any:
    """Read a source as `resample_file` does, and compare samplers on it."""
    files, outputs = Files(path), [] if plot is None else [plot]
    check_outputs(outputs, files, overwrite)
    if plot is not None:
        # A figure of its own needs no display.
        figure = require("matplotlib.figure", "plot").Figure((8, 5), dpi=150, layout="constrained")
        formats, suffix = figure.canvas.get_supported_filetypes(), plot.suffix[1:].lower()
        if suffix not in formats:
            raise ValueError(f"The plot {str(plot)!r} must end in one of .{', .'.join(formats)}.")
    declared = [(categorical, passthrough)]
    reader = open_reader(files, CsvOptions(**csv), target, groups, declared, settings["verbose"])
    check_columns(reader.schema.names, target, groups)
    table = pa.concat_tables([reader.schema.empty_table(), *reader.batches()])
    keys = [target] if groups is None else [target, groups]
    counts = sorted_counts(as_labels(table[target]).counts())
    if groups is not None:
        group_codes(ARROW, table[groups], groups, 0)  # Refuses a missing one.
    merged = labels.merged_spellings(reader, target, counts, similar_labels)
    passthrough = [*(passthrough or ()), *(name for name in reader.copied if name not in keys)]
    for sampler in samplers:
        if isinstance(sampler, Sampler):
            sampler.sampling_strategy = labels.totals_by_label(sampler.sampling_strategy, counts)
    with staged(outputs, overwrite) as drafts:
        result = fastmcs.compare(
            table.drop_columns(keys),
            labels.respelled(table[target], merged),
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
