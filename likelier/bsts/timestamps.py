"""From a table's column to a time index. Whatever is open to two readings is decided once for the whole column."""

import re
from contextlib import suppress
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from likelier.bsts.date_text import ORDERS, lacks_year, read_date
from likelier.tables.column import Column, Mask, as_mask, matches

type Days = NDArray[np.datetime64]

WHOLE = r"-?\d{1,18}(?:\.0+)?"
_STAMP = (
    r"^(?P<day>.+?)(?:(?:T|,? +(?:at )?)(?P<clock>\d\d?(?::\d\d){1,2}(?:[.,]\d+)?(?: ?[AaPp]\.?[Mm]\.?)?|\d\d? ?[AP]M)"
    r" ?(?P<zone>Z|(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|[A-Z]{3,4})?(?: ?[(\[].*[)\]]| [A-Z]{3,4})?)?$"
)
_EXCEL_EPOCH = np.datetime64("1899-12-30", "us")


def find_dates(column: Column) -> Mask:
    """Where a cell could be a date, under any order of day and month. A bare number does not count."""
    if not column.is_text:
        return column.filled & _is_temporal(column)
    if _iso(column.cells) is not None:
        return column.filled
    days = _part(_split(column.cells), "day")
    dated = np.logical_or.reduce([~np.isnat(_days(days, order)) for order in ORDERS])
    return np.asarray(dated & ~column.matches(r"\W*\d*(?:[.,]\d*)?\W*|\W*\d{1,3}(?:[., ]\d{3})+(?:[.,]\d+)?\W*"))


def read_times(column: Column, day_first: bool | None) -> pd.Index:
    """Dates, or whole numbers where the column only counts periods. Every cell must hold one."""
    if _is_temporal(column):
        cells = column.cells if pa.types.is_timestamp(column.cells.type) else column.cells.cast(pa.timestamp("us"))
        return pd.DatetimeIndex(cells.to_pandas()).as_unit("us")
    text = column.text
    if (stamps := _iso(text)) is not None:
        return pd.DatetimeIndex(stamps)
    if matches(text, WHOLE).mean() > 0.5 or matches(text, r"\d{5}(?:\.\d+)?").all():
        return _from_numbers(column)

    parts = _split(text)
    stamps = _decide_order(column, _part(parts, "day"), day_first) + _clocks(column, _part(parts, "clock"))
    return _place_in_zone(pd.DatetimeIndex(stamps), _part(parts, "zone"))


def _is_temporal(column: Column) -> bool:
    return bool(pa.types.is_timestamp(column.cells.type) or pa.types.is_date(column.cells.type))


def _iso(text: pa.Array) -> Days | None:
    with suppress(pa.ArrowInvalid):
        text[:100].cast(pa.timestamp("us"))  # Arrow is slow to fail on a long column
        return np.asarray(text.cast(pa.timestamp("us")))
    return None


def _split(text: pa.Array) -> pa.StructArray:
    return pc.extract_regex(pc.replace_substring_regex(text, r"[\s\p{Zs}]+", " "), _STAMP)


def _part(parts: pa.StructArray, name: str) -> pa.DictionaryArray:
    """One part of every stamp. Its distinct spellings are few, so each can be read in Python."""
    return pc.struct_field(parts, name).fill_null("").dictionary_encode()


def _days(days: pa.DictionaryArray, order: str) -> Days:
    distinct = [read_date(text[:80], order) for text in days.dictionary.to_pylist()]
    return np.array(distinct, "datetime64[D]")[days.indices.to_numpy()]


def _decide_order(column: Column, days: pa.DictionaryArray, day_first: bool | None) -> Days:
    orders = {None: ORDERS, True: ("dmy",), False: ("mdy", "ymd")}[day_first]
    if not matches(days.dictionary, r"\D*\d\d?\W+\d\d?\W+\d+.*").any():
        orders = orders[:1]
    readings = [_days(days, order) for order in orders]
    fitting = [reading for reading in readings if not np.isnat(reading).any()]
    if not fitting:
        nowhere = np.isnat(readings).all(axis=0)
        if nowhere.any():
            raise column.fault(nowhere.argmax(), "which is not a date. Correct it, or remove the row.")
        fewest = min(readings, key=lambda reading: np.isnat(reading).sum())
        raise column.fault(np.isnat(fewest).argmax(), "whose day and month are not in the order of the other rows.")

    best, *others = sorted(fitting, key=_density, reverse=True)
    for other in others:
        # The wrong order scatters a regular series into clumps, so it seldom fits as well as the right one.
        if 3 * _density(other) > _density(best) and (differ := other != best).any():
            row = differ.argmax()
            raise column.fault(
                row,
                f"which could be {best[row]} or {other[row]}. "
                "Say which comes first with day_first=True or False (--day-first or --month-first).",
            )
    spellings = days.dictionary.to_pylist()
    months = best[np.unique(days.indices, return_index=True)[1]].astype("datetime64[M]").astype(int) % 12
    if len(spellings) > 1 and lacks_year(spellings[0]) and (np.diff(months) == 0).mean() > 0.5:
        raise column.fault(0, "which seems to lack its year. Export the dates with their year.")
    return best


