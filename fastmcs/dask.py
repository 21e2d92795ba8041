"""Resampling a Dask DataFrame."""

from collections.abc import Hashable
from typing import Any

from fastmcs._backends.frames import check_columns
from fastmcs._engine.source import resample
from fastmcs._utils.extras import require
from fastmcs._utils.parameters import check_flag, check_integer
from fastmcs._utils.threads import use_threads
from fastmcs.samplers.base import BaseSampler, samplers_of

__all__ = ["fit_resample"]


def fit_resample(
    sampler: BaseSampler,
    frame: Any,
    *,
    target: Hashable,
    within: Hashable | None = None,
    only_synthetic: bool = False,
    provenance: bool = False,
    partition_rows: int | None = None,
) -> Any:
    """Fit on a Dask DataFrame now, and return the kept and the synthetic rows as a lazy frame.

    For one seed the rows are those of `sampler.fit_resample`, however the frame is partitioned.
    The work runs on the current scheduler or client. Of the classes that do not grow, at most a
    small sample leaves the workers; the growing classes must fit in the memory of one worker, and
    of the calling process. Needs the `dask` extra.

    Parameters
    ----------
    sampler : a sampler of fastmcs
        It is fitted afterwards, unless `within` is given. Its `n_jobs` gives the threads of each
        task, by default one.
    frame : dask.dataframe.DataFrame
        It is computed once for each pass, and must give the same rows each time. Persist one that
        is costly or shuffled.
    target : column name
        The column of labels.
    within : column name or None, default=None
    only_synthetic, provenance : bool, default=False
        As in `resample_file`.
    partition_rows : int or None, default=None
        The rows of each synthetic partition; by default about 64 MB of them.

    Returns
    -------
    dask.dataframe.DataFrame
        What is kept of each partition, then synthetic ones, which the workers draw when needed.
        With new rows, the index is 0, 1, 2 ..., as in memory.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> import fastmcs
    >>> rows = {"amount": [row / 7 for row in range(50)], "fraud": [1] * 10 + [0] * 40}
    >>> frame = dd.from_dict(rows, npartitions=4)
    >>> balanced = fastmcs.dask.fit_resample(fastmcs.SMOTE(random_state=0), frame, target="fraud")
    >>> len(balanced), int(balanced["fraud"].sum().compute())
    (80, 40)
    """
    dd = require("dask.dataframe", "dask")
    from fastmcs._backends.dask import DaskSource

    samplers = samplers_of(sampler)
    samplers.check_only_synthetic(only_synthetic)
    if partition_rows is not None:
        check_integer("partition_rows", partition_rows)
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(f"frame must be a Dask DataFrame, got {type(frame).__name__}.")
    check_columns(list(frame.columns), target, within, check_flag("provenance", provenance))

    source = DaskSource(frame, target, within, provenance, samplers.n_jobs or 1, samplers.verbose)
    with use_threads(samplers.n_jobs):
        results = resample(source, [each._method(source.schema) for each in samplers])
    if within is None:
        sampler._adopt(samplers, source.schema, results[None])
    return source.emit(results, only_synthetic, partition_rows)
