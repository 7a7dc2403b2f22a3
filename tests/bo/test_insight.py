import math

import numpy as np
import pytest

from likelier import Choice, Float, Int, LikelierError, Study
from likelier.bo.insight import MAX_TRIALS, insight

CUBE = {name: Float(0, 1) for name in "abc"}


def sampled(objective, space=CUBE, trials=60, sampler="random", **settings):
    study = Study(space, sampler=sampler, seed=0, **settings)
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, objective(**trial.params))
    return study


def model_of(study):
    return insight(study.space, study.history)


def test_importances_of_a_sum_are_its_shares_of_variance_largest_first():
    shares = sampled(lambda a, b, c: a + 3 * c).importances()
    assert list(shares) == ["c", "a", "b"]
    assert list(shares.values()) == pytest.approx([0.9, 0.1, 0], abs=0.02)
    assert sum(shares.values()) == pytest.approx(1)


def test_a_parameter_that_acts_only_through_another_gets_its_total_sobol_index():
    def ishigami(a, b, c):
        return math.sin(a) + 7 * math.sin(b) ** 2 + 0.1 * c**4 * math.sin(a)

    shares = sampled(ishigami, dict.fromkeys("abc", Float(-math.pi, math.pi)), 300).importances()
    known = np.array([0.5576, 0.4424, 0.2437])
    assert [shares[name] for name in "abc"] == pytest.approx(known / known.sum(), abs=0.05)


def test_one_absurd_value_does_not_decide_the_importances():
    study = sampled(lambda a, b, c: 5 * a + b)
    study.correct(study.trials[7], 1e12)
    assert study.importances()["a"] > 0.6


def test_a_long_search_that_has_settled_still_shows_the_whole_space():
    study = sampled(lambda a, b, c: 3 * (a - 0.2) ** 2 + (b - 0.2) ** 2, trials=2000, sampler="tpe")
    assert study.importances() == pytest.approx({"a": 0.9, "b": 0.1, "c": 0}, abs=0.05)
    assert len(model_of(study).check().observed) == MAX_TRIALS


def test_several_objectives_are_averaged_unless_one_is_named():
    study = sampled(lambda a, b, c: {"f": a, "g": 1e6 * b}, direction={"f": "minimize", "g": "maximize"})
    assert study.importances() == pytest.approx({"a": 0.5, "b": 0.5, "c": 0}, abs=0.02)
    assert study.importances("g")["b"] > 0.98
    with pytest.raises(LikelierError, match="no objective 'h'"):
        study.importances("h")


def test_equal_values_give_equal_shares_and_too_few_an_error():
    assert sampled(lambda a, b, c: 1.0, trials=5).importances() == pytest.approx(dict.fromkeys("abc", 1 / 3))
    with pytest.raises(LikelierError, match="at least 2 trials with a value, and the study has 0"):
        sampled(lambda a, b, c: math.nan, trials=5).importances()


def test_an_effect_follows_the_truth_in_the_users_units_and_direction():
    def score(rate, depth):
        return 90 - (np.log10(rate) + 2) ** 2 + depth

    study = sampled(score, {"rate": Float(1e-4, 1, log=True), "depth": Int(1, 4)}, direction="maximize")
    settings, (middle, lower, upper), anchor = model_of(study).effect("rate")
    truth = score(np.array(settings), study.best.params["depth"])
    assert (settings[0], settings[-1], anchor) == (1e-4, 1, study.best.number)
    assert middle == pytest.approx(truth, abs=0.4)
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.8
    assert model_of(study).effect("depth").settings == [1, 2, 3, 4]


def test_a_conditional_parameter_is_shown_on_its_own_branch():
    space = {"kind": Choice(["p", "q"]), "x": Float(0, 1, when={"kind": "p"}), "y": Float(0, 1, when={"kind": "q"})}
    model = model_of(sampled(lambda kind, x=0, y=0: x if kind == "p" else 2 + y, space))
    assert model.effect("y").band.middle[[0, -1]] == pytest.approx([2, 3], abs=0.15)
    assert model.pair("x", "y") is None


def test_pairs_of_a_mixture_are_blank_where_there_is_no_such_mixture():
    pair = model_of(sampled(lambda a, b, c: a - b, require="a + b + c == 1")).pair("a", "b")
    a, b = np.meshgrid(pair.first, pair.second, indexing="ij")
    assert np.isnan(pair.values[a + b > 1.1]).all()
    assert pair.values[a + b < 0.95] == pytest.approx((a - b)[a + b < 0.95], abs=0.1)


def test_the_check_covers_noisy_trials_about_as_often_as_it_says():
    rng = np.random.default_rng(0)
    check = model_of(sampled(lambda a, b, c: 3 * a + rng.normal(0, 0.3), trials=150, noisy=True)).check()
    assert 0.9 <= check.coverage < 1
    assert np.std(check.observed - check.band.middle) == pytest.approx(0.3, rel=0.2)


def test_new_results_reach_the_importances():
    study = sampled(lambda a, b, c: 1.0, trials=2)
    before = study.importances()
    study.optimize(lambda trial: 1 + trial.params["b"], 40)
    assert study.importances()["b"] > 0.8 > before["b"]


def test_effects_pass_through_the_best_trial_and_not_the_luckiest():
    rng = np.random.default_rng(0)
    study = sampled(lambda a, b, c: a + rng.normal(0, 0.5), noisy=True)
    assert study.best.value > min(trial.value for trial in study.trials)
    assert model_of(study).effect("a").anchor == study.best.number
