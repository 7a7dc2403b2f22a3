"""Find the table in a grid: its header among the titles, and its rows among the totals and notes."""

import re
from collections import Counter
from unicodedata import normalize

import numpy as np

from likelier.errors import InputError
from likelier.tables.column import Column, Mask, as_mask, matches
from likelier.tables.grid import Grid

type Row = list[str | None]

_SAMPLE_ROWS, _SAMPLE_COLUMNS = 200, 24
# What starts like a number or a date: "$1,707", "5 Jan", "Jan 05, 2026", "Mar-26", "Q1 2026"; but not "x1" or "dose 2".
_VALUE = re.compile(r"[^\w#]*\d|(?:[^\W\d]{2,10}[\s.,]+){1,2}(?:\d{4}$|\d\d?\D+\d)|[^\W\d]{3,4}[-/]\d\d|[QW]\d+\W*\d\d")
_TOTAL = r"(?i:(?:grand |sub-? ?)?(?:total|totaal|sum|gesamt|insgesamt|average|mean\b|合計|итого).*)"
_COMMENT = r"#(?:[^A-Z].*|[A-Z][^A-Z/].*)?"  # not "#N/A" or "#REF!"


def find_columns(grid: Grid) -> list[Column]:
    """The columns of the one table in a grid. Empty columns with no name are left out."""
    used = np.zeros(len(grid.lines), bool)
    for cells in grid.columns:
        used |= as_mask(cells.is_valid())
    if not used.any():
        raise InputError("The file is empty.")
    top = np.flatnonzero(used)[:_SAMPLE_ROWS]
    sample = zip(*(cells.take(top).to_pylist() for cells in grid.columns[:_SAMPLE_COLUMNS]), strict=True)
    position, key = _find_header([list(row) for row in sample])
    header = top[position]

    body = slice(header + 1, np.flatnonzero(used)[-1] + 1)
    columns = []
    for index, cells in enumerate(grid.columns):
        name = cells[header].as_py()
        title = normalize("NFC", " ".join(name.splitlines())) if name else f"column {index + 1}"
        stored = None if grid.stored is None else grid.stored[index][body]
        columns.append(Column(title, cells[body], grid.lines[body], stored, bool(name)))

    # A row that starts with a value is data, which spares a long table the closer look.
    first = next((column for column in columns if column.named or column.filled.any()), columns[0])
    kept, doubtful = used[body], used[body] & ~(first.starts_with_digit & columns[key].starts_with_digit)
    if doubtful.any():
        foot = int(doubtful.sum() if doubtful[kept].all() else doubtful[kept][::-1].argmin())
        kept[doubtful] = ~_asides([column.keep(doubtful) for column in columns], key, foot)
    if not kept.all():
        columns = [column.keep(kept) for column in columns]
    if grid.separator:
        _refuse_overflow(columns[grid.widths[header] :], columns[key], grid.separator)
    return [column for column in columns if column.named or column.filled.any()]


def _is_value(cell: str | None) -> bool:
    return cell is not None and _VALUE.match(cell[:60]) is not None


def _is_calendar(cells: Row) -> bool:
    """Whether cells are a run of years or dates, which as a row can only name columns."""
    names = [cell for cell in cells if cell]
    years = [int(name) for name in names if re.fullmatch(r"(?:19|20)\d\d", name)]
    dates = {name for name in names if _is_value(name) and re.search(r"\d[-/]\d|\d\.\d\d?\.\d|[a-z]{3}|Q\d", name)}
    return len(dates) >= max(4, len(names) - 1) or (len(years) >= 4 and set(np.diff(years)) in ({1}, {-1}))


def _find_header(rows: list[Row]) -> tuple[int, int]:
    """The header's position among the first rows, and the first column that holds values and not words."""
    values = [{index for index, cell in enumerate(row) if _is_value(cell)} for row in rows]
    counts = Counter(index for row in values for index in row)
    if not counts:
        return max(range(len(rows)), key=lambda at: sum(map(bool, rows[at]))), 0
    usual = {index for index, count in counts.items() if 2 * count >= max(counts.values())}
    key = min(usual)
    is_data = [key in row and len(row) >= min(2, len(usual)) for row in values]
    if key and any(is_data) and _is_calendar(rows[is_data.index(True)][key:]):
        return is_data.index(True), key
    # Titles may hold a date or two, so the table is taken to have begun only where three rows of values follow.
    begun = next((at for at in range(len(rows)) if all(is_data[at : at + 3])), len(rows))
    spanned = {index for row in rows[begun : begun + 20] for index, cell in enumerate(row) if cell}

    def merit(at: int) -> tuple[bool, int, int, int]:
        names = [cell for index, cell in enumerate(rows[at]) if cell and (index in spanned or not spanned)]
        is_total = bool(values[at] and names and re.fullmatch(_TOTAL, names[0]))
        # Of equals take the last, unless it only repeats an earlier one.
        return not is_total, len(set(names)), sum(not _is_value(name) for name in names), rows.index(rows[at])

    candidates = [at for at in range(begun) if not is_data[at]]
    if not candidates and values[0] >= usual:
        raise InputError("The table starts with values. Add a first row that names the columns.")
    return max(candidates, key=merit, default=0), key


def _asides(columns: list[Column], key: int, foot: int) -> Mask:
    """The rows that are not data: comments, totals, the header again, and notes among the last `foot`."""
    first = next((column for column in columns if column.named or column.filled.any()), columns[0])
    undated = ~columns[key].matches(r".*\d.*")
    asides = first.matches(_TOTAL) & (undated | (first is columns[key])) | columns[key].matches(_TOTAL)
    named = [column for column in columns if column.named][:3]
    asides |= np.logical_and.reduce([matches(column.cells, _literal(column.name)) for column in named], initial=True)
    if len(named) > 1:
        filled = sum((column.filled for column in columns), np.zeros(len(asides), np.int32))
        asides |= first.matches(_COMMENT) & ((filled == 1) | first.matches("# .*"))
        for row in range(len(asides))[::-1][:foot]:
            is_note = filled[row] == 1 and first.cells[row].is_valid and not _is_value(first.cells[row].as_py())
            if not (asides[row] or (is_note and (first is columns[key] or undated[row]))):
                break
            asides[row] = True
    return np.asarray(asides)


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(character):x}}}" for character in text[:200])


def _refuse_overflow(extra: list[Column], key: Column, separator: str) -> None:
    """A row longer than the header has a separator inside a cell, which would shift its values to other columns."""
    if not extra:
        return
    for row in np.flatnonzero(np.logical_or.reduce([column.filled for column in extra])):
        if _is_value(key.cells[row].as_py()):
            raise InputError(
                f"Line {key.lines[row]} has more cells than the header has names. "
                f'If a cell there holds {separator!r}, put it in quotation marks (").'
            )
