import math
import os
import pty
import signal
import subprocess
import threading
import time

import pytest

from likelier import Float, LikelierError, Study
from likelier.bo import loop
from tests.support import eventually, output_of, start_python, states


def square(trial):
    return trial.params["x"] ** 2


def test_the_budget_is_the_studys_so_a_rerun_finishes_the_job(stored, caplog):
    stored().optimize(square, 3)
    stored().optimize(square, 5)
    study = stored()
    study.optimize(square, 5)
    assert states(study) == ["complete"] * 5
    assert "already used 5 trials" in caplog.text


def test_added_discarded_and_hand_run_trials_are_not_waited_for_or_counted(anywhere):
    study = anywhere()
    study.add({"x": 0.5}, 1.0)
    study.discard(study.ask())
    study.ask()
    study.fail(study.ask(), "counts")
    study.add({"x": 0.25})
    study.optimize(square, 3)
    assert states(study) == ["complete", "discarded", "running", "failed", "complete", "complete"]


def test_a_trial_that_raises_or_is_not_finite_fails_with_its_reason_and_the_study_goes_on(anywhere):
    def objective(trial):
        return [lambda: 1 / 0, lambda: 1.0, lambda: math.nan, lambda: None, lambda: "low", lambda: 2.0][trial.number]()

    study = anywhere()
    study.optimize(objective, 6)
    reasons = ["ZeroDivisionError: division by zero", None, "value was nan", "returned None", "must be a number", None]
    assert all(
        trial.reason is reason or reason in trial.reason for trial, reason in zip(study.trials, reasons, strict=True)
    )


@pytest.mark.parametrize("trials", [2, 100])
def test_a_typo_stops_the_run_and_spends_no_budget(anywhere, trials):
    study = anywhere()
    with pytest.raises(KeyError, match="ex"):
        study.optimize(lambda trial: trial.params["ex"], trials)
    assert states(study) == ["discarded"] * min(trials, loop.FALSE_STARTS)
    study.optimize(square, 2)
    assert states(study).count("complete") == 2


def test_the_last_trial_of_a_working_study_may_fail(anywhere):
    study = anywhere()
    study.optimize(square, 2)
    study.optimize(lambda trial: 1 / 0, 3)
    assert states(study) == ["complete", "complete", "failed"]


def test_an_objective_may_return_tells_arguments(anywhere):
    study = anywhere(direction={"value": "maximize", "cost": "minimize"})
    study.optimize(lambda trial: {"value": 1, "cost": 2}, 1)
    study.optimize(lambda trial: {"value": {"value": 3, "cost": 4}, "constraints": [-1], "notes": "n"}, 2)
    assert [(t.value["cost"], t.constraints, t.notes) for t in study.trials] == [(2, None, None), (4, [-1], "n")]


def test_a_timeout_stops_new_asks_and_lets_the_running_trial_end():
    study = Study({"x": Float(0, 1)}, sampler="random")
    study.optimize(lambda trial: time.sleep(1.5) or 1.0, 100, timeout=1.4)
    assert states(study) == ["complete"]


@pytest.mark.parametrize("sign", [1, -1])
def test_poor_trials_are_pruned_in_either_direction(anywhere, sign):
    def objective(trial):
        for epoch in range(12):
            trial.report(epoch, score := sign * (trial.params["x"] + 1 / (1 + epoch)))
            if trial.should_stop():
                return None if trial.number % 2 else score
        return score

    study = anywhere(seed=0, direction="minimize" if sign == 1 else "maximize")
    study.optimize(objective, 20)
    pruned = [trial for trial in study.trials if trial.state == "pruned"]
    assert len(pruned) >= 8
    assert all(trial.value == list(trial.reports.values())[-1] for trial in pruned)
    assert study.best.params["x"] == min(trial.params["x"] for trial in study.trials)
    assert len(study.history) == 20


def test_a_discarded_trial_is_told_to_stop(anywhere):
    study = anywhere()
    trial = study.ask()
    trial.report(0, 1.0)
    assert not trial.should_stop()
    study.discard(0)
    trial.report(1, 1.0)
    assert trial.should_stop()


def test_a_long_trial_keeps_its_lease(stored, monkeypatch):
    monkeypatch.setattr(loop, "LEASE", 1.5)
    rival = stored()
    stored().optimize(lambda trial: time.sleep(2) or rival.ask().number, 1)
    assert (rival.trials[0].value, rival.trials[0].attempt) == (1, 1)


def test_a_worker_with_nothing_to_ask_waits_for_a_lease_to_end(stored):
    study = stored()
    study.ask(lease=0.5)
    stored().optimize(square, 1)
    assert [(trial.state, trial.attempt) for trial in study.trials] == [("complete", 2)]


def test_threads_share_one_study_and_one_budget(anywhere):
    study = anywhere()
    threads = [threading.Thread(target=study.optimize, args=(square, 40)) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert states(study) == ["complete"] * 40


SLEEPER = """
    import signal, sys, time
    from likelier import Study

    signal.signal(signal.SIGINT, signal.default_int_handler)

    def objective(trial):
        trial.report(0, 1.0)
        time.sleep(0 if trial.number == 0 else 600)
        return 1.0

    Study.open(sys.argv[1], sys.argv[2]).optimize(objective, 2, workers=int(sys.argv[3]))
"""


@pytest.mark.parametrize(
    ("how", "workers"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 1), (signal.SIGKILL, 1)]
)
def test_a_stopped_runs_trial_is_handed_out_again_at_once(stored, how, workers):
    study = stored()
    process = start_python(SLEEPER, stored.name, stored.store, workers)
    eventually(lambda: states(study) == ["complete", "running"] and study.trials[1].reports)
    process.send_signal(how)
    process.communicate(timeout=60)
    assert process.returncode != 0
    again = study.ask()
    assert (again.number, again.attempt, again.reports) == (1, 2, {0: 1.0})


def test_a_result_that_cannot_be_stored_is_shown(sqlite, caplog):
    study = Study({"x": Float(0, 1)}, "s", store=sqlite, sampler="random")
    with pytest.raises(LikelierError, match="deleted or replaced"):
        study.optimize(lambda trial: os.unlink(sqlite) or 0.4321, 1)  # noqa: PTH108
    assert "Trial 0 gave 0.4321" in caplog.text


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not():
    code = """
        from likelier import Float, Study
        Study({"x": Float(0, 1)}, sampler="random").optimize(lambda trial: 0.125, 7)
    """
    ours, theirs = pty.openpty()
    output_of(start_python(code, stderr=theirs, env={**os.environ, "TERM": "xterm"}))
    shown = os.read(ours, 100_000).decode()
    assert "7/7" in shown
    assert "best seen 0.125" in shown
    assert output_of(start_python(code, stderr=subprocess.STDOUT)) == ""
