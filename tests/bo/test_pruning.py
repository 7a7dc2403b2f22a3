import math

import numpy as np
import pytest

from likelier import Float, Study
from likelier.bo.pruning import Pruner

STEPS = range(1, 51)


def curve(final, start=10.0, pace=3.0, steps=STEPS):
    return {step: final + (start - final) * math.exp(-step / pace) for step in steps}


def run(pruner, number, reports):
    """The step at which the trial is stopped, or None."""
    for step, value in reports.items():
        pruner.record(number, step, value)
        if pruner.should_stop(number):
            return step
    return None


def knowing(*curves):
    pruner = Pruner()
    for number, reports in enumerate(curves, 100):
        for step, value in reports.items():
            pruner.record(number, step, value)
    return pruner


def test_the_first_trials_run_to_the_end_however_bad():
    pruner = Pruner()
    assert not pruner.should_stop(0)
    assert [run(pruner, number, curve(final)) for number, final in enumerate([1, 9])] == [None, None]


def test_a_hopeless_trial_stops_early_and_a_better_one_never():
    pruner = knowing(curve(1), curve(2), curve(3))
    assert run(pruner, 0, curve(6)) == 4
    assert run(pruner, 1, curve(0.9)) is None


def test_a_trial_that_has_all_but_finished_is_not_thrown_away():
    assert not knowing(curve(1), curve(2), curve(3), curve(9)).should_stop(103)


def test_the_longer_the_runs_the_longer_the_grace():
    long = range(1000)
    pruner = knowing(*(curve(final, pace=60, steps=long) for final in (1, 2, 3)))
    assert run(pruner, 0, curve(6, pace=60, steps=long)) == 64


def test_a_trial_that_is_behind_but_catching_up_goes_on():
    pruner = knowing(*(curve(final, pace=0.5) for final in (5, 5.2, 5.4)))
    overtaking = curve(1, pace=6)
    assert overtaking[4] > 5.4
    assert run(pruner, 0, overtaking) is None


def test_fast_starters_do_not_block_trials_like_a_best_one_that_started_slowly():
    pruner = knowing(curve(1, pace=12), *(curve(5 + extra / 10, pace=0.5) for extra in range(10)))
    assert run(pruner, 0, curve(0.5, pace=12)) is None


@pytest.mark.parametrize("wild", [math.nan, math.inf, -math.inf])
def test_a_trial_that_diverges_stops_at_once_and_harms_no_other(wild):
    pruner = knowing(curve(1), curve(2), dict.fromkeys(STEPS, wild))
    assert run(pruner, 0, curve(0.5) | {3: wild}) == 3
    assert run(pruner, 1, curve(0.5)) is None


def test_a_metric_that_no_trial_has_at_first_stops_none():
    late = {1: math.nan, 2: math.nan}
    assert run(knowing(curve(1) | late, curve(2) | late), 0, curve(0.5) | late) is None


def test_trials_need_not_report_at_the_same_steps():
    pruner = knowing(
        *(curve(final, pace=90, steps=range(gap, 2000, gap)) for final, gap in ((1, 30), (2, 47), (3, 61)))
    )
    assert run(pruner, 0, curve(0.5, pace=90, steps=range(13, 2000, 13))) is None
    assert run(pruner, 1, curve(6, pace=90, steps=range(53, 2000, 53))) < 200


def test_reports_may_come_in_any_order_and_again():
    rng = np.random.default_rng(0)
    reports = [
        (number, *report)
        for number in range(30)
        for report in curve(rng.uniform(1, 5), steps=range(1, 51 if number < 3 else rng.integers(4, 30))).items()
    ]
    orderly, shuffled = Pruner(), Pruner()
    for report in reports:
        orderly.record(*report)
    for offset in (-5, 0):
        for index in rng.permutation(len(reports)):
            number, step, value = reports[index]
            shuffled.record(number, step, value + offset)
            shuffled.should_stop(number)
    verdicts = [orderly.should_stop(number) for number in range(30)]
    assert 5 < sum(verdicts) < 30
    assert [shuffled.should_stop(number) for number in range(30)] == verdicts


def test_noisy_curves_cost_few_steps_and_a_good_trial_still_finishes():
    rng, regrets, spent = np.random.default_rng(0), [], 0
    for _ in range(20):
        pruner, finals = Pruner(), rng.uniform(1, 6, 50)
        noisy = ({step: value + rng.normal(0, 0.2) for step, value in curve(final).items()} for final in finals)
        stops = [run(pruner, number, reports) for number, reports in enumerate(noisy)]
        regrets.append(finals[[stop is None for stop in stops]].min() - finals.min())
        spent += sum(stop or 50 for stop in stops)
    assert np.mean(regrets) < 0.1
    assert spent < 20 * 50 * 50 / 3


def test_a_study_that_maximizes_prunes_its_low_curves():
    def train(trial):
        for step in STEPS:
            trial.report(step, accuracy := trial.params["x"] * (1 - 0.9**step))
            if trial.should_stop():
                break
        return accuracy

    study = Study({"x": Float(0, 1)}, direction="maximize", sampler="random", seed=0)
    study.optimize(train, 30)
    assert sum(trial.state == "pruned" for trial in study.trials) > 18
    assert study.best.params["x"] == max(trial.params["x"] for trial in study.trials)
