"""The door between pandas and the numerics: a user's table becomes numbers on regular periods."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.timeline import HOUR, Timeline, recognise, show
from likelier.errors import InputError, suggest

MIN_ROWS = 8
MAX_PERIODS_A_ROW = 20  # sparser than this, the dates are events or hold a typo


@dataclass
class Table:
    """Columns of numbers, a row for each period from the first to the last, with NaN where nothing is known."""

    values: Matrix  # (periods, columns)
    names: list[Hashable]
    index: pd.Index
    timeline: Timeline
    notes: list[str] = field(default_factory=list)  # what tidying assumed

    @cached_property
    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, self.index, self.names, copy=False)

    def column(self, name: Hashable) -> Vector:
        return self.values[:, self.names.index(name)]

    def columns(self, names: Sequence[Hashable]) -> Matrix:
        places = {name: place for place, name in enumerate(self.names)}
        return self.values[:, [places[name] for name in names]]

    def labels(self, first: int, stop: int) -> pd.Index:
        """The index of these periods, which may run past the table's end."""
        if stop <= len(self.index):
            return self.index[first:stop]
        beyond = self.timeline.labels(max(first, len(self.index)), stop)
        return self.index[first:].append(beyond).rename(self.index.name)

    def locate(self, when: Any, argument: str, *, last: bool = False) -> tuple[int, bool]:
        """The row that holds `when`, and whether `when` is that period's beginning or its label."""
        row, exact = self.timeline.locate(when, argument, last=last)
        if last and row >= len(self.index) > self.timeline.locate(when, argument)[0] >= 0:
            return len(self.index) - 1, exact  # such as a month that the data ends in
        if not 0 <= row < len(self.index):
            raise InputError(
                f"{argument}={show(when)} is outside the data, which runs from {show(self.index[0])} "
                f"to {show(self.index[-1])}."
            )
        return row, exact


def resolve(name: object, columns: Iterable[Hashable]) -> Hashable:
    """The column of exactly this name, else the one column that matches it ignoring case."""
    known = list(columns)
    if isinstance(name, Hashable) and name in known:
        return known[known.index(name)]
    alike = [each for each in known if str(each).strip().casefold() == str(name).strip().casefold()]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be any of the columns {', '.join(map(repr, alike))}. Type one exactly.")
    if not alike:
        raise InputError(f"There is no column {name!r}. {suggest(name, known)}")
    return alike[0]


def resolve_all(names: object, columns: Iterable[Hashable]) -> list[Hashable]:
    """One name or several, resolved and without repeats."""
    known = list(columns)
    several = (
        isinstance(names, Iterable) and not isinstance(names, str) and not (type(names) is tuple and names in known)
    )
    return list(dict.fromkeys(resolve(name, known) for name in (names if several else [names])))  # type: ignore[attr-defined]


def with_time_index(data: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The data as a frame whose index holds dates or whole numbers."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data must be a pandas DataFrame, not {type(data).__name__}. To read a file, use read_series."
        )
    if data.columns.has_duplicates:
        raise InputError(f"Two columns are named {data.columns[data.columns.duplicated()][0]!r}. Rename one.")
    index = data.index
    if index.dtype.kind in "iu":
        dated = [name for name, dtype in data.dtypes.items() if dtype.kind == "M"]
        if len(dated) != 1 or index.name is not None:
            return data
        data = data.set_index(dated[0])
    elif isinstance(index, pd.PeriodIndex):
        data = data.set_axis(index.to_timestamp())
    elif index.dtype.kind == "f" and (index % 1 == 0).all():
        data = data.set_axis(index.astype(np.int64))
    elif not isinstance(index, pd.DatetimeIndex):
        times = pd.to_datetime(index.map(str).to_flat_index(), format="ISO8601", errors="coerce")
        if index.dtype.kind == "f" or times.hasnans:
            raise InputError(
                f"The data's index must hold dates or whole numbers, but it has {index[times.isna().argmax()]!r}. "
                "Convert it with pandas.to_datetime, or read the file with read_series."
            )
        data = data.set_axis(times.rename(index.name))
    if data.index.hasnans:
        raise InputError(f"Row {data.index.isna().argmax() + 1:,} of the data has no date. Fill it in or drop the row.")
    return data


