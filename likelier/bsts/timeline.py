"""Regular periods behind a table's index: their frequency, their labels and the seasons that they imply."""

import re
from dataclasses import dataclass, replace
from datetime import date, tzinfo
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Indices, Vector
from likelier.errors import InputError

ONE_DAY = np.timedelta64(1, "D")
SECOND = 1_000_000  # times are whole microseconds
HOUR = 3600 * SECOND
DAY = 24 * HOUR
YEAR_IN_DAYS = 365.25
_DAY_OR_MONTH_FIRST = re.compile(r"\s*(0?[1-9]|1[0-2])[./-](?!0?\1\D)(0?[1-9]|1[0-2])[./-]\d{2,4}\b")


@dataclass(frozen=True)
class Timeline:
    """Period 0 is at `origin`, and each lasts `step` of the `unit`.

    The units: "row" for an integer index, "clock" for microseconds (periods under a day), "day", "workday" (only the
    days of `weekmask`) and "month".
    """

    unit: str
    origin: int
    step: int
    zone: tzinfo | None = None
    weekmask: tuple[bool, ...] = ()
    day_of_month: int = 1  # 31 for month ends

    def positions(self, index: pd.Index) -> Indices:
        """The period of each label."""
        if self.unit == "row":
            ticks = index.to_numpy(np.int64)
        elif self.unit == "clock":
            ticks = _microseconds(index)
        elif self.unit == "month":
            ticks = _days(index).astype("M8[M]").astype(np.int64)
        elif self.unit == "workday":
            ticks = np.busday_count(np.datetime64(0, "D"), _days(index), weekmask=self.weekmask)
        else:
            ticks = _days(index).astype(np.int64)
        return (ticks - self.origin + self.step // 2) // self.step

    def labels(self, first: int, stop: int) -> pd.Index:
        ticks = self.origin + self.step * np.arange(first, stop)
        if self.unit == "row":
            return pd.Index(ticks)
        if self.unit == "clock":
            times = pd.DatetimeIndex(ticks.astype("M8[us]"))
            return times.tz_localize("UTC").tz_convert(self.zone) if self.zone else times
        if self.unit == "month":
            starts, nexts = ((ticks + ahead).astype("M8[M]").astype("M8[D]") for ahead in (0, 1))
            days = np.minimum(starts + (self.day_of_month - 1) * ONE_DAY, nexts - ONE_DAY)
        elif self.unit == "workday":
            days = np.busday_offset(np.datetime64(0, "D"), ticks, roll="forward", weekmask=self.weekmask)
        else:
            days = ticks.astype("M8[D]")
        return _localize(pd.DatetimeIndex(days.astype("M8[us]")), self.zone)

    def clock(self, first: int, stop: int) -> Vector:
        """Time in periods, as seasons see it: people keep to the wall clock when it changes."""
        if self.unit == "clock" and self.zone:
            return (_microseconds(self.labels(first, stop).tz_localize(None)) - self.origin) / self.step
        return np.arange(first, stop, dtype=float)

    def starts(self, first: int, stop: int) -> pd.DatetimeIndex:
        """When each period begins, on the wall clock."""
        if self.unit == "month":
            origin = self.origin - (self.step - 1) * self.labelled_by_end
            return replace(self, origin=origin, day_of_month=1, zone=None).labels(first, stop)
        return self.labels(first, stop).tz_localize(None)

    @property
    def labelled_by_end(self) -> bool:
        return self.day_of_month > 25

    @property
    def name(self) -> str:
        """One period, in a word."""
        names = {
            ("clock", SECOND): "second",
            ("clock", 60 * SECOND): "minute",
            ("clock", HOUR): "hour",
            ("day", 1): "day",
            ("workday", 1): "day",
            ("day", 7): "week",
            ("month", 1): "month",
            ("month", 3): "quarter",
            ("month", 12): "year",
        }
        return names.get((self.unit, self.step), "period")

    @property
    def seasons(self) -> dict[str, float]:
        """The cycles of the calendar, in periods, shortest first."""
        if self.unit == "row":
            return {}
        days_a_week = sum(self.weekmask) or 7
        a_day = {"clock": DAY, "day": 1, "workday": days_a_week / 7, "month": 12 / YEAR_IN_DAYS}[self.unit] / self.step
        cycles = {"daily": a_day, "weekly": 7 * a_day, "yearly": YEAR_IN_DAYS * a_day}
        return {name: round(period, 6) for name, period in cycles.items() if period > 1.999}

    def locate(self, when: Any, argument: str, *, last: bool = False) -> tuple[int, bool]:
        """The period that holds `when`, and whether `when` is its beginning or its label.

        With `last`, a text such as "2026-03" means the end of the time that it names.
        """
        if self.unit == "row":
            position, rest = divmod(_whole_number(when, argument) - self.origin, self.step)
            return position, not rest
        moment = _moment(when, argument, last)
        if moment.tzinfo:
            moment = moment.tz_convert(self.zone) if self.zone else moment.tz_localize(None)
        elif self.zone:
            moment = _localize(pd.DatetimeIndex([moment]), self.zone)[0]
        if self.unit == "clock":
            position, rest = divmod(int(moment.as_unit("us").asm8.astype(np.int64)) - self.origin, self.step)
            return position, not rest
        day = np.datetime64(moment.date())
        midnight = not (moment.hour or moment.minute)
        if self.unit == "workday":  # a closed day belongs to no period: take the nearest one inside the span
            closed = not self.weekmask[moment.weekday()]
            count = int(np.busday_count(np.datetime64(0, "D"), day, weekmask=self.weekmask))
            return count - self.origin - (closed and last), midnight
        if self.unit == "day":
            position, rest = divmod(int(day.astype(np.int64)) - self.origin, self.step)
            return position, midnight and not rest
        month = (moment.year - 1970) * 12 + moment.month - 1
        position, rest = divmod(month - self.origin + (self.step - 1) * self.labelled_by_end, self.step)
        return position, (moment.day == 1 and not rest) or moment.date() == self.labels(position, position + 1)[
            0
        ].date()


def recognise(index: pd.Index) -> Timeline:
    """The timeline of a sorted index without repeats, which may have gaps."""
    if not isinstance(index, pd.DatetimeIndex):
        ticks = index.to_numpy(np.int64)
        return Timeline("row", int(ticks[0]), int(np.gcd.reduce(np.diff(ticks))))
    days = _days(index)
    numbers = days.astype(np.int64)
    gaps = np.diff(numbers)
    if gaps.min() == 0:
        ticks = _microseconds(index)
        return Timeline("clock", int(ticks[0]), _commonest(np.diff(ticks)), index.tz)
    months = days.astype("M8[M]")
    if gaps.min() >= 25 and np.gcd.reduce(gaps) % 7 and (months[1:] > months[:-1]).all():
        month_ends = (months + np.timedelta64(1, "M") - days).max() <= 4 * ONE_DAY  # or the last working days
        day_of_month = 31 if month_ends else int((days - months).astype(int).min()) + 1
        ticks = months.astype(np.int64)
        return Timeline("month", int(ticks[0]), int(np.gcd.reduce(np.diff(ticks))), index.tz, (), day_of_month)
    weekmask = tuple((np.bincount((numbers + 3) % 7, minlength=7) > 0).tolist())
    step = _commonest(gaps)
    if step < 7 and 1 < sum(weekmask) < 7 and numbers[-1] - numbers[0] >= 14:
        return Timeline(
            "workday", int(np.busday_count(np.datetime64(0, "D"), days[0], weekmask)), 1, index.tz, weekmask
        )
    if step % 7:  # only weeks are allowed to slip by a day or two, as they do round holidays
        step = int(np.gcd.reduce(gaps))
    phase = _commonest((numbers - numbers[0] + step // 2) % step) - step // 2
    return Timeline("day", int(numbers[0]) + phase, step, index.tz)


def show(label: object) -> str:
    """A period's label as people write it."""
    if isinstance(label, pd.Timestamp):
        form = "%Y-%m-%d %H:%M:%S" if label.second else "%Y-%m-%d %H:%M" if label.hour or label.minute else "%Y-%m-%d"
        return label.strftime(form)
    return str(label)


def _commonest(values: Indices) -> int:
    if values.min() == values.max():
        return int(values[0])
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _microseconds(index: pd.Index) -> Indices:
    return index.to_numpy("M8[us]").astype(np.int64)


def _days(index: pd.Index) -> np.ndarray:
    return (index.tz_localize(None) if index.tz else index).values.astype("M8[D]")


def _localize(times: pd.DatetimeIndex, zone: tzinfo | None) -> pd.DatetimeIndex:
    return times.tz_localize(zone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward") if zone else times


def _whole_number(when: Any, argument: str) -> int:
    try:
        if float(when).is_integer():
            return int(float(when))
    except TypeError, ValueError:
        pass
    raise InputError(
        f"The data's index holds whole numbers, so {argument} must be one of them, not {when!r}. "
        "If the dates are in a column, make it the index: data.set_index(COLUMN)."
    )


def _moment(when: Any, argument: str, last: bool) -> pd.Timestamp:
    if isinstance(when, Real):
        if not 1000 <= float(when) <= 9999:
            raise InputError(f"The data has dates, so {argument} must be a date such as '2026-03-01', not {when!r}.")
        when = f"{float(when):g}"
    if isinstance(when, str) and _DAY_OR_MONTH_FIRST.match(when):
        raise InputError(f"{argument}={when!r} could have the day or the month first. Write it as YYYY-MM-DD.")
    try:
        if isinstance(when, str) and "Q" in when.upper():
            when = pd.Period(when)
        elif last and (type(when) is date or (isinstance(when, str) and ":" not in when)):
            when = pd.Period(str(when))
        if isinstance(when, pd.Period):
            when = when.end_time if last else when.start_time
        if (moment := pd.Timestamp(when)) is not pd.NaT:
            return moment
    except TypeError, ValueError:
        pass
    raise InputError(f"{argument}={when!r} is not a date. Write it as YYYY-MM-DD.")
