import json
import subprocess
import sys
from pathlib import Path

import pytest

from likelier import Float, Study
from tests.support import states

SPACE = {
    "rate": {"type": "float", "low": 1e-5, "high": 1, "log": True},
    "solver": {"type": "choice", "values": ["adam", "[bold]sgd", 1, "1"]},
}


@pytest.fixture
def created(cli):
    Path("space.json").write_text(json.dumps(SPACE))
    cli("create", "s", "--space", "space.json", "--sampler", "random", "--seed", 1)


def test_a_study_begun_in_python_resumes_from_the_command_line_in_another_process(store):
    study = Study({"x": Float(0, 1)}, "begun in Python", store=store, sampler="random")
    study.tell(study.ask(), 1.0)

    def likelier(*arguments):
        command = [sys.executable, "-m", "likelier", *arguments, "--store", store]
        return subprocess.run(command, check=True, capture_output=True).stdout

    asked = json.loads(likelier("ask", "begun in Python"))
    likelier("tell", "begun in Python", "1", "-2.5e-3")
    assert asked == {"number": 1, "params": study.best.params, "why": study.best.why}
    assert study.best.value == -2.5e-3


@pytest.mark.usefixtures("created")
def test_every_command_of_a_study_by_hand(cli):
    assert [json.loads(line)["number"] for line in cli("ask", "s", "--count", 4).out.splitlines()] == [0, 1, 2, 3]
    cli("tell", "s", 0, -1, "--constraint", -2, "--constraint", 0, "--notes", '{"seed": 7}')
    cli("fail", "s", 1, "oven off")
    cli("discard", "s", 2)
    cli("correct", "s", 0, -3, "--param", "solver=[bold]sgd")
    cli("add", "s", 0.5, "--param", "rate=1e-3", "--param", 'solver="1"')
    cli("add", "s", "--param", "rate=1", "--param", "solver=1")
    shown = json.loads(cli("show", "s", "--json").out)
    assert shown["counts"] == {"running": 2, "complete": 2, "failed": 1, "pruned": 0, "discarded": 1}
    assert [shown["best"][name] for name in ("number", "value", "constraints", "notes")] == [
        0,
        -3,
        [-2, 0],
        {"seed": 7},
    ]
    assert [trial["params"]["solver"] for trial in shown["trials"][4:]] == ["1", 1]
    assert json.loads(cli("show", "s", "--trial", 0).out)["earlier"][0]["value"] == -1
    assert all(words in cli("show", "s").out for words in ("Best: trial 0, with -3", "solver=[bold]sgd", "oven off"))
    assert "2 complete" in cli("list").out
    assert "--yes" in cli("delete", "s", status=2).err
    cli("delete", "s", "--yes")
    assert json.loads(cli("list", "--json").out) == {"studies": [], "analyses": []}


def test_several_objectives_are_told_by_name(cli):
    Path("space.json").write_text(json.dumps(SPACE))
    cli("create", "s", "--space", "space.json", "--objective", "cost=minimize", "--objective", "gain=maximize")
    cli("add", "s", "cost=1", "gain=-2", "--param", "rate=1", "--param", "solver=adam")
    assert json.loads(cli("show", "s", "--json").out)["pareto"][0]["value"] == {"cost": 1, "gain": -2}
    assert "Pareto front" in cli("show", "s").out


@pytest.mark.usefixtures("created")
def test_a_lease_is_renewed_and_told_by_its_attempt(cli):
    cli("ask", "s", "--lease", 1e-6)
    assert json.loads(cli("ask", "s", "--lease", 600).out)["attempt"] == 2
    cli("renew", "s", 0, "--attempt", 1, status=1)
    cli("renew", "s", 0, "--attempt", 2)
    cli("tell", "s", 0, 1, "--attempt", 2)
    cli("tell", "s", 0, 2, "--attempt", 1)
    assert "correct" in cli("tell", "s", 0, 3, status=2).err


@pytest.mark.usefixtures("created")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ask", "ss"], "Did you mean 's'"),
        (["tell", "s", 5, 1], "no trial 5"),
        (["tell", "s", 0, "0,5"], "'0,5' is not a number"),
        (["tell", "s", 0, 1, "--stder", 1], "no option --stder"),
        (["tell", "s", 0], "Give the value"),
        (["ask", "s", "--count", 0], "from 1 to 10,000"),
        (["add", "s", 1, "--param", "rat=1"], "Did you mean 'rate'"),
        (["create", "s", "--space", "space.json", "--maximize"], "direction"),
        (["create", "t", "--space", "absent.toml"], "Cannot read absent.toml"),
        (["export", "s", "sheet.pdf"], ".csv or an .xlsx"),
        (["import", "s", "other.csv"], "no column 'value'"),
    ],
)
def test_bad_input_is_named_with_no_traceback_and_changes_nothing(cli, arguments, cause):
    cli("ask", "s")
    Path("other.csv").write_text("number,score\n0,1\n")
    before = cli("show", "s", "--json").out
    ran = cli(*arguments, status=2)
    assert (ran.out, cause in ran.err, "Traceback" in ran.err) == ("", True, False)
    assert cli("show", "s", "--json").out == before


@pytest.mark.usefixtures("created")
def test_an_export_does_not_overwrite_results_that_were_never_imported(cli):
    cli("ask", "s")
    for _ in range(2):
        cli("export", "s", "sheet.csv")
    Path("sheet.csv").write_text("number;value\n0;1,5\n")
    assert "Import it first" in cli("export", "s", "sheet.csv", status=2).err
    cli("import", "s", "sheet.csv")
    cli("export", "s", "sheet.csv")
    assert ",1.5," in Path("sheet.csv").read_text()


@pytest.mark.usefixtures("created")
def test_copy_backs_up_the_store(cli):
    cli("ask", "s")
    cli("copy", "backup.db")
    assert states(Study.open("s", "backup.db")) == ["running"]
