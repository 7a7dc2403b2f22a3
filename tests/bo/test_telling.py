import math
import pickle

import numpy as np
import pytest

from likelier import Choice, Estimate, Float, Int, LikelierError, Study
from tests.support import states

TWO = {"cost": "minimize", "gain": "maximize"}


def test_a_told_trial_keeps_all_that_it_was_told(anywhere):
    study = anywhere(direction="maximize")
    asked = study.ask()
    assert (asked.number, asked.state, asked.attempt, asked.value) == (0, "running", 1, None)
    notes = {"z": [1, 2**80, None], "a": "nul \0 and \ud800 <b>é</b>"}
    study.tell(asked, 0.1 + 0.2, stderr=0.01, constraints=[-1], notes=notes, analysis="week 1")
    (told,) = study.trials
    assert (told.state, told.value, told.stderr, told.constraints) == ("complete", 0.1 + 0.2, 0.01, [-1.0])
    assert (told.params, told.why, told.analysis) == (asked.params, asked.why, "week 1")
    assert list(told.notes.items()) == list(notes.items())
    assert asked.asked_at <= told.told_at


def test_choices_of_every_type_come_back_as_themselves(stored):
    values = [None, True, 1, 1.5, "1", 2**70]
    study = stored({"c": Choice(values)})
    study.optimize(lambda trial: 0.0, 10)
    reopened = Study.open(stored.name, stored.store)
    assert sorted(repr(trial.params["c"]) for trial in reopened.trials) == sorted(map(repr, values))
    assert sorted(map(repr, reopened.to_frame()["c"])) == sorted(map(repr, values))


class Tensor:
    """A scalar as PyTorch has it."""

    shape = ()

    def item(self):
        return 2.0


@pytest.mark.parametrize("value", [np.float32(2), np.int64(2), np.array(2.0), np.array([2.0]), Tensor(), 2])
def test_array_scalars_are_numbers(value):
    study = Study({"x": Float(0, 1)}, sampler="random")
    told = study.tell(study.ask(), value, constraints=np.array([-1.0]), notes={"loss": np.float32(0.5)})
    assert (repr(told.value), told.constraints, told.notes) == ("2.0", [-1.0], {"loss": 0.5})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"value": None}, "None"),
        ({"value": "0.5"}, "must be a number"),
        ({"value": [1, 2]}, "must be a number"),
        ({"value": 1, "stderr": -1}, "stderr"),
        ({"value": 1, "constraints": 0.5}, "list of numbers"),
        ({"value": 1, "notes": {"f": len}}, "JSON"),
        ({"value": 1, "notes": "x" * 1_000_001}, "at most"),
    ],
)
def test_a_bad_result_is_refused_and_changes_nothing(arguments, cause, anywhere):
    study = anywhere()
    with pytest.raises(LikelierError, match=cause):
        study.tell(study.ask(), **arguments)
    assert states(study) == ["running"]


def test_an_unknown_trial_is_named(anywhere):
    study = anywhere()
    study.ask()
    with pytest.raises(ValueError, match="no trial 7"):
        study.tell(7, 1.0)
    with pytest.raises(ValueError, match="another study"):
        study.tell(Study({"x": Float(0, 1)}, sampler="random").ask(), 1.0)


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_a_value_that_is_not_finite_is_a_failure(anywhere, value):
    study = anywhere()
    trial = study.ask()
    for _ in range(2):
        told = study.tell(trial, value, notes="kept")
    assert (told.state, told.value, told.reason, told.notes) == ("failed", None, f"value was {value}", "kept")


def test_the_same_result_twice_is_harmless_and_another_points_to_correct(anywhere):
    study = anywhere()
    trial = study.ask()
    study.tell(trial, 1.0, notes={"loss": math.nan})
    study.tell(0, 1.0)
    study.tell(trial, 1.0, notes={"loss": math.nan})
    for again in (lambda: study.tell(trial, 2.0), lambda: study.tell(0, 1.0, stderr=1), lambda: study.fail(0, "no")):
        with pytest.raises(LikelierError, match="correct"):
            again()
    assert (study.best.value, study.best.earlier) == (1.0, [])


def test_a_correction_changes_the_best_and_keeps_what_was_there(anywhere):
    study = anywhere()
    first, second = study.ask_batch(2)
    study.tell(first, 0.1, notes="typo")
    study.tell(second, 5.0)
    assert study.best.number == 0
    study.correct(first, 10.0, params={"x": 0.25})
    assert study.best.number == 1
    assert (study.history.values[0, 0], study.history.points[0, 0]) == (10.0, 0.25)
    mended = study.trials[0]
    assert (mended.value, mended.params, mended.notes) == (10.0, {"x": 0.25}, "typo")
    assert [(entry["value"], entry["params"]) for entry in mended.earlier] == [(0.1, first.params)]


def test_a_failure_and_a_discard_can_be_corrected(anywhere):
    study = anywhere()
    study.fail(study.ask(), "oven was off")
    study.discard(study.ask())
    study.correct(0, 1.0)
    study.correct(1, 2.0)
    study.correct(0, math.nan)
    assert [(trial.state, trial.value) for trial in study.trials] == [("failed", None), ("complete", 2.0)]


