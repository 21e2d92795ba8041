"""A pandas frame as a table. Its result holds real and synthetic rows in the same arrays."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from fastmcs._tables.array import ArrayTable
from fastmcs._tables.frame import FrameOutput, FrameTable
from fastmcs._tables.pandas import PANDAS
from fastmcs._tables.schema import ColumnType
from fastmcs._tables.table import Output
from fastmcs_kernels.runtime.cells import DTYPES, STRIDE, Cells, column_cells
from fastmcs_kernels.runtime.jit import Array

_READABLE = frozenset(DTYPES)


class PandasTable(FrameTable):
    """A frame that is one numeric array is worked on as that array: a series costs microseconds."""

    @cached_property
    def _dtypes(self) -> set[Any]:
        """The NumPy dtypes among the columns, and the classes of the others."""
        dtypes = self.data.dtypes.values
        return {dtype if isinstance(dtype, np.dtype) else type(dtype) for dtype in dtypes}

    @property
    def _uniform(self) -> bool:
        return len(self._dtypes) == 1 and self._dtypes <= _READABLE

    @cached_property
    def _matrix(self) -> Array | None:
        if not self._uniform:
            return None
        # pandas makes its views read-only, and can give a view only of a single block.
        return None if self.data.iloc[:1].to_numpy().flags.writeable else self.data.to_numpy()

    @cached_property
    def block(self) -> ArrayTable | None:
        """The frame's one array, if it is no more than that."""
        if self._matrix is None or len(self.schema.numeric) < len(self.schema.names):
            return None
        return ArrayTable(self._matrix, self.schema)

    @cached_property
    def types(self) -> list[ColumnType]:
        matrix = self._matrix
        return super().types if matrix is None else [matrix.dtype] * matrix.shape[1]

    def cells(self) -> Cells:
        return super().cells() if self.block is None else self.block.cells()

    def take(self, rows: Array | slice) -> Self:
        frame = self.data
        if isinstance(rows, slice) or not self._uniform:
            return super().take(rows)
        if self._matrix is None:
            matrix = np.array([column[rows] for column in self.columns]).T
        else:
            matrix = self._matrix[rows]
        data = pd.DataFrame(matrix, columns=frame.columns, copy=False)
        data.attrs = frame.attrs
        taken = self._with(data)
        taken._matrix = matrix
        return taken

    def marks_missing(self) -> bool:
        return self._matrix is None and not self._dtypes <= _READABLE and super().marks_missing()

    def row_bytes(self) -> int:
        return super().row_bytes() if self.block is None else self.block.row_bytes()

    def output(self, n_new: int, with_real: bool) -> Output:
        if self.block is None:
            return _Blocks(self, n_new, with_real)
        return _OneBlock(self.block.output(n_new, with_real))


class _OneBlock(Output):
    def __init__(self, output: Output) -> None:
        self._output, self.mirror = output, output.mirror

    def cells(self) -> Cells:
        return self._output.cells()

    def finish(self, held: PandasTable, copied: Sequence[int], parents: Array) -> pd.DataFrame:
        block = held.block or ArrayTable(held.data.to_numpy())
        return pd.DataFrame(self._output.finish(block, copied, parents), copy=False)


class _Blocks(FrameOutput):
    """The columns of each NumPy dtype are drawn straight into one block of the result."""

    def _allocate(self, n_new: int) -> list[Array]:
        table = self._table
        self._n_real = n_real = len(table) if self._with_real else 0
        numeric, groups = table.schema.numeric.tolist(), defaultdict(list)
        for at, values in zip(numeric, table.numbers, strict=True):
            if values is table.columns[at]:
                groups[values.dtype].append(at)
        self._blocks = [
            (positions, np.empty((len(positions), n_real + n_new), dtype))
            for dtype, positions in groups.items()
        ]
        whole = {at: row for ats, block in self._blocks for at, row in zip(ats, block, strict=True)}
        drawn, targets, mirrored = [], [], []
        for at, values, dtype in zip(numeric, table.numbers, table.drawn_types(), strict=True):
            target = whole.get(at)
            drawn.append(np.empty(n_new, dtype) if target is None else target[n_real:])
            targets.append(values if target is None else target)
            mirrored.append(target is not None and values.strides == target.strides)
            if target is not None and not mirrored[-1]:
                target[:n_real] = values[:n_real]
        if n_real and any(mirrored):
            self.mirror = column_cells(targets)
            # Nothing is copied to a column with no stride.
            self.mirror.columns[:, STRIDE] *= mirrored
        return drawn

    def finish(self, held: FrameTable, copied: Sequence[int], parents: Array) -> pd.DataFrame:
        table, copies = self._table, set(copied)
        table.release()
        parts, order = [], []
        for positions, block in self._blocks:
            for row, at in enumerate(positions):
                if at in copies:
                    block[row, self._n_real :] = held.columns[at][parents]
            parts.append(block.T)
            order += positions
        if others := sorted(set(range(len(table.schema.names))).difference(order)):
            columns = (self._column(at, held, at in copies, parents) for at in others)
            parts.append(PANDAS.assemble(table.data.iloc[:, others], columns, self._with_real))
            order += others
        result, *frames = (pd.DataFrame(part, copy=False) for part in parts)
        if frames:
            result = pd.concat([result, *frames], axis=1, ignore_index=True)
            result = result.iloc[:, np.argsort(order)]
        return result
