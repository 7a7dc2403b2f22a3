"""Objectives that trouble other optimizers, for both samplers with their defaults."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from likelier import Float, Study
from tests.support import states

pytestmark = pytest.mark.parametrize("sampler", ["gp", "tpe"])

PLANE = {"x": Float(0, 1), "y": Float(0, 1)}


def distance(params):
    return math.hypot(params["x"] - 0.7, params["y"] - 0.2)


def search(sampler, objective, trials, seed=0):
    study = Study(PLANE, sampler=sampler, seed=seed)
    study.optimize(objective, trials)
    return study


@pytest.mark.parametrize(
    "spoil",
    [
        lambda value, number: 1e12 if number == 4 else value,
        lambda value, number: 1e-12 * value,
        lambda value, number: 1e9 + 1e-3 * value,
    ],
    ids=["one is 1e12", "all near 1e-12", "near 1e9"],
)
def test_wild_values_leave_the_search_about_as_good(sampler, spoil):
    def typical_miss(spoil):
        studies = [search(sampler, lambda t: spoil(distance(t.params) ** 2, t.number), 30, seed) for seed in range(5)]
        return np.median([distance(study.best.params) for study in studies])

    assert typical_miss(spoil) < 2 * typical_miss(lambda value, number: value) + 0.02


def test_equal_values_keep_the_search_exploring(sampler):
    points = search(sampler, lambda trial: 1.0, 30).history.points
    assert np.median(pdist(points)) > 0.25


def test_points_that_coincide_with_different_values_do_no_harm(sampler):
    study = Study(PLANE, sampler=sampler, seed=0)
    for index in range(20):
        study.add({"x": 0.5 + 1e-13 * (index % 3), "y": 0.5}, 0.3 + 0.01 * (index % 5))
    study.optimize(lambda trial: distance(trial.params), 40)
    assert states(study) == ["complete"] * 60
    assert study.best.value < 0.15


def test_a_region_that_always_fails_is_learnt(sampler):
    def objective(trial):
        return math.nan if trial.params["x"] > 0.72 else distance(trial.params)

    studies = [search(sampler, objective, 60, seed) for seed in range(3)]
    assert np.mean([state == "failed" for study in studies for state in states(study)[20:]]) < 0.25
    assert max(study.best.value for study in studies) < 0.1


def test_with_nothing_feasible_yet_the_search_seeks_feasibility(sampler):
    def objective(trial):  # a disc of 0.8% of the plane, with the values pulling away from it
        return {"value": -distance(trial.params), "constraints": [distance(trial.params) - 0.05]}

    assert sum(search(sampler, objective, 45, seed).history.feasible.any() for seed in range(5)) >= 4


@pytest.mark.parametrize("known", [0, 15])
@pytest.mark.parametrize("by_workers", [False, True])
def test_sixteen_trials_at_once_are_spread(sampler, known, by_workers, sqlite):
    study = Study(PLANE, "s", store=sqlite, sampler=sampler, seed=0)
    study.optimize(lambda trial: math.sin(9 * trial.params["x"]) + distance(trial.params), known)
    batch = [Study.open("s", sqlite).ask() for _ in range(16)] if by_workers else study.ask_batch(16)
    gaps = pdist([list(trial.params.values()) for trial in batch])
    assert gaps.min() > 1e-3
    assert np.median(gaps) > 0.05


def test_with_thousands_of_trials_an_ask_holds_no_more_memory_than_with_one_thousand(sampler):
    def peak(count):
        study, rng = Study(PLANE, sampler=sampler, seed=0), np.random.default_rng(0)
        for x, y in rng.random((count, 2)):
            study.add({"x": x, "y": y}, distance({"x": x, "y": y}))
        study.tell(study.ask(), 1.0)
        tracemalloc.start()
        study.ask()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(6000) < 2 * peak(1000) + 1e6


def test_every_trial_says_why(sampler):
    reasons = [trial.why for trial in search(sampler, lambda trial: distance(trial.params), 15).trials]
    assert all(why[0].isupper() and why.endswith(".") for why in reasons)
    assert reasons[0] != reasons[-1]
