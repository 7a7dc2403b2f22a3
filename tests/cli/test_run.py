import json
import sys
from pathlib import Path

import psutil
import pytest

from likelier import Choice, Float, Study
from tests.support import eventually, states


@pytest.fixture
def study(cli):
    return Study({"x": Float(0, 1)}, "s", sampler="random", seed=0)


def shell(script):
    return "--", "sh", "-c", script, "sh", "{x}", "{number}"


def test_each_parameter_stays_one_argument_and_an_inactive_one_is_left_out(cli):
    texts = ["a b; touch made", "$(touch made) {number}", "*"]
    space = {"text": Choice(texts), "on": Choice([True], when={"text": "*"})}
    study = Study(space, "s", sampler="random")
    echo = "import json, sys; print(json.dumps({'value': 1, 'notes': sys.argv[1:]}))"
    cli("run", "s", "--workers", 2, "--", sys.executable, "-S", "-c", echo, "{text}", "--on", "{on}", "--n={number}")
    for trial in study.trials:
        option = ["--on", "true"] if trial.params["text"] == "*" else []
        assert trial.notes == [trial.params["text"], *option, f"--n={trial.number}"]
    assert (len(study.trials), Path("made").exists()) == (3, False)


def test_the_last_line_is_the_result(cli, study):
    out = cli("run", "s", "--trials", 3, *shell('echo 99; printf "10%%\\r\\377\\r$1\\n\\n"; echo 98 >&2')).out
    assert [trial.value for trial in study.trials] == [trial.params["x"] for trial in study.trials]
    assert f"Best: trial {study.best.number}" in out


def test_a_failed_trial_keeps_its_output(cli, study):
    script = "echo started; case $2 in 1) echo boom >&2; exit 3;; 2) echo done;; 3) echo nan;; *) echo 1;; esac"
    cli("run", "s", "--trials", 5, *shell(script))
    assert states(study) == ["complete", "failed", "failed", "failed", "complete"]
    exited, wordy, undefined = study.trials[1:4]
    assert (exited.reason, exited.notes) == (
        "the command exited with status 3\nboom",
        {"stdout": "started\n", "stderr": "boom\n"},
    )
    assert "was 'done'" in wordy.reason
    assert (undefined.notes["stdout"], study.best.notes) == ("started\nnan\n", None)


def test_a_trial_past_its_time_limit_fails_and_its_children_end(cli, study):
    study.add({"x": 0.5}, 1.0)
    cli("run", "s", "--trials", 1, "--trial-timeout", 1, *shell("sleep 600 & echo $!; wait"))
    assert "time limit of 1 s" in study.trials[1].reason
    child = int(study.trials[1].notes["stdout"])
    assert eventually(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE)


def test_a_command_reports_by_printing_steps_and_is_pruned(cli, study):
    line = json.dumps({"step": "$s", "value": "$1"}).replace('"$s"', "$s").replace('"$1"', "$1").replace('"', '\\"')
    cli("run", "s", "--trials", 15, *shell(f'for s in 1 2 3 4 5 6 7 8 9 10; do echo "{line}"; done'))
    assert set(states(study)) == {"complete", "pruned"}
    assert all(trial.value == trial.params["x"] for trial in study.trials)


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["no-such-program", "{x}"], "no program"), (["echo", "{y}"], "{y}"), ([], "Give the command")],
)
def test_a_command_that_cannot_work_is_refused_before_any_ask(cli, study, command, cause):
    assert cause in cli("run", "s", "--trials", 3, "--", *command, status=2).err
    assert not study.trials


def test_a_command_that_always_fails_stops_the_run_and_shows_its_error(cli, study):
    assert cli("run", "s", "--trials", 50, *shell("echo no data >&2; exit 1"), status=2).err.endswith("no data\n")
    assert set(states(study)) == {"discarded"}
