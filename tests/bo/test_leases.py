import time

from likelier.bo.rules import MAX_LOSSES
from tests.support import states

MOMENT = 0.01


def lapsed(study):
    trial = study.ask(lease=MOMENT)
    time.sleep(2 * MOMENT)
    return trial


def test_a_lapsed_trial_is_handed_out_again_with_its_number_parameters_and_reports(anywhere):
    study = anywhere()
    first = study.ask(lease=MOMENT)
    first.report(3, 0.5)
    time.sleep(2 * MOMENT)
    second = study.ask()
    assert (second.number, second.params, second.attempt, second.reports) == (0, first.params, 2, {3: 0.5})
    assert len(study.history) == 0


def test_a_trial_asked_by_hand_never_lapses(stored, monkeypatch):
    stored().ask()
    next_week = time.time() + 7 * 86400
    monkeypatch.setattr(time, "time", lambda: next_week)
    assert stored().ask().number == 1


def test_leases_run_by_the_databases_clock(stored, monkeypatch):
    stored().ask(lease=600)
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert stored().ask().number == 1


def test_renewing_starts_the_lease_afresh(anywhere):
    study = anywhere()
    trial = study.ask(lease=1)
    time.sleep(1.05)
    assert study.renew(trial)
    assert study.ask().number == 1


def test_the_first_result_stands_and_the_other_attempts_is_kept(anywhere):
    study = anywhere()
    late = lapsed(study)
    current = study.ask()
    study.tell(late, 1.0)
    for _ in range(2):
        study.tell(current, 2.0)
    (trial,) = study.trials
    assert trial.value == 1.0
    assert [(entry["attempt"], entry["value"]) for entry in trial.earlier] == [(2, 2.0)]


def test_a_stale_attempt_cannot_fail_renew_or_report(anywhere):
    study = anywhere()
    stale = lapsed(study)
    current = study.ask(lease=600)
    study.fail(stale, "out of memory")
    stale.report(0, 1.0)
    assert not study.renew(stale)
    assert study.renew(current)
    assert (states(study), current.reports) == (["running"], {})


def test_a_trial_that_keeps_losing_its_worker_fails_but_a_late_result_is_still_kept(anywhere):
    study = anywhere()
    attempts = [lapsed(study) for _ in range(MAX_LOSSES)]
    assert [trial.number for trial in attempts] == [0] * MAX_LOSSES
    assert study.ask().number == 1
    assert "lost" in study.trials[0].reason
    assert study.history.outcomes.tolist() == [2]
    study.tell(attempts[0], 1.0)
    assert (study.best.number, study.best.reason) == (0, None)