def numbers(frame: pd.DataFrame, names: Sequence[Hashable]) -> Matrix:
    """A copy of these columns as floats. Text and infinities are refused by name and date."""
    chosen = frame if list(names) == frame.columns.tolist() else frame[list(names)]
    values = chosen.to_numpy()
    if values.dtype.kind not in "fiub":
        values = np.column_stack([_numeric(chosen.iloc[:, place]) for place in range(len(names))])
    values = values.astype(float)
    if np.isinf(values).any():
        row, place = np.argwhere(np.isinf(values))[0]
        raise InputError(f"{names[place]!r} is infinite at {show(frame.index[row])}. Correct it, or leave it blank.")
    return values


def tidy(data: object, names: Sequence[Hashable] | None = None) -> Table:
    """Put the rows in order, drop identical repeats and make gaps explicit. `names` are the columns to keep."""
    frame = with_time_index(data)
    names = frame.columns.tolist() if names is None else list(names)
    values, index, notes = in_order(numbers(frame, names), frame.index, names)
    if len(index) < 2:
        raise InputError(f"The data has {len(index)} period{'s' * (not len(index))}; at least {MIN_ROWS} are needed.")
    timeline = recognise(index)
    positions = timeline.positions(index)
    steps = np.diff(positions)
    periods = int(positions[-1]) + 1
    if steps.min() < 1 or periods > MAX_PERIODS_A_ROW * len(index):
        row = steps.argmin() if steps.min() < 1 else steps.argmax()
        raise InputError(
            f"The rows are not at regular periods: {show(index[row])} is followed by {show(index[row + 1])}. "
            "Correct the date, or total the rows by period first, as with data.resample('D').sum()."
        )
    if periods > len(index):
        spread = np.full((periods, len(names)), np.nan)
        spread[positions] = values
        absent = timeline.labels(0, periods).delete(positions)
        notes.append(
            f"The data has no row for {count(len(absent), timeline.name)} (the first is {show(absent[0])}). "
            "They count as missing, not as zero; if they were zero, add them."
        )
        values, index = spread, index.append(absent).sort_values().rename(index.name)
    return Table(values, names, index, timeline, notes)


def in_order(values: Matrix, index: pd.Index, names: Sequence[Hashable]) -> tuple[Matrix, pd.Index, list[str]]:
    """Oldest first, with one row for each label."""
    if not index.is_monotonic_increasing:
        order = index.argsort(kind="stable")
        values, index = values[order], index[order]
    if index.is_unique:
        return values, index, []
    repeats = np.flatnonzero(index.duplicated())
    here, above = values[repeats], values[repeats - 1]
    differs = (here != above) & ~(np.isnan(here) & np.isnan(above))
    conflicts = repeats[differs.any(axis=1)]
    if not len(conflicts):
        note = f"Dropped {count(len(repeats), 'row')} that repeated another exactly."
    elif _clocks_went_back(index, conflicts):
        values[conflicts - 1] = (values[conflicts - 1] + values[conflicts]) / 2
        note = f"{show(index[conflicts[0]])} comes twice, as when the clocks go back. The two rows were averaged."
    else:
        row, place = np.argwhere(differs)[0]
        raise InputError(
            f"{show(index[repeats[row]])} comes more than once with different values: {names[place]!r} is "
            f"{above[row, place]:.10g} and {here[row, place]:.10g}. Keep one row for each period."
        )
    return np.delete(values, repeats, axis=0), index.delete(repeats), [note]


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _clocks_went_back(index: pd.Index, rows: np.ndarray) -> bool:
    """Whether these rows of times without a zone all lie in the small hours of an autumn Sunday, one hour a year."""
    if not isinstance(index, pd.DatetimeIndex) or index.tz or index.hour.nunique() < 12:
        return False
    times = index[rows]
    autumn_night = (times.day_of_week == 6) & times.month.isin([4, 10, 11]) & times.hour.isin([1, 2, 3])
    hours = np.unique(times.to_numpy("M8[us]").astype(np.int64) // HOUR)
    return bool(autumn_night.all() and (np.diff(hours) > 300 * 24).all())


def _numeric(column: pd.Series) -> Vector:
    if column.dtype.kind in "mM":
        raise InputError(f"{column.name!r} holds times, not numbers. Drop it, or name the controls to use.")
    converted = pd.to_numeric(column, errors="coerce")
    if (unread := (converted.isna() & column.notna()).to_numpy()).any():
        raise InputError(
            f"{column.name!r} has {column.iloc[unread.argmax()]!r} at {show(column.index[unread.argmax()])}, which is "
            "not a number. Correct it, drop the column, or name the controls to use."
        )
    return converted.to_numpy(float, na_value=np.nan)
