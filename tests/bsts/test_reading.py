import io

import numpy as np
import pandas as pd
import pytest

from likelier import read_series
from likelier.errors import InputError

DAYS = pd.date_range("2026-01-05", periods=40, unit="us")
VALUES = (1000 + 900 * np.random.default_rng(0).random((40, 2))).round(2)
SALES = pd.DataFrame(VALUES, DAYS, ["north", "south"])
CLEAN = SALES.to_csv(index_label="date")
LONG = SALES.rename_axis("date").reset_index().melt("date", var_name="region", value_name="sales")


def read(content, **options):
    return read_series(io.BytesIO(content if isinstance(content, bytes) else content.encode()), **options)


def same(frame, expected):
    pd.testing.assert_frame_equal(frame, expected, check_names=False, check_freq=False, check_exact=True)


def saved(form="%Y-%m-%d", number="{}".format, **options):
    return SALES.map(number).to_csv(index_label="Day", date_format=form, **options)


def workbook(frame, **options):
    frame.to_excel(file := io.BytesIO(), **options)
    return file.getvalue()


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


WAYS = {
    "clean": CLEAN,
    "newest first": SALES[::-1].to_csv().encode("utf-8-sig"),
    "web analytics": "# ---\n# Start date: 20260105\n# ---\n\n" + saved("%Y%m%d") + "Grand total,9,9\n",
    "ads report": ("Report\nAll time\n" + saved("%b %d, %Y", "{:,.2f}".format, sep="\t") + "Total: all\t9\t9").encode(
        "utf-16"
    ),
    "German": ("Umsätze;;\n;;\n" + saved("%d.%m.%Y", german, sep=";")).encode("cp1252"),
    "US currency": saved("%m/%d/%Y", "${:,.2f}".format),
    "day first": saved("%d/%m/%Y"),
    "short years": saved("%d/%m/%y"),
    "words": saved("%A, %d %B %Y"),
    "midnight in a zone": saved("%Y-%m-%dT00:00:00+01:00"),
    "midnight in America": saved("%m/%d/%Y 12:00:00 AM"),
    "Unix time": SALES.set_axis(DAYS.as_unit("s").asi8).to_csv(index_label="timestamp"),
    "day numbers": SALES.set_axis(46027 + np.arange(40)).to_csv(index_label="date"),
    "row numbers": SALES.reset_index(names="date").to_csv(),
    "named row numbers": SALES.reset_index(names="date").to_csv(index_label="No."),
    "date last": SALES.assign(date=DAYS).to_csv(index=False),
    "other columns": SALES.assign(weekday=DAYS.day_name(), month=DAYS.month, currency="EUR").to_csv(),
    "year, month and day": SALES.assign(Year=DAYS.year, Month=DAYS.month, Day=DAYS.day).to_csv(index=False),
    "notes below": CLEAN + "\nExported on 2026-03-30,by Sales\nRows,40\n",
    "unlabelled total": CLEAN + ",9,9\n",
    "units under the header": CLEAN.replace("south\n", "south\n,EUR,EUR\n"),
    "identical repeats": CLEAN + CLEAN.splitlines()[5],
    "long": LONG.to_csv(index=False),
    "long, typed unevenly": LONG.to_csv(index=False).replace("north", "North.", 1),
    "long, shuffled": LONG.sample(frac=1, random_state=0)[["region", "sales", "date"]].to_csv(),
    "dates across the top": "Sales\n" + SALES.T.to_csv(index_label="region"),
    "workbook": workbook(SALES, startrow=2, startcol=1),
    "Parquet": SALES.to_parquet(),
    "long Parquet": LONG.astype({"region": "category"}).to_parquet(),
}


@pytest.mark.parametrize("way", WAYS)
def test_series_read_the_same_however_they_were_saved(way):
    same(read(WAYS[way]), SALES)


def index_of(labels, name="when", **options):
    return read(f"{name};x\n" + "".join(f"{label};{row}.5\n" for row, label in enumerate(labels)), **options).index


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["2026-02", "2026-03"], ["2026-02-01", "2026-03-01"]),
        (["Feb 2026", "März 2026"], ["2026-02-01", "2026-03-01"]),
        (["Dec-99", "Jan-00"], ["1999-12-01", "2000-01-01"]),
        (["12/2025", "01/2026"], ["2025-12-01", "2026-01-01"]),
        (["202512", "202601"], ["2025-12-01", "2026-01-01"]),
        (["2025M12", "2026M01"], ["2025-12-01", "2026-01-01"]),
        (["2025-Q4", "Q1 2026"], ["2025-10-01", "2026-01-01"]),
        (["2025", "2026"], ["2025-01-01", "2026-01-01"]),
        (["2026-W02", "2026-W03"], ["2026-01-05", "2026-01-12"]),
        (["Jan 5, 2026 - Jan 11, 2026", "Jan 12, 2026 - Jan 18, 2026"], ["2026-01-05", "2026-01-12"]),
        (["5-Jan-26", "6 janv. 2026"], ["2026-01-05", "2026-01-06"]),
        (["2026年1月5日", "2026/1/6"], ["2026-01-05", "2026-01-06"]),
        (["1/13/2026 11:30 AM", "1/13/2026 12:30 PM"], ["2026-01-13 11:30", "2026-01-13 12:30"]),
        (["2026010523", "2026010600"], ["2026-01-05 23:00", "2026-01-06 00:00"]),
        (["2026-03-29T00:00+01:00", "2026-03-30T00:00+02:00"], ["2026-03-29", "2026-03-30"]),
    ],
)
def test_periods_are_read_as_people_write_them(labels, expected):
    assert index_of(labels).tolist() == [pd.Timestamp(each) for each in expected]


