"""Resampling a Dask DataFrame: each pass is a map over its partitions, and a tree of merges."""

import operator
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from itertools import accumulate
from typing import Any

from fastmcs._extras import require
from fastmcs._parameters import check_flag, check_integer, use_threads
from fastmcs._progress import progress
from fastmcs.etl.files import check_sampler
from fastmcs.flow.passes import Pass, run
from fastmcs.flow.roles import close_names
from fastmcs.samplers.base import Sampler
from fastmcs.tables.labels import check_class_count

__all__ = ["fit_resample"]

_PARTITION_BYTES = 2**26
_MERGED_AT_ONCE = 8


def _merge_all(merge: Callable[[Any, Any], Any], *states: Any) -> Any:
    return reduce(merge, states)


def _calls(function: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
    """Lazy calls of a large function, which the graph holds once."""
    dask = require("dask", "dask")
    shared = dask.delayed([function], traverse=False, pure=False)[0]
    return [dask.delayed(operator.call, pure=False)(shared, *each) for each in arguments]


def _fold(step: Callable[..., Any], partitions: list[Any], verbose: bool, wanted: Pass) -> Any:
    merge_all = require("dask", "dask").delayed(partial(_merge_all, wanted.merge), pure=False)
    states, size = _calls(partial(step, wanted), partitions), _MERGED_AT_ONCE
    while len(states) > 1:
        states = [merge_all(*states[at : at + size]) for at in range(0, len(states), size)]
    with progress(verbose, wanted.name, len(partitions), "partitions") as advance:
        state = states[0].compute()
        advance(len(partitions))
    return state


def fit_resample(
    sampler: Sampler,
    frame: Any,
    *,
    target: Hashable,
    only_synthetic: bool = False,
    partition_rows: int | None = None,
) -> Any:
    """Fit on a Dask DataFrame now, and return its rows and the synthetic ones as a lazy frame.

    For one seed the rows are those of `sampler.fit_resample`, however the frame is partitioned.
    The work runs on the current scheduler or client. Of the classes that do not grow, at most a
    small sample leaves the workers; the growing classes must fit in the memory of one worker, and
    of the calling process. Needs the `dask` extra.

    Parameters
    ----------
    sampler : a sampler of fastmcs
        It is fitted afterwards. Its `n_jobs` gives the threads of each task, by default one.
    frame : dask.dataframe.DataFrame
        It is computed up to four times, and must give the same rows each time. Persist one that
        is costly or shuffled.
    target : column name
        The column of labels.
    only_synthetic : bool, default=False
        Whether to leave out the real rows.
    partition_rows : int or None, default=None
        The rows of each synthetic partition; by default about 64 MB of them.

    Returns
    -------
    dask.dataframe.DataFrame
        The partitions of `frame`, then the synthetic ones, which the workers draw when needed.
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
    dask, dd = require("dask", "dask"), require("dask.dataframe", "dask")
    from fastmcs.etl.partitions import Layout, take_census

    check_sampler(sampler)
    check_flag("only_synthetic", only_synthetic)
    if partition_rows is not None:
        check_integer("partition_rows", partition_rows)
    if not isinstance(frame, dd.DataFrame):
        raise TypeError(f"frame must be a Dask DataFrame, got {type(frame).__name__}.")
    names = list(frame.columns)
    if target not in names:
        raise ValueError(f"The target {target!r} is not a column. {close_names(target, names)}")

    # Cut once: Dask would cut a selection of columns into other partitions.
    partitions = frame.to_delayed()
    censuses = dask.compute(
        *_calls(take_census, [(part, target, at) for at, part in enumerate(partitions)])
    )
    counts: Counter[Any] = Counter()
    for census in censuses:
        counts.update(census.counts)
        check_class_count(len(counts))
    first_rows = accumulate((sum(census.counts.values()) for census in censuses), initial=0)
    filled = [
        (partition, first_row, census.checksum)
        for partition, first_row, census in zip(partitions, first_rows, censuses, strict=False)
        if census.counts
    ]
    layout = Layout.settle(frame._meta, target, censuses, sampler.n_jobs or 1)
    with use_threads(sampler.n_jobs):
        job = sampler._begin(layout.schema, counts)
        fitted = run(job.passes(), partial(_fold, layout.step, filled, sampler.verbose))
    sampler._adopt(fitted)

    total = sum(fitted.added.values())
    if not total:
        return dd.from_pandas(frame._meta, npartitions=1) if only_synthetic else frame
    size = partition_rows or max(_PARTITION_BYTES // max(fitted.table.row_bytes(), 1), 1)
    drawn = _calls(
        partial(layout.draw, fitted), [(start, start + size) for start in range(0, total, size)]
    )
    real = [] if only_synthetic else _calls(layout.relabel, [part[:2] for part in filled])
    return dd.from_delayed([*real, *drawn], meta=layout.relabel(frame._meta, 0), verify_meta=False)
