"""Which column of a table holds the time, and which of its rows are data."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from likelier.bsts.timestamps import WHOLE, find_dates
from likelier.errors import InputError
from likelier.tables.column import Column, Mask
from likelier.tables.limits import check_shape
from likelier.tables.numbers import find_numbers
from likelier.tables.table import Table

_UNITS = {
    "year": "year|yr|jahr|ann[eé]e|año",
    "quarter": "quarter|qtr|quartal",
    "month": "month|monat|mois|mes",
    "week": "(?:iso )?week|woche|kw",
    "day": "day|tag|jour",
    "clock": "hour|hr|time|uhrzeit|zeit|stunde|heure",
}
# A column that only repeats a part of the date.
CALENDAR_NAME = re.compile(
    rf"(?i)(?:{'|'.join(_UNITS.values())}|weekday|date)(?:[ _]?(?:of[ _]?\w+|no\.?|number|index))?"
)
_TIME_NAME = re.compile(
    rf"(?i)(?:^|[\W_])(?:{'|'.join(_UNITS.values())}|date|datum|fecha|timestamp|datetime|yearmonth|yearweek|period"
    r"|step|ds|dt|ts|t)(?:$|[\W_])"
)
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 60, 200


def sample(column: Column) -> Column:
    """A few rows from all over a column, to tell what it holds."""
    rows = np.zeros(len(column.lines), bool)
    rows[np.linspace(0, len(rows) - 1, _SAMPLE_ROWS).astype(int)] = True
    return column.keep(rows)


def find_time(table: Table) -> Column | None:
    """The first column of dates; else one of whole numbers that is named like a time, or counts up in even steps."""
    columns = table.columns[:_SAMPLE_COLUMNS] + table.columns[_SAMPLE_COLUMNS:][-1:]
    numbered, constant = [], []
    for column in columns:
        few = sample(column)
        if 2 * find_dates(few).sum() > few.filled.sum():
            if len(few.cells.unique()) > 1:
                return column
            constant.append(column)  # such as the day of the export
        elif 2 * few.matches(rf"{WHOLE}|\d{{5}}\.\d+").sum() > len(few.lines):
            numbered.append(column)
    named = [column for column in numbered if _TIME_NAME.search(column.name)]
    named.sort(key=lambda column: not sample(column).matches(r"\d{4,}.*").any())  # a year or a date before a count
    return next(
        iter(named or [column for column in numbered[:1] if column is columns[0] and _counts(column)] or constant), None
    )


def _counts(column: Column) -> bool:
    values = np.unique(np.asarray(column.keep(column.matches(WHOLE)).cells.cast(pa.float64(), safe=False)))
    steps = np.diff(values)
    return len(steps) == 0 or bool(
        (steps == steps.min()).mean() > 0.8 or 1800_01_01 <= values[0] <= values[-1] < 2200e4
    )


def complete(table: Table, time: Column) -> tuple[Column, list[str]]:
    """The time, put together where it is split over columns such as year and month; and those columns' names."""
    parts = {
        unit: column
        for column in table.columns
        for unit, pattern in _UNITS.items()
        if re.fullmatch(pattern, column.name, re.IGNORECASE) and column.name != time.name
    }
    used = [time.name]

    def join(unit: str, pattern: str, form: str) -> bool:
        nonlocal time
        if unit not in parts or not parts[unit].matches(pattern).all():
            return False
        part = pc.replace_substring_regex(parts[unit].text, f"^{pattern}$", form)
        time = replace(time, cells=pc.binary_join_element_wise(time.text, part, " "), stored=None)
        used.append(parts[unit].name)
        return True

    if not parts or len(time.cells.unique()) == len(time.lines):
        return time, used
    if time.matches(r"\d{4}").all():
        if join("month", r"(\d\d?|\pL+\.?)", r"\1"):
            join("day", r"(\d\d?)", r"\1")
        elif not join("quarter", r"Q?(\d)", r"Q\1"):
            join("week", r"W?(\d\d?)", r"W\1")
    if not time.matches(".*:.*").any() and find_dates(time).all() | time.matches(r"\d{8}").all():
        join("clock", r"(\d\d?:\d\d.*)", r"\1")
        join("clock", r"(\d\d?)", r"\1:00")
    return time, used


def data_rows(table: Table, time: Column) -> Mask:
    """Leave out notes and unlabelled totals. Any other row without a date stays, so that an error will name it."""
    ends = np.zeros(len(table), bool)
    ends[:50] = ends[-50:] = True
    keep = time.starts_with_digit if time.is_text else time.filled
    keep[~keep] = time.keep(~keep).matches(r".*\d.*")
    if time.is_text:  # a note may hold digits too
        edge = time.keep(ends)
        keep[ends] = find_dates(edge) | edge.matches(r"-?[\d.]+")
    if keep.all():
        return keep
    if not keep.any():
        raise time.fault(0, "which is not a date. Name the column of dates with time= (--time).")

    doubtful = np.flatnonzero(~keep)
    rest = [column for column in table.keep(~keep).columns if column.name != time.name]
    has_numbers = np.logical_or.reduce([find_numbers(column)[0] for column in rest], initial=False)
    first, last = np.flatnonzero(keep)[[0, -1]]
    # Under the table, whatever follows an empty line is another matter; so is a label with no digit at either end.
    breaks = np.flatnonzero(np.diff(table.lines[last:]) > 1)
    apart = doubtful > (last + breaks[0] if len(breaks) and (np.diff(table.lines[:3]) == 1).all() else len(table))
    label = ((doubtful < first) | (doubtful > last)) & ~time.keep(~keep).matches(r".*\d.*")
    keep[doubtful] = has_numbers & ~apart & ~label
    if (undated := keep & ~time.filled).any():
        raise InputError(
            f"Line {table.lines[undated.argmax()]} has values, but nothing in the column {time.name!r}. "
            "Fill in its date, or remove the row."
        )
    return keep


def turned(table: Table) -> Table | None:
    """A table with a row for each series and its dates across the top, turned so that they run down."""
    names = Column("date", pa.array(table.names), np.full(len(table.names), table.lines[0] - 1))
    if _names_periods(sample(names)).mean() < 0.5 or (dated := _names_periods(names)).sum() < 4 or dated[0]:
        return None
    check_shape(columns=len(table))
    cells = [column for column, is_date in zip(table.columns, dated, strict=True) if is_date]
    text = pa.concat_arrays([column.text for column in cells])
    stored = np.array([np.full(len(table), not each.is_text) if each.stored is None else each.stored for each in cells])
    labels = next((each for each in table.columns if len(each.cells.drop_null().unique()) == len(table)), None)
    if labels is None or dated[table.names.index(labels.name)]:
        raise InputError("The dates run across the top, but no column gives each row a name of its own. Add one.")
    rows = np.arange(len(cells)) * len(table)
    series = [
        Column(name, text.take(rows + row), np.full(len(cells), table.lines[row]), stored[:, row])
        for row, name in enumerate(labels.text.to_pylist())
    ]
    return replace(table, columns=[names.keep(dated), *series])


def _names_periods(names: Column) -> Mask:
    return find_dates(names) | names.matches(r"(?:19|20)\d\d")
