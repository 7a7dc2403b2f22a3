"""Holidays as columns of the regression: a country's own, and days that recur by a rule."""

import re
from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import pandas as pd
from dateutil.easter import easter

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.components import WEEKDAYS, Holidays
from likelier.bsts.timeline import ONE_DAY, Timeline
from likelier.errors import InputError

ANY = "any holiday"  # a shared effect, which also serves for a holiday that has not been seen yet
YEAR_END = ("12-24", "12-25", "12-26", "12-31", "01-01")
STRIKING = 3.0  # robust standard deviations


class HolidayColumns:
    """For each holiday, how many of its days a period holds."""

    def __init__(self, holidays: Holidays, timeline: Timeline, periods: int) -> None:
        if timeline.unit == "row":
            raise InputError("Holidays need dates, and the data's index holds whole numbers.")
        self.holidays, self.timeline = holidays, timeline
        first, last = timeline.starts(0, periods).year[[0, -1]]
        self.names = sorted(self._dates(range(first, last + 2)))

    def columns(self, first: int, stop: int) -> Matrix:
        edges = self.timeline.starts(first, stop + 1).values.astype("M8[D]")
        begins, ends = edges[:-1], edges[1:]
        if self.timeline.unit in ("clock", "workday"):
            ends = begins + ONE_DAY
        dates = self._dates(range(edges[0].item().year - 1, edges[-1].item().year + 2))
        days = (np.array(sorted(dates[name]), "M8[D]") for name in self.names)
        return np.array([each.searchsorted(ends) - each.searchsorted(begins) for each in days], float)

    def _dates(self, years: range) -> dict[str, set[date]]:
        holidays = self.holidays
        named = [(rule, day) for rule in holidays.days for year in years if (day := _on(rule, year))]
        if holidays.country:
            from holidays import country_holidays

            try:
                public = country_holidays(holidays.country.upper(), holidays.subdivision, years)
            except NotImplementedError as error:
                raise InputError(f"{error}. Holidays takes an ISO code, such as 'US', 'GB' or 'DE'.") from None
            named += [(name, day) for day in public for name in (ANY, *public.get_list(day))]
        dates = defaultdict(set)
        for offset in range(-holidays.before, holidays.after + 1):
            for name, day in named:
                dates[f"{name} {offset:+}" if offset else name].add(day + timedelta(offset))
        return dates


def recurring_days(days: pd.DatetimeIndex, errors: Vector) -> tuple[str, ...]:
    """The rules on whose days these one-step errors are striking, and the same way, nearly every year."""
    scores = errors / (1.4826 * np.nanmedian(np.abs(errors)) + 1e-12)
    by_day = dict(zip(days.date, scores, strict=True))
    years = range(days[0].year, days[-1].year + 1)
    found: dict[str, list[date]] = {}
    for rule in dict.fromkeys(rule for day in days[np.abs(scores) > STRIKING].date for rule in _rules_for(day)):
        seen = [day for year in years if (day := _on(rule, year)) and not np.isnan(by_day.get(day, np.nan))]
        size = np.array([by_day[day] for day in seen])
        striking = np.count_nonzero(size * np.sign(size.sum()) > STRIKING)
        if striking >= (1 if rule in YEAR_END else 2) and striking > 0.6 * len(seen):
            found[rule] = seen
    rules: list[str] = []
    covered: set[date] = set()
    for rule in sorted(found, key=lambda rule: -len(found[rule])):
        if not covered.issuperset(found[rule]):  # the last Thursday is mostly the fourth as well
            rules.append(rule)
            covered.update(found[rule])
    return tuple(sorted(rules))


def _rules_for(day: date) -> list[str]:
    weekday = f"{day:%m}-{WEEKDAYS[day.weekday()]}"
    rules = [f"{day:%m-%d}", f"{weekday}-{(day.day + 6) // 7}"]
    if (day + timedelta(7)).month != day.month:
        rules.append(f"{weekday}-last")
    if -48 <= (offset := (day - easter(day.year)).days) <= 60:
        rules.append(f"easter{offset:+}")
    if day.weekday() == 4 and (day - timedelta(1)).month == 11 and 22 < day.day < 30:
        rules.insert(0, "11-Thu-4+1")  # Black Friday is not always the fourth Friday
    return rules


def _on(rule: str, year: int) -> date | None:
    """The day that a rule names in this year, if there is one."""
    if rule.startswith("easter"):
        return easter(year) + timedelta(int(rule[6:] or 0))
    month, *rest = re.split(r"[-+]", rule)
    first = date(year, int(month), 1)
    if len(rest) == 1:
        days, which = [first + timedelta(int(rest[0]) - 1)], 0
    else:
        days = [first + timedelta((WEEKDAYS.index(rest[0]) - first.weekday()) % 7 + 7 * week) for week in range(5)]
        which = -1 if rest[1] == "last" else int(rest[1]) - 1
    days = [day for day in days if day.month == first.month]
    return days[which] + timedelta(int(rest[2]) if len(rest) > 2 else 0) if which < len(days) else None