def _density(days: Days) -> float:
    """The share of the periods between the first day and the last that are present."""
    days = np.unique(days)
    months = days.astype("datetime64[M]")
    steps = np.diff(months if len(np.unique(months)) == len(days) else days).astype(int)
    return float(len(steps) * steps.min() / steps.sum()) if len(steps) else 1.0


def _clocks(column: Column, clocks: pa.DictionaryArray) -> NDArray[np.timedelta64]:
    def seconds(text: str) -> float:
        hour, minute, second, *_ = *map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", "."))), 0, 0, 0
        if half := re.search("[ap]", text.lower()):
            hour = hour % 12 + 12 * (half[0] == "p")
        return 3600 * hour + 60 * minute + second if hour <= 24 and minute < 60 and second < 61 else np.nan

    times = np.array([seconds(text) for text in clocks.dictionary.to_pylist()])[clocks.indices.to_numpy()]
    if np.isnan(times).any():
        raise column.fault(np.isnan(times).argmax(), "which is not a time of day. Correct it, or remove the row.")
    return np.rint(times * 1e6).astype("timedelta64[us]")


def _place_in_zone(local: pd.DatetimeIndex, zones: pa.DictionaryArray) -> pd.DatetimeIndex:
    """Keep the clock that the file shows. Only hours across a clock change need a zone, to stay evenly spaced."""

    def minutes(zone: str) -> int:
        offset = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
        return int(f"{offset[1]}1") * (60 * int(offset[2]) + int(offset[3] or 0)) if offset else 0

    offsets = np.array([minutes(zone) for zone in zones.dictionary.to_pylist()])[zones.indices.to_numpy()]
    if offsets.min() == offsets.max() or (local - local.normalize()).nunique() == 1:
        return local
    instants = (local - offsets.astype("timedelta64[m]")).tz_localize("UTC")
    changes = np.flatnonzero(np.diff(offsets))[:50]
    for name in sorted(available_timezones()):  # offsets do not name their zone; any that gives the same clock will do
        zone = ZoneInfo(name)
        if all(instants[row].astimezone(zone).replace(tzinfo=None) == local[row] for row in (*changes, *changes + 1)):
            return instants.tz_convert(zone)
    return instants


def _from_numbers(column: Column) -> pd.Index:
    """Years, packed dates such as 20260105, a spreadsheet's day numbers, Unix times, or else a count of periods."""
    if not (valid := column.matches(rf"{WHOLE}|\d{{5}}\.\d+")).all():
        raise column.fault(valid.argmin(), "which is not a date or a whole number. Correct it, or remove the row.")
    values = np.asarray(column.cells.cast(pa.float64(), safe=False))
    low, high, name = values.min(), values.max(), column.name.casefold()
    if 10_000 <= low <= high < 80_000 and (re.search("dat|day|tag|week|month", name) or (values % 1).any()):
        return pd.DatetimeIndex(_EXCEL_EPOCH + np.rint(values * 86_400).astype("timedelta64[s]"))

    whole = values.astype(np.int64)
    if 1500 <= low <= high <= 2200 and (low >= 1800 or re.search("year|jahr|ann|año|dat", name)):
        return pd.DatetimeIndex((whole - 1970).astype("datetime64[Y]").astype("datetime64[us]"))
    digits = pa.array(whole).cast(pa.string())
    if 1800_01 <= low <= high <= 2200_53 and ("week" in name or (whole % 100 > 12).any()):
        digits = pc.utf8_replace_slice(digits, 4, 4, "W")
    elif as_mask(pc.match_substring_regex(digits, r"^(19|20)\d{8}(\d\d){0,2}$")).all():
        digits = pc.replace_substring_regex(pc.utf8_rpad(digits, 14, "0"), r"(.{8})(..)(..)(..)", r"\1 \2:\3:\4")
    elif not (1800_01 <= low <= high <= 2200_12 or 1800_01_01 <= np.median(values) <= 2200_12_31):
        for unit, scale in ("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9):
            if 1e8 * scale <= low <= high < 5e9 * scale:
                return pd.DatetimeIndex(whole.astype(f"datetime64[{unit}]")).as_unit("us")
        return pd.Index(whole)
    parts = _split(digits)
    return pd.DatetimeIndex(_decide_order(column, _part(parts, "day"), None) + _clocks(column, _part(parts, "clock")))
