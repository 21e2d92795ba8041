"""The passes that look at other classes: the nearest rows, then the cells of some of them."""

import operator
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmcs.flow.growing import Geometry, GrowingClass, Needs
from fastmcs.flow.passes import Chunk, Pass
from fastmcs.flow.survey import rows_in
from fastmcs.neighbors import Neighbors, NeighborSearch
from fastmcs_kernels.jit import Array
from fastmcs_kernels.survey import gather


@dataclass(frozen=True)
class _Seeker:
    """Looks through chunks for the rest's rows that are nearest to one class's."""

    geometry: Geometry
    search: NeighborSearch
    row_numbers: Array

    def __call__(self, best: Neighbors, chunk: Chunk) -> Neighbors:
        table, size, best = chunk.table, self.search.batch_rows, best.copy()
        foreign = np.ones(len(table), bool)
        foreign[rows_in(chunk, self.row_numbers)] = False
        codes = self.geometry.codes(table)
        buffer = np.empty((min(size, len(table)), len(self.geometry.numeric)))
        for start in range(0, len(table), size):
            rows = foreign[start : start + size].nonzero()[0] + start
            if len(rows):
                points = self.geometry.points(table, rows, buffer[: len(rows)])
                self.search.improve(best, points, codes[rows], rows + chunk.first_row)
        return best


def _seek(seekers: Sequence[_Seeker], found: list[Neighbors], chunk: Chunk) -> list[Neighbors]:
    return [seeker(best, chunk) for seeker, best in zip(seekers, found, strict=True)]


def _merge(earlier: list[Neighbors], later: list[Neighbors]) -> list[Neighbors]:
    return list(map(Neighbors.merge, earlier, later))


def _fetch(row_numbers: Array, parts: tuple[Array, ...], chunk: Chunk) -> tuple[Array, ...]:
    return (*parts, gather(chunk.table.cells(), rows_in(chunk, row_numbers)))


def find_neighbors(classes: Sequence[GrowingClass], needs: Needs) -> Generator[Pass, Any, None]:
    """Give each class the neighbours that its sampler needs."""
    if not (needs.own or needs.nearest):
        return
    seekers, start = [], []
    for growing in classes:
        search = growing.search()
        n_own = growing.cut(needs.own, growing.size - 1, "within the class")
        n_nearest = growing.cut(needs.nearest, growing.size + growing.n_rest - 1, "among all rows")
        own = search.own(max(n_own, n_nearest))
        growing.own = own.rows[:, :n_own].astype(np.int32)
        if n_nearest:
            # The class's own rows come first, so that their distances bound the search.
            rows = own.rows[:, :n_nearest]
            numbers = np.where(rows < 0, -1, growing.row_numbers[rows])
            start.append(Neighbors(own.squared[:, :n_nearest], numbers))
            del rows, numbers
            seekers.append(_Seeker(growing.geometry, search, growing.row_numbers))
        del search, own
    if not seekers:
        return
    found = yield Pass("neighbours", start, partial(_seek, seekers), _merge)
    del start, seekers
    for growing, best in zip(classes, found, strict=True):
        growing.set_nearest(best, needs.partners)
    if needs.partners:
        wanted = np.unique(np.concatenate([growing.foreign_numbers for growing in classes]))
        cells = np.concatenate((yield Pass("partners", (), partial(_fetch, wanted), operator.add)))
        for growing in classes:
            growing.foreign_cells = cells[wanted.searchsorted(growing.foreign_numbers)]
