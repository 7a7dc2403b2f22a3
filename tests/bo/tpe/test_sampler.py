import math
import subprocess
import sys

import numpy as np
import pytest

from likelier import Choice, Float, Int, Study
from likelier.bo.pareto import hypervolume

pytestmark = pytest.mark.filterwarnings("error")

CUBE = {name: Float(0, 1) for name in "abcd"}


def bowl(params):
    return sum((value - 0.8) ** 2 for value in params.values())


def search(objective, space=CUBE, trials=80, sampler="tpe", seed=0, **settings):
    study = Study(space, sampler=sampler, seed=seed, **settings)
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, objective(trial.params))
    return study


def test_it_beats_random_search_and_keeps_improving():
    def typical(trials, sampler):
        return np.median([search(bowl, trials=trials, sampler=sampler, seed=seed).best.value for seed in range(5)])

    assert typical(400, "tpe") < typical(80, "tpe") / 10 < typical(80, "random") / 100


def test_the_search_depends_on_the_order_of_the_values_alone():
    tame, wild = search(bowl), search(lambda params: -math.exp(20 * bowl(params)), direction="maximize")
    assert [trial.params for trial in tame.trials] == [trial.params for trial in wild.trials]


def test_a_long_search_leaves_a_wide_local_optimum():
    def wells(params):
        x, y = params["a"], params["b"]
        return min(0.1 + (x - 0.4) ** 2 + (y - 0.5) ** 2, 8 * ((x - 0.85) ** 2 + (y - 0.15) ** 2))

    square = {"a": Float(0, 1), "b": Float(0, 1)}
    assert sum(search(wells, square, 300, seed=seed).best.value < 0.02 for seed in range(10)) >= 7


def test_it_finds_the_branch_that_is_best_once_tuned():
    space = {
        "model": Choice(["flat", "tuned", "poor"]),
        "x": Float(0, 1, when={"model": "flat"}),
        "depth": Int(1, 12, when={"model": "tuned"}),
        "rate": Float(1e-4, 1, log=True, when={"model": "tuned"}),
    }

    def loss(params):
        if params["model"] == "tuned":
            return (math.log10(params["rate"]) + 3) ** 2 + abs(params["depth"] - 9) / 10
        return 2 if params["model"] == "poor" else 0.5 + params["x"]

    assert np.median([search(loss, space, 120, seed=seed).best.value for seed in range(7)]) < 0.05


def test_it_finds_the_best_mixture():
    def loss(params):
        return sum((params[name] - share) ** 2 for name, share in zip("abc", (60, 10, 30), strict=True))

    study = search(loss, {name: Int(0, 100, step=5) for name in "abc"}, 50, require="a + b + c == 100")
    assert study.best.params == {"a": 60, "b": 10, "c": 30}


def test_several_objectives_get_a_better_front_than_at_random():
    def both(params):
        return {"f": params["a"], "g": 1 - params["a"] ** 2 + 4 * bowl({name: params[name] for name in "bcd"})}

    def volume(sampler):
        study = search(both, trials=200, sampler=sampler, direction={"f": "minimize", "g": "minimize"})
        return hypervolume(study.history.values, np.array([1.0, 1.0]))

    assert volume("random") < 0.26 < volume("tpe") <= 1 / 3


def test_a_corrected_result_changes_the_very_next_proposals():
    study = search(bowl, trials=200)
    far = sorted(study.trials, key=lambda trial: -trial.value)[:8]
    for trial in far:
        study.correct(trial, -trial.value)
    assert any(f"trial {trial.number}:" in study.ask_batch(1)[0].why for trial in far for _ in range(5))


def test_a_new_process_asks_without_numba_or_scipy():
    program = """
import sys, likelier
study = likelier.Study({"x": likelier.Float(0, 1)}, sampler="tpe")
for _ in range(20):
    study.tell(trial := study.ask(), trial.params["x"])
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
