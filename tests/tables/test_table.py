import gzip
import io
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from likelier.errors import InputError
from likelier.tables import limits
from likelier.tables.table import read_table

CLEAN = "number,dose,solvent,yield\n0,1.5,water,10.25\n1,2.5,éther,\n2,1250.5,water,12.5\n"


def read(content, **options):
    return read_table(io.BytesIO(content if isinstance(content, bytes) else content.encode()), **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


GERMAN = CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250")
ROWS = [["number", "dose", "solvent", "yield"], [0, 1.5, "water", 10.25], [1, 2.5, "éther"], [2, 1250.5, "water", 12.5]]
SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "Windows": ("Ausbeute, März;;;\n;;;\n" + GERMAN).replace("\n", "\r\n").encode("cp1252"),
    "separator hint": "sep=;\n" + GERMAN,
    "old Mac": CLEAN.replace("\n", "\r"),
    "marked UTF-8": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "no last newline": CLEAN.rstrip(),
    "titles": "Week 12\nExported,2026-03-30\n2026-03-30\n\n" + CLEAN,
    "comments": "# one, two, three, four, five\n" + CLEAN.replace("\n1,", "\n# again\n1,"),
    "total and notes": CLEAN + "Total,1254.5,,22.75\n\nSource: the lab\n",
    "total on top": CLEAN.replace("\n0,", "\nTotal,1254.5,all,22.75\n0,"),
    "empty rows and columns": "".join(f",{line},,\n,,,\n" for line in CLEAN.splitlines()),
    "header again": CLEAN.replace("\n2,", "\nnumber,dose,solvent,yield\n2,"),
    "short row": CLEAN.replace("éther,", "éther"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped(table=CLEAN),
    "workbook": workbook(Cover=[["Read me"]], Data=[["Results"], [], *ROWS]),
    "Parquet": pd.read_csv(io.StringIO(CLEAN)).to_parquet(),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(way):
    table = read(SAVED[way])
    assert table.names == ["number", "dose", "solvent", "yield"]
    assert [cells["solvent"] for _, cells in table.rows()] == ["water", "éther", "water"]
    np.testing.assert_array_equal(table.numbers("dose"), [1.5, 2.5, 1250.5])
    np.testing.assert_array_equal(table.numbers(" Yield "), [10.25, np.nan, 12.5])


def test_lines_are_those_that_an_editor_shows():
    table = read('Title\n\nx1,note\n1,"two\nlines"\n\n2,\n')
    assert list(table.rows()) == [(4, {"x1": "1", "note": "two\nlines"}), (7, {"x1": "2", "note": ""})]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("a,b\n", ["a", "b"], 0),
        ("a,b\n0,\n", ["a", "b"], 1),
        ("number,dose 1,value\n0,1,\n1,2,\n", ["number", "dose 1", "value"], 2),
        ("Stores\ndate,101,102\n2026-01-01,1,2\n", ["date", "101", "102"], 1),
        ("Report,Sales\nday,sales\n1,2\n2,3\n3,4\n", ["day", "sales"], 3),
        ("colour,size\nred,big\n", ["colour", "size"], 1),
        ("flow\n1\n2\n", ["flow"], 2),
        (",a\n0,5\n1,6\n", ["column 1", "a"], 2),
        ("name,a\nsummer,1\ntotal eclipse,2\n#1,3\n", ["name", "a"], 3),
    ],
)
def test_the_header_is_found_in_small_and_odd_tables(content, names, rows):
    table = read(content)
    assert (table.names, len(table)) == (names, rows)


def column_of(cells, **options):
    return read("n;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))).numbers("x", **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["$1,707.07", "-$3.50", "($4.00)", "$ (5.00)", "$ -"], [1707.07, -3.5, -4, -5, 0]),
        (["1.707,07 €", "−2,5 €", "3,5- €"], [1707.07, -2.5, -3.5]),
        (["1 707,5", "2\xa0000", "3\u202f000"], [1707.5, 2000, 3000]),
        (["CHF 1'707.50", "CHF 2’000"], [1707.5, 2000]),
        (["₹12,34,567", "₹1,000"], [1234567, 1000]),
        (["12.3%", "0", "-1 %"], [0.123, 0, -0.01]),
        (["<1", "4"], [0.5, 4]),
        (["1,5E-05", ",5", "+2"], [1.5e-5, 0.5, 2]),
        (["1", ".", "-", "N/A", "#N/A", "null", "", "—"], [1] + [np.nan] * 7),
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["987", "1.020", "1.234", "1.101", "1.007", "1.311"], [987, 1020, 1234, 1101, 1007, 1311]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected):
    np.testing.assert_array_equal(column_of(cells), expected)


