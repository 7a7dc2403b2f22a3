"""One column of a table, with the line that each cell came from."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from likelier.errors import InputError

type Mask = NDArray[np.bool_]

_SPACES = pc.TrimOptions(" \t\r\n\x00\x1a\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff")
_EMPTY, _NULL = pa.scalar(""), pa.scalar(None, pa.string())


@dataclass(frozen=True)
class Column:
    name: str
    cells: pa.Array  # trimmed text, null where empty; from Parquet, numbers and times keep their type
    lines: NDArray[np.int64]  # from 1, as an editor or a spreadsheet shows them
    stored: Mask | None = None  # where a workbook held a number, whose text therefore has one reading
    named: bool = True  # false where the header is empty, and `name` says where the column stands

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    @property
    def text(self) -> pa.Array:
        return self.cells.cast(pa.string())

    @property
    def filled(self) -> Mask:
        return as_mask(self.cells.is_valid())

    @property
    def starts_with_digit(self) -> Mask:
        return as_mask(pc.and_(pc.greater_equal(self.text, "0"), pc.less(self.text, ":")))

    def matches(self, pattern: str) -> Mask:
        return matches(self.text, pattern)

    def keep(self, rows: Mask) -> Column:
        stored = None if self.stored is None else self.stored[rows]
        return replace(self, cells=self.cells.filter(rows), lines=self.lines[rows], stored=stored)

    def quote(self, row: int | np.integer) -> str:
        """A cell and where it is, for a message."""
        text = str(self.cells[int(row)].as_py())
        return f"{text if len(text) <= 60 else text[:60] + '…'!r} on line {self.lines[row]}"

    def fault(self, row: int | np.integer, problem: str) -> InputError:
        return InputError(f"Column {self.name!r} has {self.quote(row)}, {problem}")


def as_mask(flags: pa.Array) -> Mask:
    return np.array(flags.fill_null(False) if flags.null_count else flags, dtype=bool)


def matches(text: pa.Array, pattern: str) -> Mask:
    """Where a whole cell matches an RE2 pattern."""
    return as_mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def trim(text: pa.Array) -> pa.Array:
    """Without the spaces round it, visible or not; null where nothing is left."""
    text = pc.utf8_trim(text, options=_SPACES)
    empty = pc.equal(text, _EMPTY)
    return pc.if_else(empty, _NULL, text) if empty.true_count else text
