"""Our parsers, on damaged copies of good input. The only error is a `LikelierError`.

FUZZ_ROUNDS=20000 searches for longer.
"""

import io
import json
import os
import random
from contextlib import suppress

import pytest

from likelier import Choice, Float, Int, LikelierError, Study, read_series
from likelier.bo.sheets.reading import import_sheet
from likelier.bo.sheets.writing import export_sheet
from likelier.bo.space_files import parse_space

pytestmark = pytest.mark.filterwarnings("ignore")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
SCRAPS = [
    *"\"',;\t\n\r.-+*/:=<>[]{}()&!%$# 09eé\0\ufeff",
    *["1e999", "1e-999", "9" * 25, "-0", "nan", "inf", "null", "true", "[]", "{}", "==", "<=", "0000-00-00", "9999"],
    *["2026-02-30", "2026-01-05", "31.12.2025", "Q5", "T25:00", "+01:00", "failed", "when", "step", "&a", "*a"],
]
SPACE = {"a": Float(0, 10), "b": Int(0, 10), "c": Choice(["x", 1, None]), "d": Float(1, 2, when={"c": "x"})}


def damaged(text):
    rng = random.Random(text)
    for _ in range(ROUNDS):
        copy = text
        for _ in range(rng.choice([1, 1, 2, 5])):
            start, other = rng.randrange(len(copy) + 1), rng.randrange(len(copy) + 1)
            old = copy[start : start + rng.choice([0, 1, 1, 3, 12])]
            new = rng.choice([rng.choice(SCRAPS), rng.choice(SCRAPS), "", copy[other : other + 8]])
            everywhere = old and rng.random() < 0.2
            copy = copy.replace(old, new) if everywhere else copy[:start] + new + copy[start + len(old) :]
        yield copy


def survives(parse, text):
    parse(text)
    for copy in damaged(text):
        try:
            with suppress(LikelierError):
                parse(copy)
        except Exception as error:
            raise AssertionError(repr(copy)) from error


@pytest.mark.parametrize("limit", ["2 * a + b <= 12.5", "0 <= a - b / 2 <= 5", "a + b == 10"])
def test_limits(limit):
    survives(lambda text: Study(SPACE, require=text, sampler="random").ask(), limit)


@pytest.mark.parametrize(
    ("ending", "text"),
    [
        ("json", json.dumps(Study(SPACE).space.to_json())),
        ("yaml", "a: {type: float, low: 1e-5, high: 1, log: true}\nb:\n  type: choice\n  values: [no, 2]\n"),
        (
            "toml",
            '[a]\ntype = "int"\nlow = 2\nhigh = 8\nstep = 2\n[b]\ntype = "choice"\nvalues = [1, 2]\nwhen = {a = 2}',
        ),
    ],
    ids=["json", "yaml", "toml"],
)
def test_space_files(ending, text):
    survives(lambda copy: Study(parse_space(copy.encode(), ending), sampler="random").ask(), text)


@pytest.mark.parametrize(
    "text",
    [
        "date,a,b\n2026-01-01,1.5,2\n2026-01-02,3,\n2026-01-03,5,6\n2026-01-04,7,8\n",
        'Report\n\nTag;Ort;Umsatz\n13.01.2026;n;"1.234,5 €"\n13.01.2026;s;2,5\n14.01.2026;n;3,5\n14.01.2026;s;4,5\n',
        "year,month,a\n2025,11,1%\n2025,12,2%\n2026,1,<1%\n",
        "name,2025 Q3,2025 Q4,2026 Q1,2026 Q2\na,1,2,3,4\nb,5,6,7,8\n",
        "time\ta\n2026-03-29T00:00+01:00\t1\n2026-03-29T01:00+01:00\t2\n2026-03-29T03:00+02:00\t3\n",
    ],
    ids=["wide", "long", "parts", "turned", "zoned"],
)
def test_series(text):
    survives(lambda copy: read_series(io.BytesIO(copy.encode())), text)


def test_result_sheets():
    def asked():
        study = Study(SPACE, sampler="random", seed=0)
        study.ask_batch(3)
        return study

    told = asked()
    told.tell(0, 1.5, stderr=0.1, constraints=[-1], notes={"batch": 3})
    told.fail(1, "burnt")
    survives(lambda copy: import_sheet(asked(), io.StringIO(copy)), export_sheet(told, "csv").decode("utf-8-sig"))