def test_a_mark_with_two_readings_is_settled_by_the_option_or_by_the_other_columns():
    with pytest.raises(InputError, match=r"'1,234' on line 2.*--decimal"):
        column_of(["1,234", "2,345"])
    assert column_of(["1,234"], decimal=".") == [1234]
    assert column_of(["1,234"], decimal=",") == [1.234]
    assert column_of(["1.234"], decimal=",") == [1234]
    assert read("a;b\n1.234;0,5\n").numbers("a") == [1234]
    assert read("a,b\n1.234,5\n").numbers("a") == [1.234]


def test_a_number_in_a_workbook_has_one_reading_even_beside_text():
    table = read(workbook(Data=[["day", "x"], [datetime(2026, 1, 1), 1.234], [datetime(2026, 1, 2, 6), "2,5"]]))
    assert table.numbers("x").tolist() == [1.234, 2.5]
    assert table.column("day").text.to_pylist() == ["2026-01-01", "2026-01-02 06:00:00"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "see note"], "'x' has 'see note' on line 3"),
        (["1.5", "2.5", "3,5"], "'3,5' on line 4"),
        (["$1", "€2"], "one unit"),
        (["12%", "13"], "one unit"),
        (["1.2.3"], "not a number"),
        (["(5"], "not a number"),
    ],
)
def test_a_bad_cell_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        column_of(cells)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (" \n,,\n", "empty"),
        ("1,2\n3,4\n", "names the columns"),
        ("a,a\n1,2\n", "Two columns are named 'a'"),
        ("a,b\n1,2\n2,1,707\n", "Line 3 has more cells"),
        ('a,b\n1,"open\n2,x\n', "line 2 is never closed"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\r", "not a CSV"),
        (b"\xd0\xcf\x11\xe0", "Save it as"),
        (b"PAR1 cut short PAR1", "Parquet"),
        (gzip.compress(CLEAN.encode())[:-12], "Cannot read"),
        (zipped(a="1", b="2"), "holds 2 files"),
        (zipped(**{"[Content_Types].xml": "<"}), "Cannot read the workbook"),
        (workbook(North=ROWS, South=ROWS), "'North', 'South'.*--sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_says_why(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_sheet_is_chosen_by_name_or_position():
    book = workbook(North=ROWS, South=ROWS[:2])
    assert len(read(book, sheet="south")) == len(read(book, sheet=1)) == 1
    with pytest.raises(InputError, match="Did you mean 'South'"):
        read(book, sheet="Suoth")


def test_only_files_are_read(tmp_path):
    with pytest.raises(InputError, match="not URLs"):
        read_table((tmp_path / "table.csv").as_uri())
    with pytest.raises(InputError, match=r"absent\.csv"):
        read_table(tmp_path / "absent.csv")
    assert len(read_table(io.StringIO(CLEAN))) == 3


@pytest.mark.parametrize(
    "content",
    [
        b"a\n" * 60_000,
        gzip.compress(b"a\n" * 60_000),
        zipped(table="a\n" * 60_000),
        gzip.compress(workbook(Data=[["a" * 30_000 + str(n)] for n in range(5)])),
        pd.DataFrame({"a": ["x" * 1000] * 1000}).to_parquet(),
    ],
    ids=["plain", "gzip", "zip", "workbook", "Parquet"],
)
def test_a_compressed_file_counts_as_unpacked(content):
    with pytest.raises(InputError, match=r"limit of 0\.1 MB"):
        read(content, max_bytes=100_000)


def test_too_many_rows_or_columns_are_refused():
    with pytest.raises(InputError, match="20,000 columns"):
        read("a," * (limits.MAX_COLUMNS + 1))
    with pytest.raises(InputError, match="10,000,000 rows"):
        read("1\n" * (limits.MAX_ROWS + 2))
    with pytest.raises(InputError, match="50,000,000 cells"):
        read("a," * 10_000 + "\n" + "1,2\n" * 10_000)