def test_correcting_a_parent_drops_what_it_makes_inactive():
    study = Study({"solver": Choice(["adam", "sgd"]), "momentum": Float(0, 1, when={"solver": "sgd"})})
    study.add({"solver": "sgd", "momentum": 0.5}, 1.0)
    assert study.correct(0, params={"solver": "adam"}).params == {"solver": "adam"}
    with pytest.raises(LikelierError, match="needs a value for 'momentum'"):
        study.correct(0, params={"solver": "sgd"})


def test_a_discarded_trial_teaches_nothing_and_its_point_is_free_again(anywhere):
    study = anywhere({"n": Int(1, 2)})
    first, second = study.ask_batch(2)
    study.tell(first, 1.0)
    study.discard(first)
    study.discard(second)
    study.tell(second, 3.0)  # its worker had not heard
    assert states(study) == ["discarded"] * 2
    assert len(study.history) == 0
    assert [trial.earlier[-1]["value"] for trial in study.trials] == [1.0, 3.0]
    assert len(study.ask_batch(2)) == 2


def test_an_added_result_is_learnt_and_one_without_a_value_is_asked_next(anywhere):
    study = anywhere({"x": Float(0, 1), "n": Int(1, 5)})
    study.add({"x": 0.5, "n": np.int64(2)}, 1.0)
    study.add({"x": 7, "n": 2}, 0.0)  # from before the bounds were set
    study.add({"x": 1, "n": 3.0})
    asked = study.ask()
    assert (asked.number, repr(asked.params)) == (2, "{'x': 1.0, 'n': 3}")
    assert (len(study.history), study.best.number) == (2, 0)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"x": 2}, "not a value of 'x'"),
        ({}, "needs a value for 'x'"),
        ({"x": 0, "y": 1}, "no parameter 'y'"),
        ({"x": 0.9}, "limit"),
    ],
)
def test_what_is_to_be_tried_must_lie_in_the_space(params, cause):
    with pytest.raises(LikelierError, match=cause):
        Study({"x": Float(0, 1)}, require="x <= 0.5").add(params)


def test_the_best_is_feasible_or_the_error_says_why_there_is_none(anywhere):
    study = anywhere()
    study.fail(study.ask(), "no")
    with pytest.raises(LikelierError, match=r"none is complete yet \(1 failed\)"):
        _ = study.best
    study.tell(study.ask(), 0.0, constraints=[-1, 0.1])
    with pytest.raises(LikelierError, match="feasible"):
        _ = study.best
    study.tell(study.ask(), 9.0, constraints=[-1, 0])
    assert study.best.value == 9.0


def test_several_objectives_have_a_front_and_values_are_never_negated(anywhere):
    study = anywhere(direction=TWO)
    for cost, gain in [(1, 1), (2, 3), (3, 2), (0, 0)]:
        study.tell(study.ask(), {"gain": gain, "cost": cost})
    assert [trial.value for trial in study.pareto] == [{"cost": c, "gain": g} for c, g in [(1, 1), (2, 3), (0, 0)]]
    assert study.to_frame()["gain"].tolist() == [1, 3, 2, 0]
    with pytest.raises(LikelierError, match="pareto"):
        _ = study.best
    with pytest.raises(LikelierError, match="objective 'gain'"):
        study.tell(study.ask(), {"cost": 1})


def test_an_estimate_brings_its_uncertainty(anywhere):
    study = anywhere()
    told = study.tell(study.ask(), Estimate(0.1, 0.0, 0.2, 0.05))
    assert (told.value, told.stderr) == (0.1, 0.05)


def test_with_noise_the_best_is_not_the_luckiest():
    study, rng = Study({"x": Float(0, 1)}, noisy=True), np.random.default_rng(0)
    for x in np.linspace(0, 1, 60):
        study.add({"x": x}, 4 * (x - 0.3) ** 2 + rng.normal(0, 0.2))
    lucky = study.add({"x": 0.62}, min(trial.value for trial in study.trials) - 0.05)
    assert study.best.number != lucky.number
    assert study.best.params["x"] == pytest.approx(0.3, abs=0.15)


def test_changing_a_trial_changes_nothing_on_record(anywhere):
    study = anywhere()
    trial = study.ask()
    x = trial.params.pop("x")
    study.tell(pickle.loads(pickle.dumps(trial)), 1.0, notes=(notes := {"a": 1}))
    notes["a"] = study.best.notes["a"] = 2
    assert (study.best.params, study.best.notes) == ({"x": x}, {"a": 1})


def test_a_parameter_may_be_named_like_a_column():
    study = Study({"value": Int(3, 3), "number": Int(4, 4)}, sampler="random")
    study.tell(study.ask(), 5)
    assert study.to_frame().loc[0, ["number", "value", "params.value", "params.number"]].tolist() == [0, 5, 3, 4]
