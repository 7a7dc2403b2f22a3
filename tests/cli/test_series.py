import json

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from likelier import causal_impact
from likelier.cli.series import COMMANDS
from likelier.errors import InputError

DAYS = pd.date_range("2024-01-01", periods=40, name="date")
SALES = pd.DataFrame(np.random.default_rng(0).normal(100, 2, (40, 2)).round(2), DAYS, ["north", "=south"])
IMPACT = "impact sales.csv --response North --start 2024-02-01 --draws 100"

app = typer.Typer()
for command in COMMANDS:
    app.command()(command)


def run(line):
    return CliRunner().invoke(app, line, catch_exceptions=False).stdout


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LIKELIER_STORE", raising=False)
    SALES.to_csv("sales.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    return tmp_path


def test_impact_prints_what_the_library_gives_and_writes_its_files(folder):
    printed = json.loads(run(f"{IMPACT} --json --chart out/chart.png --table table.csv"))
    impact = causal_impact(SALES, "north", "2024-02-01", draws=100)
    assert printed == impact.to_dict()
    assert (folder / "out/chart.png").read_bytes().startswith(b"\x89PNG")
    np.testing.assert_allclose(pd.read_csv("table.csv", index_col="time"), impact.series)


def test_a_saved_analysis_is_shown_again_and_rerun_with_new_rows():
    first = run(f"{IMPACT} --save launch")
    SALES[:3].set_axis(DAYS[:3] + pd.Timedelta(days=40)).to_csv("more.csv")
    assert json.loads(run("report launch --rows more.csv --json"))["end"] == "2024-02-12"
    assert "2024-02-12" in run("report launch")
    assert run("report launch --version 1") == first


def test_a_command_that_fails_saves_nothing(folder):
    with pytest.raises(InputError, match=r"End its name in \.png"):
        run(f"{IMPACT} --chart chart.gif --save launch")
    assert not (folder / "likelier.db").exists()


def test_forecast_and_backtest_print_json():
    options = "sales.csv --response north --horizon 3 --draws 100 --json"
    assert json.loads(run(f"forecast {options}"))["series"][-1]["time"] == "2024-02-12"
    scores = json.loads(run(f"backtest {options} --origins 2 --compare"))["scores"]
    assert {"default", "level", "naive"} < {row["model"] for row in scores}


def test_a_name_like_a_formula_stays_text_in_a_table():
    assert "smallest effect" in run("power sales.csv --response =south --duration 18 --table plan.csv").lower()
    assert pd.read_csv("plan.csv")["market"].tolist() == ["'=south"]


def test_what_was_assumed_of_a_long_form_export_is_in_the_result():
    orders = pd.DataFrame(np.random.default_rng(1).poisson(2, (40, 2)), DAYS, ["north", "south"]).stack()
    orders[orders > 0].to_csv("sales.csv", index_label=["date", "region"], header=["orders"])
    assert "count as zero" in run(f"{IMPACT} --family gaussian")
