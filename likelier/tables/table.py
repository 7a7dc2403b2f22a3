"""A table from a CSV, TSV, Excel or Parquet file.

table = read_table("results.csv")
for line, cells in table.rows():   # cells: {name: text}, with "" for an empty cell
    ...
table.numbers("yield")             # floats, with NaN for a blank
"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from likelier.errors import InputError, suggest
from likelier.tables.column import Column, Mask, trim
from likelier.tables.files import ZIP, Source, read_bytes
from likelier.tables.grid import read_text, read_workbook
from likelier.tables.layout import find_columns
from likelier.tables.limits import MAX_BYTES, check_shape, check_size
from likelier.tables.numbers import Vector, evident_mark, to_numbers


@dataclass(frozen=True)
class Table:
    columns: list[Column]
    separator: str | None = None  # of a text file

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def lines(self) -> NDArray[np.int64]:
        """The line of the file, or the row of the sheet, on which each row stands."""
        return self.columns[0].lines

    def find(self, name: str) -> Column | None:
        """The column of this name, or else the only one that has it in another case."""
        name = str(name).strip()
        alike = [column for column in self.columns if column.name.casefold() == name.casefold()]
        return alike[0] if len(alike) == 1 else next((column for column in alike if column.name == name), None)

    def column(self, name: str) -> Column:
        if (column := self.find(name)) is None:
            raise InputError(f"The table has no column {name!r}. {suggest(name, self.names)}")
        return column

    def rows(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's line, and its cells as text by the name of their column."""
        names, texts = self.names, [column.text.fill_null("").to_pylist() for column in self.columns]
        for line, *cells in zip(self.lines.tolist(), *texts, strict=True):
            yield line, dict(zip(names, cells, strict=True))

    def numbers(self, column: str | Column, decimal: str | None = None) -> Vector:
        """A column as floats, with NaN for a blank. A cell that is no number is an error that names it."""
        column = column if isinstance(column, Column) else self.column(column)
        return to_numbers(column, decimal, lambda: self._usual_mark(column))

    def keep(self, rows: Mask) -> Table:
        return self if rows.all() else replace(self, columns=[column.keep(rows) for column in self.columns])

    def _usual_mark(self, column: Column) -> str | None:
        if self.separator == "," and not column.matches(".*,.*").any():
            return "."  # as every program writes it
        return next(iter(self._evident_marks)) if len(self._evident_marks) == 1 else None

    @cached_property
    def _evident_marks(self) -> set[str]:
        return {mark for column in self.columns[:200] if (mark := evident_mark(column))}


def read_table(source: Source, *, sheet: str | int | None = None, max_bytes: int = MAX_BYTES) -> Table:
    """Read a path or an open file, whose content tells its format. Titles, totals and notes are left out."""
    content = read_bytes(source, max_bytes)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("This is an old (.xls) or password-protected workbook. Save it as plain .xlsx or .csv.")
    if sheet is not None and not content.startswith(ZIP):
        raise InputError(f"The sheet {sheet!r} was asked for, but the file is not a workbook.")
    if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
        return Table(_distinct(_read_parquet(content, max_bytes)))
    grid = read_workbook(content, sheet) if content.startswith(ZIP) else read_text(content)
    del content
    return Table(_distinct(find_columns(grid)), grid.separator)


def _read_parquet(content: bytes, max_bytes: int) -> list[Column]:
    import pyarrow.parquet as pq

    try:
        shape = pq.read_metadata(io.BytesIO(content))
        check_shape(shape.num_rows, shape.num_columns)
        check_size(sum(shape.row_group(at).total_byte_size for at in range(shape.num_row_groups)), max_bytes)
        flat = [field.name for field in shape.schema.to_arrow_schema() if not pa.types.is_nested(field.type)]
        # Repeated text stays in its dictionary until its unpacked size is known.
        table = pq.ParquetFile(io.BytesIO(content), read_dictionary=flat).read(flat)
        check_size(sum(_text_size(chunk) for cells in table.columns for chunk in cells.chunks), max_bytes)
        lines = np.arange(1, table.num_rows + 1)
        columns = [
            Column(name.strip(), _simplify(cells), lines, named=not name.startswith("__index_level_"))
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"Cannot read the Parquet file ({error}).") from error
    if not columns:
        raise InputError("The file is empty.")
    return columns


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def _text_size(cells: pa.Array) -> int:
    if not (pa.types.is_dictionary(cells.type) and _is_text(cells.type.value_type)):
        return 0
    return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)


def _simplify(cells: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_decimal(cells.type):
        cells = cells.cast(pa.string()).cast(pa.float64())
    return trim(cells.cast(pa.string()).combine_chunks()) if _is_text(cells.type) else cells.combine_chunks()


def _distinct(columns: list[Column]) -> list[Column]:
    seen: dict[str, Column] = {}
    for column in columns:
        if not seen.setdefault(column.name, column).cells.equals(column.cells):
            raise InputError(f"Two columns are named {column.name!r}. Rename or remove one of them.")
    return list(seen.values())
