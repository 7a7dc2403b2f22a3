"""The cells of a text file or a worksheet, before any row is known to be the header."""

import csv
import io
import re
import warnings
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice, zip_longest
from statistics import mode
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from numpy.typing import NDArray

from likelier.errors import InputError, LikelierError, suggest
from likelier.tables.column import Mask, trim
from likelier.tables.limits import check_shape

_SEPARATORS = "\t;|,"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LONE_VALUE = re.compile(r"[^;|\t]*\d[^;|\t]*")


@dataclass(frozen=True)
class Grid:
    columns: list[pa.Array]  # trimmed text, null where empty
    widths: NDArray[np.int64]  # the number of cells that each row really has
    lines: NDArray[np.int64]  # the line on which each row starts
    separator: str | None = None
    stored: list[Mask] | None = None  # by column, where a workbook held a number


def read_text(content: bytes) -> Grid:
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=100).best()
    if decoded is None or "\x00" in str(decoded)[:1000]:
        raise InputError("This is not a CSV, Excel (.xlsx) or Parquet file. Save it as one, with text in UTF-8.")
    sample = str(decoded)[:200_000]
    content = (str(decoded) + "\n\n").encode()  # only an open quotation mark can swallow this last, empty row
    del decoded
    separator, width = _separator(sample)
    if f'{separator} "' in sample:
        content = content.replace(f'{separator} "'.encode(), f'{separator}"'.encode())
    breaks = _count(content, "\n") + (_count(content, "\r") - content.count(b"\r\n") if b"\r" in content else 0)
    check_shape(breaks - 3, width)
    check_shape(cells=_count(content, separator))
    columns, widths = _parse(content, separator, width)
    del content

    lines = np.arange(1, len(widths) + 1)
    if len(widths) < breaks:
        for cells in columns:
            lines[1:] += np.cumsum(pc.count_substring_regex(cells, r"\r\n?|\n").fill_null(0).to_numpy())[:-1]
    if any(cells[-1].as_py() for cells in columns):
        raise InputError(f'A quotation mark (") on line {lines[-1]} is never closed.')
    for index, cells in enumerate(columns):
        columns[index] = trim(cells.combine_chunks())
    return Grid(columns, widths, lines, separator)


def _count(content: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(character)))


def _parse(content: bytes, separator: str, width: int) -> tuple[list[pa.ChunkedArray], NDArray[np.int64]]:
    """Arrow takes only rows of the usual width. Titles, notes and short rows are set aside, then put back."""
    odd: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    try:
        columns = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 23),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        ).columns
        rows = [next(csv.reader([text], delimiter=separator)) for text in odd.values()]
    except (pa.ArrowInvalid, csv.Error) as error:
        raise InputError('A row of the file is too long to read. Is a quotation mark (") left open?') from error
    widths = np.full(len(columns[0]) + len(odd), width)
    if not odd:
        return columns, widths
    widths[list(odd)] = [len(row) for row in rows]
    check_shape(len(widths), int(widths.max()))
    order = np.argsort(np.r_[np.flatnonzero(widths == width), list(odd)], kind="stable")
    columns += [pa.chunked_array([pa.nulls(len(columns[0]), pa.string())])] * (widths.max() - width)
    for index, cells in enumerate(columns):
        extra = pa.array([row[index] if index < len(row) else None for row in rows], pa.string())
        columns[index] = pa.chunked_array([*cells.chunks, extra]).take(order)
    return columns, widths


def _separator(sample: str) -> tuple[str, int]:
    """The mark that parts the most values, and the usual number of cells in a row.

    Counting the marks themselves would mistake decimal commas for separators.
    """
    lines = [line[:100_000] for line in islice(io.StringIO(sample, newline=None), 200) if line.strip()]
    best, best_score, width = ",", (0, 0), 1
    for separator in _SEPARATORS:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
        rows = [row for row in rows if len(row) > 1]
        score = sum(bool(_LONE_VALUE.fullmatch(cell.strip()[:50])) for row in rows for cell in row[:12]), len(rows)
        if score > best_score:
            best, best_score, width = separator, score, mode(len(row) for row in rows)
    return best, width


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
    rows, lines, width, cells = [], [], 0, 0
    for line, row in enumerate(sheet.values, 1):
        cells += len(row)
        if filled := [index for index, cell in enumerate(row, 1) if cell is not None]:
            rows.append(row[: filled[-1]])
            lines.append(line)
            width = max(width, filled[-1])
        check_shape(len(rows), width, cells + line)
    columns, stored = [], []
    for column in zip_longest(*rows):
        columns.append(trim(pa.array(map(_cell_text, column), pa.string())))
        stored.append(np.array([type(cell) in (int, float) for cell in column]))
    return Grid(columns, np.full(len(rows), width), np.array(lines), stored=stored)


def _cell_text(cell: object) -> str | None:
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return None if cell is None else str(cell)
