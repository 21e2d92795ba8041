"""Telling identifiers from features, whatever the order of the rows."""

import re
from typing import Any

import numpy as np

from fastmcs_kernels.runtime.cells import Cells
from fastmcs_kernels.runtime.jit import Array
from fastmcs_kernels.survey.scan import sample_values
from fastmcs_kernels.survey.tally import COUNTS, FRACTIONAL

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_ANY_WORD = {"id", "uid", "uuid", "guid"}
_LAST_WORD = {"key", "no", "nr", "number"}
_WHOLE_NAME = {"index", "idx", "row", "rowid", "rownames", "unnamed", "index level"}
#: Chance gives no repeat, where it should give this many, a few times in a million.
_EXPECTED_REPEATS = 12

#: By position among the numeric columns: the sampled values of each that may still be an ID.
ValueSamples = dict[int, Array]


def named_like_id(name: Any) -> bool:
    """Whether a name is one such as `id`, `customerID`, `account_no` or `Unnamed: 0`."""
    words = [word.lower() for word in _WORDS.findall(name)] if isinstance(name, str) else []
    return bool(words) and (
        not _ANY_WORD.isdisjoint(words) or words[-1] in _LAST_WORD or " ".join(words) in _WHOLE_NAME
    )


class IdSearch:
    """Looks for repeats in a sample of each column's values, which takes little memory."""

    def __init__(self, eligible: Array, n_rows: int) -> None:
        self._eligible, self._n_rows = eligible, n_rows
        size = min(4_096, 2**22 // max(len(eligible), 1))
        self._rate, self._most = min(size / n_rows, 1.0), 2 * size

    def sample(self, cells: Cells, n_rows: int, tallies: Array) -> ValueSamples:
        """The samples of one chunk, whose `tallies` these are."""
        columns = (self._eligible & (tallies[:, FRACTIONAL] == 0)).nonzero()[0]
        # A repeat in a chunk's own tally rules nothing out: in another order it would go unseen.
        if len(columns) and n_rows == self._n_rows:
            columns = columns[tallies[columns, COUNTS:].max(axis=1) == 1]
        if not len(columns):
            return {}
        samples = sample_values(cells.select(columns), n_rows, self._rate, self._most)
        return {at: s for at, s in zip(columns.tolist(), samples, strict=True) if s is not None}

    def merge(self, earlier: ValueSamples, later: ValueSamples) -> ValueSamples:
        return {
            at: np.concatenate([values, later[at]])
            for at, values in earlier.items()
            if at in later and len(values) + len(later[at]) <= self._most
        }

    def distinct_columns(self, samples: ValueSamples, tallies: Array) -> dict[int, bool]:
        """The columns of distinct whole numbers, and whether chance would have repeated many."""
        found = {}
        for at, values in samples.items():
            steps = np.sort(np.diff(np.sort(values)))
            if tallies[at, COUNTS:].max() == 1 and len(steps) and steps[0] > 0:
                # The widest steps lie in the tails, or between blocks of numbers.
                step = steps[: len(steps) - len(steps) // 10].mean() * self._rate
                found[at] = len(values) / (2 * max(step, 1.0)) >= _EXPECTED_REPEATS
        return found
