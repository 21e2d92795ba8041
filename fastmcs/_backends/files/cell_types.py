"""What a CSV column holds, judged on all of its cells.

Engines fall back to text when one cell is odd, and text is resampled as categories. So a column
that only nearly holds numbers is refused here, and one that would lose something stays text.
"""

import contextlib
import re
from collections import Counter
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from fastmcs._backends.files.options import CsvOptions
from fastmcs._utils.messages import option

#: In lower case. They mark a missing cell among numbers, truth values and dates, not among text.
MISSING = (
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"),
    *("?", "-", "--", "."),
)

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m)? ?(z|utc|gmt|[-+]\d\d(:?\d\d)?)?"
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.](\d\d|\d{4})",
    rf"(\d\d?(st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /,]*(\d\d|\d{{4}})",
    rf"{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}",
)
_DATE = rf"([a-z]{{3,9}},? )?({'|'.join(_DAYS)})(,?[ t]{_TIME})?|{_TIME}"
_SPACES = r" \x{a0}\x{202f}"
_SIGN, _DIGIT = r"[-+\x{2212}\x{2013}]?", r"\p{Nd}"
_DIGITS = rf"{_DIGIT}+([.,'\x{{2019}}_{_SPACES}]{_DIGIT}{{3}})*([.,]{_DIGIT}+)?(e[-+]?\d+)?|,\d+"
_UNIT = rf"[{_SPACES}]?[%\p{{Sc}}]|[{_SPACES}]?°[cf]?|[{_SPACES}][\pL/²³]{{1,4}}"
#: A cell is of the first kind that it matches.
_KINDS = {
    "code": r"[-+]?0\d+|\+\d{8,}",
    "padded": r"[-+]?0\d+\.\d*",
    # A float would round these.
    "long": r"[-+]?(\d{17,}|9\d{15})(\.\d*)?",
    "integer": r"[-+]?\d+",
    "fraction": r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)",
    "truth": "true|false",
    "total": "(grand )?totals?:?|sum:?",
    "date": _DATE,
    # Numbers as people write them: 1,234.5, (12), 12-, $5, 3 kg, <0.1.
    "dressed": rf"[(<>~']?{_SIGN}(\p{{Sc}} ?|(usd|eur|gbp|chf) ?)?{_SIGN}({_DIGITS})({_UNIT})?[-)]?"
    r"|\d+[.,]\d+\pL{1,4}",
}
#: Spellings that come back from these types letter for letter.
_ISO = {pa.date32(): r"\d{4}-\d\d-\d\d", pa.timestamp("s"): r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"}
_WHOLE = {"code", "long", "integer"}
_NUMBERS = {*_WHOLE, "padded", "fraction"}
#: The kinds in the order in which they are blamed for a column that is nearly numeric.
_SUSPECTS = ("dressed", "text", "total", "date", "truth", "padded", "code", "long")
_MOST_LEVELS = 1_000
_NO_TEXT = pa.scalar(None, pa.string())


def _matches(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, f"^({pattern})$", ignore_case=True)


def _cast(cells: pa.Array, dtype: pa.DataType) -> pa.Array | None:
    with contextlib.suppress(pa.ArrowInvalid):
        # A cast fails slowly, so a few cells go first.
        cells[:16].cast(dtype)
        return cells.cast(dtype)
    return None


def _as_integers(cells: pa.Array) -> pa.Array | None:
    integers = _cast(cells, pa.int64())
    return _cast(pc.utf8_ltrim(cells, "+"), pa.int64()) if integers is None else integers


class ColumnParser:
    """Observes all of a column's text cells, then converts them to the type that they share."""

    def __init__(self, name: str, options: CsvOptions, categorical: bool, unused: bool) -> None:
        """A column is `unused` if no arithmetic is done on it, so that text is no mistake."""
        self.name, self._options = name, options
        self._categorical, self._unused = categorical, unused
        self._declared_missing = pa.array(["", *(text.strip() for text in options.na)])
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, tuple[int, str]] = {}
        self._iso = set(_ISO)
        #: Whether the cells can be cast as they stand.
        self._plain = options.decimal == "." and not (options.thousands or options.na)
        self._fits_int64 = self.is_empty = True
        self.has_line_breaks = False
        #: The distinct cells of text, until there are too many for categories.
        self.levels: set[str] | None = set()

    def _tidy(self, cells: pa.Array) -> pa.Array:
        """Trimmed, with null for missing, and numbers in the spelling that Arrow casts."""
        cells = pc.utf8_trim_whitespace(cells)
        usual = pc.is_in(pc.utf8_lower(cells), pa.array(MISSING))
        cells = pc.if_else(pc.or_(usual, pc.is_in(cells, self._declared_missing)), _NO_TEXT, cells)
        decimal, thousands = self._options.decimal, self._options.thousands
        if thousands:
            mark = f"[{_SPACES}]" if thousands == " " else re.escape(thousands)
            grouped = _matches(cells, rf"[-+]?[1-9]\d?\d?({mark}\d{{3}})+([{decimal}]\d*)?")
            cells = pc.if_else(grouped, pc.replace_substring_regex(cells, mark, ""), cells)
        if decimal == ",":
            # The marks change places, so that 1.5 is now the odd spelling.
            cells = pc.if_else(
                _matches(cells, r"[-+]?\d*\.\d*(e[-+]?\d+)?"),
                pc.replace_substring(cells, ".", ","),
                pc.replace_substring_regex(cells, r"^([-+]?\d*),(\d+([eE][-+]?\d+)?)$", r"\1.\2"),
            )
        return cells

    def _count(self, kind: str, found: pa.Array, cells: pa.Array, first_row: int) -> None:
        if count := found.true_count:
            self._counts[kind] += count
            if kind not in self._examples:
                at = pc.index(found, True).as_py()
                self._examples[kind] = first_row + at, cells[at].as_py()[:60]

    def _observe_numbers(self, tidy: pa.Array, cells: pa.Array, first_row: int) -> bool:
        """The usual case, with few patterns to match: nothing but ordinary numbers."""
        if (numbers := _cast(tidy, pa.float64())) is None:
            return False
        unsigned = pc.ascii_ltrim(tidy, "-")
        padded = pc.and_not(pc.starts_with(unsigned, "0"), pc.starts_with(unsigned, "0."))
        if (
            pc.and_(padded, pc.not_equal(unsigned, "0")).true_count
            or pc.starts_with(tidy, "+").true_count
        ):
            return False
        if pc.greater_equal(pc.abs(numbers), 2.0**53).true_count:
            return False
        whole = pc.ascii_is_decimal(unsigned)
        self._count("integer", whole, cells, first_row)
        self._count("fraction", pc.invert(whole), cells, first_row)
        return True

    def observe(self, cells: pa.Array, first_row: int) -> None:
        """Take note of the next cells."""
        if self.is_empty:
            self.is_empty = not pc.not_equal(pc.utf8_trim_whitespace(cells), "").true_count
        if self._plain and self._observe_numbers(cells, cells, first_row):
            return
        self._plain = False
        tidy = self._tidy(cells)
        if self._observe_numbers(tidy, cells, first_row):
            return
        self.has_line_breaks |= pc.match_substring_regex(cells, "[\r\n]").true_count > 0
        if self.levels is not None:
            self.levels.update(pc.unique(cells)[: _MOST_LEVELS + 1].to_pylist())
            self.levels = self.levels if len(self.levels) <= _MOST_LEVELS else None
        distinct = pc.unique(tidy).drop_null()
        for kind, pattern in _KINDS.items():
            matched = _matches(distinct, pattern)
            found, distinct = distinct.filter(matched), distinct.filter(pc.invert(matched))
            if not len(found):
                continue
            if kind in _WHOLE:
                self._fits_int64 &= _as_integers(found) is not None
            if kind == "date":
                self._iso = {
                    dtype
                    for dtype in self._iso
                    if not _matches(found, _ISO[dtype]).false_count and _cast(found, dtype)
                }
            self._count(kind, pc.is_in(tidy, found), cells, first_row)
        self._count("text", pc.is_in(tidy, distinct), cells, first_row)

    def ends_in_total(self, n_rows: int) -> bool:
        """Whether the last cell, and no other, is a word such as Total."""
        rows = self._counts["total"], self._examples.get("total", (None,))[0]
        return rows == (1, n_rows - 1) and not self._categorical

    @property
    def holds_dates(self) -> bool:
        return 2 * self._counts["date"] > self._counts.total()

    @property
    def type(self) -> pa.DataType:
        kinds, forced = set(self._counts), self.name in self._options.numeric
        if not kinds:
            return pa.float64() if self.is_empty else pa.string()
        if kinds <= _WHOLE and self._fits_int64 and (forced or "code" not in kinds):
            return pa.int64()
        if kinds == {"truth"}:
            return pa.bool_()
        if self._categorical:
            return pa.string()
        if kinds == {"date"} and self._iso:
            return next(iter(self._iso))
        numbers = _NUMBERS if forced else {"integer", "fraction"}
        return pa.float64() if kinds <= numbers else pa.string()

    @property
    def doubt(self) -> str | None:
        """Why the column can be read neither as numbers nor as text, and what would settle it."""
        counts = self._counts
        if self.type != pa.string() or self._categorical or not counts:
            return None
        numbers = sum(counts[kind] for kind in (*_NUMBERS, "dressed")) - counts["code"]
        # With several fractions among words, the words are likely notes for missing numbers.
        likely = 2 * numbers > counts.total() or 10 * counts["fraction"] > counts.total()
        codes = (counts["code"] or counts["long"]) and not (counts["fraction"] or counts["dressed"])
        if self.name not in self._options.numeric and (self._unused or codes or not likely):
            return None
        kind = next(filter(counts.get, _SUSPECTS))
        row, cell = self._examples[kind]
        return (
            f"The column {self.name!r} looks numeric, but holds {cell!r} in row {row} (counting "
            f"from 0). {self._remedy(kind, cell.strip())}. To keep the column as text, pass "
            f"{option('categorical_features', [self.name])}."
        )

    def _remedy(self, kind: str, cell: str) -> str:
        if kind in _NUMBERS:
            loss = "round it to a float" if kind == "long" else "drop what precedes the number"
            return f"To {loss}, pass {option('numeric', [self.name])}"
        if kind != "dressed":
            return f"If that marks a missing value, pass {option('na', [cell])}"
        if re.fullmatch(r"[-+]?[\d.,'\s]+", cell):
            return (
                f"For numbers like 12,5 pass {option('decimal', ',')}, and for those like 1,234 "
                f"{option('thousands', ',')}, or '.' or ' '"
            )
        return "To resample it as numbers, save it with plain digits and signs, and no units"

    def convert(self, cells: pa.Array) -> Any:
        """The cells in the column's type. Text stays as it is."""
        dtype = self.type
        if dtype == pa.string():
            missing = pc.is_in(cells, self._declared_missing)
            return pc.if_else(missing, _NO_TEXT, cells)
        tidy = cells if self._plain else self._tidy(cells)
        if dtype == pa.int64():
            return _as_integers(tidy)
        values = tidy.cast(dtype)
        if dtype == pa.float64() and (missing := pc.is_nan(values)).true_count:
            return pc.if_else(missing, None, values)
        return values
