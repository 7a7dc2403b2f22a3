"""Writes a study's trials as CSV or as an Excel workbook."""

import csv
import io
import json
import re
from datetime import datetime
from typing import TYPE_CHECKING, Any

from likelier.bo.table import Absent, Headings, trial_columns
from likelier.errors import InputError

if TYPE_CHECKING:
    from likelier.bo.study import Study

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
EXCEL_CELL = 32_767  # characters


def export_sheet(study: Study, kind: str) -> bytes:
    """`kind` is "csv" or "xlsx"."""
    if kind not in ("csv", "xlsx"):
        raise InputError(f"A sheet is a .csv or an .xlsx file, not .{kind}.")
    trials = study.trials
    columns = trial_columns(study._settings, trials)
    params = set(Headings(study._settings, trials).params.values())
    cells = [[heading, *(cell_of(each, heading in params) for each in column)] for heading, column in columns.items()]
    rows = list(zip(*cells, strict=True))
    return _csv(rows) if kind == "csv" else _workbook(rows)


def cell_of(value: Any, is_param: bool = False) -> str | float | None:
    if value is Absent or (value is None and not is_param):
        return None
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False)
    if value is None or isinstance(value, bool | str):
        # Neither format can hold control characters or half a surrogate pair.
        return re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "\ufffd", str(value))[: EXCEL_CELL - 1]
    return value


def _csv(rows: list[tuple[Any, ...]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel assumes a local code page


def _inert(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    return "'" + text if text.startswith(FORMULA_STARTS) or text.lstrip().startswith(FORMULA_STARTS) else text


def _workbook(rows: list[tuple[Any, ...]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("trials")
    sheet.freeze_panes = "B2"
    for index, heading in enumerate(rows[0], 1):
        sheet.column_dimensions[get_column_letter(index)].width = (
            40 if heading in ("notes", "why") else len(heading) + 7
        )

    def text(value: str, **style: Any) -> Any:
        cell = WriteOnlyCell(sheet, value)
        cell.data_type, cell.quotePrefix = "s", value.startswith(FORMULA_STARTS)  # openpyxl takes "=…" for a formula
        if style:
            cell.font = Font(**style)
        return cell

    sheet.append([text(heading, bold=True) for heading in rows[0]])
    for row in rows[1:]:
        sheet.append([text(cell) if isinstance(cell, str) else cell for cell in row])
    book.save(content := io.BytesIO())
    return content.getvalue()
