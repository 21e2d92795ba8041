"""Resampling from file to file."""

import copy
import json
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from fastmcs import __version__
from fastmcs._backends.files.options import CsvOptions
from fastmcs._backends.frames import check_columns
from fastmcs._engine.report import Report, plain
from fastmcs._engine.source import Group, Steps, resample
from fastmcs._utils.extras import require
from fastmcs._utils.parameters import check_choice, check_flag, check_integer
from fastmcs._utils.threads import use_threads
from fastmcs.samplers.base import BaseSampler, Sampler, Samplers, samplers_of


def _on_pandas(constraint: Callable[[Any], Any], rows: Any) -> Any:
    return constraint(rows.to_pandas(ignore_metadata=True))


def _for_files(sampler: Sampler) -> Sampler:
    """A copy whose constraint gets pandas frames, so that one serves memory, files and Dask."""
    sampler = copy.copy(sampler)
    if callable(constraint := getattr(sampler, "constraint", None)):
        require("pandas", "dask")
        sampler.set_params(constraint=partial(_on_pandas, constraint))
    return sampler


def _report(
    sampler: BaseSampler, samplers: Samplers, counts: Mapping[Group, Any], results: Steps
) -> dict[str, Any]:
    """The sampler's report, or with groups the total counts and a report for each."""
    names = sampler._names(samplers)
    reports = {group: Report(names, steps).to_dict() for group, steps in results.items()}
    found = next(iter(reports.values()))
    if None not in results:
        found = {"sampler": names[0], "seed": found["seed"], "groups": {}}
        before, after = Counter[Any](), Counter[Any]()
        for group, own in counts.items():
            before.update(own)
            after.update(results[group][-1].counts_after if group in results else own)
            unchanged = {"counts_before": dict(own), "counts_after": dict(own)}
            found["groups"][group and group[1]] = reports.get(group, unchanged)
        found["counts_before"] = {label: before[label] for label in sorted(before)}
        found["counts_after"] = {label: after[label] for label in sorted(before)}
        found = plain(found)
    parameters = [
        each.get_params() | ({} if step.seed is None else {"random_state": step.seed})
        for each, step in zip(samplers, sorted(results.values(), key=len)[-1], strict=False)
    ]
    return found | {"parameters": plain(parameters if names[1:] else parameters[0])}


def resample_file(
    sampler: BaseSampler,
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
    """Write the rows of a file that are kept, then the synthetic ones, a batch at a time.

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
    from fastmcs._backends.files import labels, writing
    from fastmcs._backends.files.destination import check_outputs, staged
    from fastmcs._backends.files.opening import open_reader
    from fastmcs._backends.files.reader import Files
    from fastmcs._backends.files.source import FileSource

    samplers = samplers_of(sampler)
    samplers.check_only_synthetic(only_synthetic)
    flags = {"only_synthetic": only_synthetic, "provenance": provenance, "overwrite": overwrite}
    flags = {name: check_flag(name, value) for name, value in flags.items()}
    check_choice("similar_labels", similar_labels, labels.SIMILAR_LABELS)
    if batch_rows is not None:
        check_integer("batch_rows", batch_rows)
    options = CsvOptions(delimiter, quote, skip_rows, encoding, decimal, thousands, na, numeric)
    files, destination = Files(Path(source)), Path(destination)
    # The destination comes last, so that whatever waits for it finds the report too.
    outputs = [destination] if report is None else [Path(report), destination]
    check_outputs(outputs, files, overwrite)
    writing.check_format(destination)

    adapted, verbose = [_for_files(each) for each in samplers], samplers.verbose
    with use_threads(samplers.n_jobs), staged(outputs, overwrite) as drafts, files.watched():
        declared = [(each.categorical_features, each.passthrough) for each in samplers]
        reader = open_reader(files, options, target, within, declared, verbose)
        check_columns(reader.schema.names, target, within, provenance)
        writing.check_columns(destination, reader.schema)
        rows = FileSource(reader, target, within, provenance, similar_labels, batch_rows, verbose)
        for each in adapted:
            each.sampling_strategy = labels.totals_by_label(each.sampling_strategy, rows.totals)
        methods = [each._method(rows.schema) for each in adapted]
        with writing.writing(drafts[-1], destination, rows.output_schema) as write:
            rows.write_early = None if only_synthetic or len(samplers) > 1 else write
            results = resample(rows, methods)
            rows.emit(results, write, only_synthetic)
        result = _report(sampler, samplers, rows.counts, results) | flags
        result |= {
            "target": target,
            "within": within,
            "similar_labels": similar_labels,
            "source": os.fspath(source),
            "destination": os.fspath(destination),
            "csv": options.given(),
            "version": __version__,
        }
        if report is not None:
            drafts[0].write(f"{json.dumps(result, indent=2)}\n".encode())
    if within is None:
        sampler._adopt(samplers, rows.schema, results[None])
    return result
