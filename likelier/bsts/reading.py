"""Time series from a file, wide or long, as people save them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Vector
from likelier.bsts.long_form import find_labels, spread
from likelier.bsts.series import in_order
from likelier.bsts.time_column import CALENDAR_NAME, complete, data_rows, find_time, sample, turned
from likelier.bsts.timestamps import read_times
from likelier.errors import InputError
from likelier.log import log
from likelier.tables.column import Column
from likelier.tables.files import Source
from likelier.tables.numbers import find_numbers, is_plain
from likelier.tables.table import Table, read_table


def read_series(
    source: Source,
    *,
    time: str | None = None,
    by: str | Sequence[str] | None = None,
    sheet: str | int | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Parquet file into a frame with a time index and a column of numbers for each series.

    `source` is a path or an open file. The options are needed only where the file is ambiguous, and then the error
    names the one to give: `time` is the column of dates, `by` the column that names the series in long form, `sheet`
    the worksheet, `day_first` the order in 05/01/2026, and `decimal` the mark in 1,234.

    What had to be assumed is listed in the frame's `attrs["notes"]`.
    """
    return series_of(read_table(source, sheet=sheet), time=time, by=by, day_first=day_first, decimal=decimal)


def series_of(
    table: Table,
    *,
    time: str | None = None,
    by: str | Sequence[str] | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """`read_series`, for a table that has been read already."""
    if not len(table):
        raise InputError("The table has a header but no rows.")
    if time is None:
        table = turned(table) or table
    clock = find_time(table) if time is None else table.column(time)
    if clock is None:
        raise InputError(
            "No column holds dates. Name the one that holds the time with time= (--time). "
            f"The first columns are {', '.join(map(repr, table.names[:10]))}."
        )
    table = table.keep(data_rows(table, clock))
    clock, spent = complete(table, table.column(clock.name))
    times = read_times(clock, day_first)

    labels = [table.column(name) for name in ([by] if isinstance(by, str) else by or [])]
    numbers, words = _sort_columns(table, spent + [label.name for label in labels], clock.name)
    if by is None and times.has_duplicates:
        labels = find_labels(times, words, numbers if len(numbers) > 1 else [])
    named = {label.name for label in labels}
    numbers = [column for column in numbers if column.name not in named]
    if not numbers:
        raise InputError(f"The table has no column of numbers beside {clock.name!r}.")
    if unread := [column.name for column in words if column.name not in named]:
        log.info("Left out the columns of text: %s.", ", ".join(map(repr, unread[:10])))

    if labels:
        frame = spread(times, labels, {column.name: _finite(table, column, decimal) for column in numbers})
        for note in frame.attrs.get("notes", ()):
            log.warning(note)
    else:
        values = np.empty((len(table), len(numbers)), order="F")
        for place, column in enumerate(numbers):
            values[:, place] = _finite(table, column, decimal)
        names = [column.name for column in numbers]
        values, times, _ = in_order(values, times, names)
        frame = pd.DataFrame(values, times, names, copy=False)
    frame.index.name = clock.name if clock.named else None
    return frame


def _sort_columns(table: Table, spent: list[str], clock: str) -> tuple[list[Column], list[Column]]:
    """The columns of numbers and of words. Row numbers and parts of the date are neither: they are not series."""
    numbers, words = [], []
    for column in table.columns[: table.names.index(clock)]:
        if _numbers_rows(column):
            spent = [*spent, column.name]
    for column in table.columns:
        if column.name in spent:
            continue
        if not is_plain(column):
            is_number, is_word = find_numbers(column if len(table) < 10_000 else sample(column))
            if is_word.sum() > is_number.sum():
                words.append(column)
                continue
        if not (CALENDAR_NAME.fullmatch(column.name) and column.matches(r"\d\d?|(?:19|20)\d+").all()):
            numbers.append(column)
    return [column for column in numbers if column.named] or numbers, words


def _numbers_rows(column: Column) -> bool:
    if not column.matches(r"\d{1,9}").all():
        return False
    values = np.sort(np.asarray(column.cells.cast("int64")))
    return bool(values[0] <= 1 and (np.diff(values) == 1).mean() > 0.9) if len(values) > 1 else False


def _finite(table: Table, column: Column, decimal: str | None) -> Vector:
    values = table.numbers(column, decimal)
    if np.isinf(values).any():
        raise column.fault(np.isinf(values).argmax(), "which is infinite. Correct it, or leave the cell empty.")
    return values