def test_periods_that_are_only_counted_give_an_integer_index():
    assert index_of([1, 2, 3]).tolist() == [1, 2, 3]


def test_hours_across_a_clock_change_stay_evenly_spaced_and_on_the_local_clock():
    hours = pd.date_range("2026-10-24", periods=72, freq="h", tz="Europe/Berlin")
    index = index_of([hour.isoformat() for hour in hours])
    assert (index == hours).all()
    assert (index.hour == hours.hour).all()


def test_a_date_and_an_hour_in_two_columns_are_one_time():
    frame = read("date,hour,x\n2026-01-05,22,1\n2026-01-05,23,2\n2026-01-06,0,3\n")
    assert frame.index.tolist() == pd.date_range("2026-01-05 22:00", periods=3, freq="h").tolist()
    assert frame.columns.tolist() == ["x"]


def test_day_or_month_first_is_asked_only_where_both_fit():
    labels = [f"{number:02}/01/2026" for number in range(1, 11)]
    with pytest.raises(InputError, match=r"'02/01/2026' on line 3.*day_first"):
        index_of(labels)
    assert index_of(labels, day_first=True)[-1] == pd.Timestamp("2026-01-10")
    assert index_of(labels, day_first=False)[-1] == pd.Timestamp("2026-10-01")
    months = pd.date_range("2020-01-01", periods=30, freq="MS")
    for form in "%d/%m/%Y", "%m/%d/%Y":
        assert (index_of(months.strftime(form)) == months).all()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "2026-01-25,1,2\n", "2026-01-25"),
        (LONG.to_csv(index=False) + "2026-01-25,north,2\n", "2026-01-25.*'north'.*lines 22 and 82"),
        (CLEAN.replace(str(VALUES[3, 1]), "see note"), "'south' has 'see note' on line 5"),
        (CLEAN.replace(str(VALUES[3, 1]), "inf"), "line 5, which is infinite"),
        (CLEAN.replace("2026-01-20", "2026-01-32"), "'2026-01-32' on line 17"),
        (CLEAN.replace("2026-02-13", "2026-02-31"), "'2026-02-31' on line 41"),
        (CLEAN.replace("2026-01-20", ""), "Line 17 has values"),
        (saved("%d/%m/%Y").replace("20/01/", "01/20/"), "line 17, whose day and month"),
        (saved("%d-%b"), "lack its year"),
        ("a,b\n1.5,2.5\n3.5,1.5\n", "--time"),
        ("date,b\n", "no rows"),
        ("date,b\n2026-01-01,x\n", "no column of numbers"),
    ],
    ids=lambda text: text[:30],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_long_form_may_have_numbered_series_several_labels_and_several_measures():
    stores = LONG.assign(region=LONG.region.map({"north": 101, "south": 102}))
    same(read(stores.to_csv(index=False)), SALES.set_axis(["101", "102"], axis=1))
    both = pd.concat([LONG.assign(channel="web"), LONG.assign(channel="shop")]).to_csv(index=False)
    assert read(both).columns.tolist() == ["north / shop", "north / web", "south / shop", "south / web"]
    frame = read(LONG.assign(cost=1.5).to_csv(index=False), by="Region", time="DATE")
    assert frame.columns.tolist() == ["north cost", "north sales", "south cost", "south sales"]


def test_rows_left_out_of_small_counts_are_zeros_and_of_large_ones_are_missing():
    counts = pd.DataFrame(np.random.default_rng(1).poisson(1.2, (40, 2)), DAYS, ["north", "south"], dtype=float)
    counts.iloc[[0, -1]] = 1.0
    rows = counts.stack()
    frame = read(rows[rows > 0].to_csv(index_label=["date", "region"], header=["orders"]))
    same(frame, counts)
    assert "count as zero" in frame.attrs["notes"][0]

    frame = read(LONG.drop(7).to_csv(index=False))
    assert frame.isna().sum().tolist() == [1, 0]
    assert "1 day of north. They count as missing" in frame.attrs["notes"][0]
