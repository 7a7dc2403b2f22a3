"""The cells of a text file or a worksheet, before any row is known to be the header."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from likelier.errors import InputError, LikelierError, suggest
from likelier.tables.column import Mask, trim
from likelier.tables.limits import check_shape

_SEPARATORS = "\t;|,"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LONE_VALUE = re.compile(r"[^;|\t]*\d[^;|\t]*")
_BATCH_CELLS = 50_000


@dataclass(frozen=True)
class Grid:
    """Rows of any length, laid end to end."""

    cells: pa.Array  # trimmed text, null where empty
    widths: NDArray[np.int64]  # the number of cells in each row
    lines: NDArray[np.int64]  # the line on which each row starts
    separator: str | None = None
    stored: Mask | None = None  # for each cell, whether a workbook held it as a number


def read_text(content: bytes) -> Grid:
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=100).best()
    if decoded is None or "\x00" in str(decoded)[:1000]:
        raise InputError("This is not a CSV, Excel (.xlsx) or Parquet file. Save it as one, with text in UTF-8.")
    content = str(decoded).encode()
    del decoded  # it holds two more copies of the file
    separator = _separator(content[:200_000].decode(errors="ignore"))
    check_shape(rows=max(content.count(b"\n"), content.count(b"\r")) - 1, cells=content.count(separator.encode()))

    batches, lines = [], [np.ones(1, np.int64)]
    for rows, ends in _batches(content, separator):
        batches.append(pa.array(rows, pa.list_(pa.string())))
        lines.append(np.array(ends) + 1)
    del content
    widths = np.concatenate([batch.value_lengths() for batch in batches]).astype(np.int64)
    starts = np.concatenate(lines)[:-1]
    if widths[-1]:  # the empty line that `_batches` adds was swallowed
        raise InputError(f'A quotation mark (") on line {starts[-1]} is never closed.')
    for index, batch in enumerate(batches):
        batches[index] = trim(batch.values)
    return Grid(pa.concat_arrays(batches), widths, starts, separator)


def _batches(content: bytes, separator: str) -> Iterator[tuple[list[list[str]], list[int]]]:
    """Rows and their last lines, a few at a time: a Python string takes ten times the memory of a cell in Arrow."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    reader = csv.reader(chain(text, ["\n"]), delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    ends: list[int] = []
    cells = end = 0
    try:
        for row in reader:
            if cells > _BATCH_CELLS:
                yield rows, ends
                rows, ends, cells = [], [], 0
            rows.append(row)
            ends.append(end := reader.line_num)
            cells += len(row) + 20
    except csv.Error as error:
        raise InputError(f'Cannot read line {end + 1} ({error}). Is a quotation mark (") left open there?') from error
    yield rows, ends


def _separator(sample: str) -> str:
    """The mark that parts the most values. Counting marks would mistake decimal commas for separators."""

    def score(separator: str) -> tuple[int, int]:
        lines = (line[:20_000] for line in islice(io.StringIO(sample, newline=None), 200))
        split = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines)
        rows = [row for row in split if len(row) > 1]
        return sum(bool(_LONE_VALUE.fullmatch(cell.strip()[:50])) for row in rows for cell in row), len(rows)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best][1] else ","


def read_workbook(content: bytes, sheet: str | int | None) -> Grid:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            return _read_sheet(_choose_sheet(book, sheet))
    except LikelierError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes its parsers raise
        raise InputError(f"Cannot read the workbook ({error}). Save it again as .xlsx or .csv.") from error


def _choose_sheet(book: Any, wanted: str | int | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table short
    if isinstance(wanted, int) and 0 <= wanted < len(sheets):
        return book.worksheets[wanted]
    if wanted is not None:
        for title, sheet in sheets.items():
            if title.strip().casefold() == str(wanted).strip().casefold():
                return sheet
        raise InputError(f"The workbook has no sheet {wanted!r}. {suggest(wanted, sheets)}")
    tables = [title for title, sheet in sheets.items() if sheet.sheet_state == "visible" and _holds_table(sheet)]
    if len(tables) > 1:
        raise InputError(
            f"The workbook has tables on the sheets {', '.join(map(repr, tables))}. Choose one with sheet= (--sheet)."
        )
    return sheets[tables[0]] if tables else book.worksheets[0]


def _holds_table(sheet: Any) -> bool:
    """Whether a sheet has several rows of values, as a cover or a page of notes has not."""
    rows = ([str(cell) for cell in row if cell is not None] for row in islice(sheet.values, 200))
    return sum(len(row) > 1 and any(re.match(r"\W*\d", cell) for cell in row) for row in rows) >= 3


def _read_sheet(sheet: Any) -> Grid:
    cells: list[str | None] = []
    stored: list[bool] = []
    widths = []
    for row in sheet.values:
        cells += map(_cell_text, row)
        stored += (type(cell) in (int, float) for cell in row)
        widths.append(len(row))
        check_shape(rows=len(widths), cells=len(cells))
    text = trim(pa.array(cells, pa.string()))
    return Grid(text, np.array(widths, np.int64), np.arange(1, len(widths) + 1), stored=np.array(stored, bool))


def _cell_text(cell: object) -> str | None:
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return None if cell is None else str(cell)
