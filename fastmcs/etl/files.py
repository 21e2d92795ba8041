"""Resampling from file to file."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastmcs import __version__
from fastmcs._extras import require
from fastmcs._parameters import check_choice, check_flag, check_integer, use_threads
from fastmcs.etl.options import CsvOptions
from fastmcs.samplers.base import Sampler


def check_sampler(sampler: Any) -> None:
    """Refuse a sampler that cannot work a chunk at a time."""
    if not isinstance(sampler, Sampler):
        raise TypeError(f"sampler must be one of fastmcs's, such as SMOTE(), got {sampler!r}.")


def resample_file(
    sampler: Sampler,
    source: str | os.PathLike[str],
    destination: str | os.PathLike[str],
    *,
    target: str,
    within: str | None = None,
    only_synthetic: bool = False,
    provenance: bool = False,
    report: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    similar_labels: str = "refuse",
    batch_rows: int | None = None,
    delimiter: str | None = None,
    quote: str = '"',
    skip_rows: int | None = None,
    encoding: str = "utf-8",
    decimal: str = ".",
    thousands: str | None = None,
    na: Sequence[str] = (),
    numeric: Sequence[str] = (),
) -> dict[str, Any]:
    """Write a file's rows, then the synthetic ones, holding only the growing classes in memory.

    For one seed the rows are those of `sampler.fit_resample`. The destination appears whole or
    not at all, and the source is never replaced. Needs the `files` extra.

    Parameters
    ----------
    sampler : a sampler of fastmcs
        It is fitted afterwards, unless `within` is given.
    source : path
        A Parquet file, a folder of them, or a CSV file, which may be compressed.
    destination : path
        A file that ends in `.parquet`, `.csv` or `.tsv`.
    target : str
        The column of labels.
    within : str or None, default=None
        A column of folds or sites. Each is resampled on its own.
    only_synthetic : bool, default=False
        Whether to leave out the real rows.
    provenance : bool, default=False
        Whether to add the columns `synthetic` and `parent_row`. Rows count from 0, and a real row
        is its own parent.
    report : path or None, default=None
        Where to write the result as JSON.
    overwrite : bool, default=False
        Whether an existing destination or report may be replaced.
    similar_labels : {"refuse", "merge", "keep"}, default="refuse"
        What to do with labels that differ only by case, spaces or a final period. "merge" counts
        them as one class, and leaves the real rows as they are. "keep" takes each label as a
        class, even one such as NA in a CSV file.
    batch_rows : int or None, default=None
        By default about 16 MB of rows. The result does not depend on it.

    Other Parameters
    ----------------
    delimiter : str or None, default=None
        This and the following are for a CSV source. By default the delimiter is detected.
    quote : str, default='"'
        The quotation mark, or "" for none.
    skip_rows : int or None, default=None
        The lines above the header. By default titles above it are passed over.
    encoding : str, default="utf-8"
    decimal : {".", ","}, default="."
    thousands : str or None, default=None
        The mark between groups of three digits.
    na : list of str, default=()
        What marks a missing cell in any column. An empty cell always does, and so do the usual
        spellings, such as NA and null, in all columns but those of text.
    numeric : list of str, default=()
        Columns to read as numbers in spite of leading zeros, or more digits than a float holds.

    Returns
    -------
    dict
        What `sampler.report_.to_dict()` holds, with the parameters and paths. With `within`, it
        has the total counts, and a report for each group under "groups".

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastmcs import SMOTE, resample_file
    >>> with tempfile.TemporaryDirectory() as name:
    ...     source, destination = pathlib.Path(name, "in.csv"), pathlib.Path(name, "out.parquet")
    ...     rows = [f"{row / 7},{'yes' if row < 10 else 'no'}" for row in range(50)]
    ...     _ = source.write_text("\\n".join(["amount,fraud", *rows]))
    ...     report = resample_file(SMOTE(random_state=0), source, destination, target="fraud")
    >>> report["counts_after"]
    {'no': 40, 'yes': 40}
    """
    require("pyarrow", "files")
    from fastmcs.etl import classes, writing
    from fastmcs.etl.destination import check_outputs, staged
    from fastmcs.etl.reading import open_source
    from fastmcs.etl.source import Files
    from fastmcs.etl.streaming import Stream

    check_sampler(sampler)
    if sampler.constraint is not None:
        require("pandas", "dask")
    flags = {"only_synthetic": only_synthetic, "provenance": provenance, "overwrite": overwrite}
    flags = {name: check_flag(name, value) for name, value in flags.items()}
    check_choice("similar_labels", similar_labels, classes.SIMILAR_LABELS)
    if batch_rows is not None:
        check_integer("batch_rows", batch_rows)
    options = CsvOptions(delimiter, quote, skip_rows, encoding, decimal, thousands, na, numeric)
    files, destination = Files(Path(source)), Path(destination)
    # The destination comes last, so that whatever waits for it finds the report too.
    outputs = [destination] if report is None else [Path(report), destination]
    check_outputs(outputs, files, overwrite)
    writing.check_format(destination)

    with use_threads(sampler.n_jobs), staged(outputs, overwrite) as drafts, files.watched():
        table = open_source(
            files,
            options,
            target,
            groups=within,
            categorical=sampler.categorical_features,
            passthrough=sampler.passthrough,
            verbose=sampler.verbose,
        )
        writing.check_columns(destination, table.schema)
        stream = Stream(sampler, table, target, within, batch_rows, provenance)
        stream.count(similar_labels)
        with writing.writing(drafts[-1], destination, stream.output_schema) as write:
            stream.fit(None if only_synthetic else write)
            stream.draw(write)
        result = (
            stream.report()
            | flags
            | {
                "similar_labels": similar_labels,
                "source": os.fspath(source),
                "destination": os.fspath(destination),
                "csv": options.given(),
                "version": __version__,
            }
        )
        if report is not None:
            drafts[0].write(f"{json.dumps(result, indent=2)}\n".encode())
    if within is None:
        sampler._adopt(stream.groups[None].fitted)
    return result
