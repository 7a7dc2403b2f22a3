import numpy as np
import pandas as pd
import pytest

from likelier.bsts.series import resolve, tidy
from likelier.errors import InputError


def table(index):
    return tidy(pd.DataFrame({"y": np.arange(len(index), dtype=float)}, index))


@pytest.mark.parametrize(
    ("frequency", "zone", "name", "first_season"),
    [
        ("D", None, "day", 7),
        ("D", "America/Sao_Paulo", "day", 7),
        ("B", None, "day", 5),
        (pd.offsets.CustomBusinessDay(weekmask="Sun Mon Tue Wed Thu Fri"), None, "day", 6),
        ("W-MON", None, "week", 52.178571),
        ("2W-SUN", None, "period", 26.089286),
        ("4W-SUN", None, "period", 13.044643),
        ("MS", None, "month", 12),
        ("ME", None, "month", 12),
        ("QE", None, "quarter", 4),
        ("YS", None, "year", None),
        ("h", "Europe/London", "hour", 24),
        ("15min", None, "period", 96),
    ],
)
def test_a_frequency_is_recognised_across_gaps_and_goes_on(frequency, zone, name, first_season):
    index = pd.date_range("2024-03-30", periods=70, freq=frequency, tz=zone)
    tidied = table(index[:60].delete([4, 5, 31]))
    assert tidied.timeline.name == name
    assert next(iter(tidied.timeline.seasons.values()), None) == first_season
    assert list(tidied.labels(0, 70)) == list(index)
    assert np.flatnonzero(np.isnan(tidied.column("y"))).tolist() == [4, 5, 31]


def test_seasons_keep_to_the_wall_clock_across_a_clock_change():
    index = pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/Berlin")
    assert len(set((table(index).timeline.clock(0, 100) - index.hour) % 24)) == 1


def test_the_hour_that_comes_twice_without_a_zone_is_averaged_and_said():
    tidied = table(pd.date_range("2024-10-25", periods=100, freq="h", tz="Europe/Berlin").tz_localize(None))
    assert len(tidied.index) == 99
    assert "clocks go back" in tidied.notes[0]


def test_weeks_may_slip_by_a_day_round_holidays():
    slips = pd.to_timedelta([int(week % 12 == 0) for week in range(30)], "D")
    tidied = table(pd.date_range("2024-01-05", periods=30, freq="7D") - slips)
    assert (tidied.timeline.name, len(tidied.index)) == ("week", 30)
    assert tidied.labels(30, 31)[0].day_name() == "Friday"


@pytest.mark.parametrize(
    ("frequency", "when", "label", "exact"),
    [
        ("ME", "2020-03-01", "2020-03-31", True),
        ("ME", "2020-03-31", "2020-03-31", True),
        ("MS", "2020-03-15", "2020-03-01", False),
        ("QE", "2020-04-01", "2020-06-30", True),
        ("QS", "2020Q3", "2020-07-01", True),
        ("YS", 2025, "2025-01-01", True),
        ("B", "2020-01-11", "2020-01-13", True),
        ("D", "2020-01-05 14:00", "2020-01-05", False),
    ],
)
def test_a_date_selects_the_period_that_holds_it(frequency, when, label, exact):
    tidied = table(pd.date_range("2020-01-01", periods=30, freq=frequency))
    assert tidied.locate(when, "start") == (tidied.index.get_loc(label), exact)


def test_an_end_written_as_a_day_takes_in_all_its_hours():
    assert table(pd.date_range("2020-01-01", periods=100, freq="h")).locate("2020-01-02", "end", last=True)[0] == 47


def test_periods_texts_and_a_column_of_dates_serve_as_the_index():
    dates = pd.date_range("2020-01-01", periods=12, freq="MS")
    for index in (dates.to_period(), dates.strftime("%Y-%m-%d"), dates.date):
        assert list(table(index).index) == list(dates)
    assert list(tidy(pd.DataFrame({"when": dates, "y": 1.0})).index) == list(dates)


def test_an_integer_index_keeps_its_step():
    assert table([1990, 1995, 2005]).labels(0, 5).tolist() == [1990, 1995, 2000, 2005, 2010]


def test_a_mistyped_year_is_named_and_not_filled_with_centuries_of_gaps():
    with pytest.raises(InputError, match="followed by 2204-01-01"):
        table(pd.date_range("2024-01-01", periods=30).append(pd.DatetimeIndex(["2204-01-01"])))


def test_a_name_matches_exactly_or_else_the_one_column_ignoring_case():
    assert resolve("north", ["North", "north"]) == "north"
    assert resolve("NORTH", ["North", "south"]) == "North"
    with pytest.raises(InputError, match="any of the columns 'North', 'north'"):
        resolve("NORTH", ["North", "north"])
