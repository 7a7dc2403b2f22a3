"""What a user of the Gaussian-process sampler may rely on."""

import math
import re

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from likelier import Choice, Float, Int, Study
from likelier.bo.gp import learning
from likelier.bo.pareto import hypervolume

PLANE = {"x": Float(-5, 10), "y": Float(0, 15)}


def branin(x, y):
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def cube(dimensions):
    return {f"x{i}": Float(0, 1) for i in range(dimensions)}


def bowl(optimum):
    return lambda **params: float(np.sum((np.array(list(params.values()))[: len(optimum)] - optimum) ** 2))


def search(space, objective, trials, seed=0, study=None, **settings):
    """`objective` returns a value, or tell's arguments."""
    study = study or Study(space, sampler="gp", seed=seed, **settings)
    for _ in range(trials):
        trial = study.ask()
        result = objective(**trial.params)
        study.tell(trial, **(result if isinstance(result, dict) and "value" in result else {"value": result}))
    return study


def median_best(*arguments, **settings):
    return np.median([search(*arguments, seed=seed, **settings).best.value for seed in range(3)])


def points(trials):
    return np.array([list(trial.params.values()) for trial in trials])


def test_branin_is_solved_in_forty_trials():
    assert sum(search(PLANE, branin, 40, seed).best.value < 0.41 for seed in range(10)) >= 9


@pytest.mark.parametrize("optimum", [[0.45, 0.5, 0.55, 0.5], [0.03, 0.95, 0.9, 0.08], [0, 1, 1, 0]])
def test_the_optimum_is_found_wherever_it_lies(optimum):
    assert median_best(cube(4), bowl(optimum), 35) < 1e-3


def test_three_parameters_that_matter_are_found_among_thirty():
    assert median_best(cube(30), bowl([0.1, 0.8, 0.25]), 50) < 2e-3


@pytest.mark.parametrize(("factor", "shift"), [(1e-12, 0), (1e290, 0), (3.7, -100), (-1, 5)])
def test_the_search_is_the_same_in_other_units(factor, shift):
    direction = "minimize" if factor > 0 else "maximize"
    other = search(PLANE, lambda x, y: factor * branin(x, y) + shift, 25, direction=direction)
    assert points(other.trials).tolist() == points(search(PLANE, branin, 25).trials).tolist()


@pytest.mark.parametrize(
    "objective",
    [
        pytest.param(lambda x, y: 1e12 if (x, y) == (2.5, 7.5) else branin(x, y), id="one outlier"),
        pytest.param(lambda x, y: 1.7e308 if y > 6 else branin(x, y), id="a penalty on most of the space"),
        pytest.param(lambda x, y: 1e9 + 1e-3 * branin(x, y), id="tiny differences"),
    ],
)
def test_wild_values_do_not_spoil_the_search(objective):
    assert np.median([branin(**search(PLANE, objective, 45, seed).best.params) for seed in range(3)]) < 0.5


def test_equal_values_spread_the_trials_out():
    assert pdist(points(search(cube(2), lambda **_: 1.0, 16).trials)).min() > 0.1


def test_one_point_told_with_different_values_is_no_error():
    study = Study(PLANE, seed=0)
    for index in range(30):
        study.add({"x": 1.0 + index % 2 * 1e-13, "y": 2.0}, 20.0 + index % 5)
    assert search(PLANE, branin, 30, study=study).best.value < 3


def test_integers_choices_and_conditions_are_searched_as_such():
    space = {
        "solver": Choice(["adam", "sgd", "lbfgs"]),
        "momentum": Float(0, 1, when={"solver": "sgd"}),
        "layers": Int(1, 8),
        "units": Int(4, 1024, log=True),
    }

    def loss(solver, layers, units, momentum=None):
        return (
            (4 * (momentum - 0.7) ** 2 if solver == "sgd" else 0.5)
            + (layers - 6) ** 2 / 9
            + math.log(units / 9) ** 2 / 4
        )

    assert median_best(space, loss, 45) < 0.02


def test_a_finite_space_is_searched_without_repeats_by_the_model():
    study = search({"a": Int(1, 6), "b": Choice(list("pqrst"))}, lambda a, b: (a - 2) ** 2 + "rstpq".index(b), 30)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 30
    assert study.best.number < 15


def test_a_choice_of_hundreds_of_values_is_no_obstacle():
    space = {"name": Choice([f"n{i}" for i in range(300)]), "x": Float(0, 1)}
    assert search(space, lambda name, x: (x - 0.2) ** 2, 25).best.value < 1e-3


@pytest.mark.parametrize("step", [None, 5])
def test_the_best_mixture_is_found_on_its_limit(step):
    space = {name: Float(0, 100, step=step) for name in "abcd"}
    assert median_best(space, bowl([60, 25, 15, 0]), 30, require="a + b + c + d == 100") < 4


def test_the_search_seeks_feasibility_and_then_the_best_feasible_value():
    def measured(x0, x1, x2):  # a ball of 0.4% of the cube, away from the free optimum
        return {"value": x0 + x1 + x2, "constraints": [math.dist((x0, x1, x2), (0.8, 0.8, 0.2)) ** 2 - 0.1**2]}

    assert "meets the constraints" in search(cube(3), measured, 4).trials[3].why
    assert median_best(cube(3), measured, 45) < 1.8 - 0.1 * math.sqrt(3) + 0.02


def test_a_failing_region_next_to_the_optimum_is_avoided():
    def objective(**params):
        return math.nan if params["x0"] > 0.72 else bowl([0.75, 0.3, 0.6, 0.4])(**params)

    studies = [search(cube(4), objective, 60, seed) for seed in range(3)]
    assert np.mean([trial.state == "failed" for study in studies for trial in study.trials[20:]]) < 0.25
    assert np.median([study.best.value for study in studies]) < 0.005


@pytest.mark.parametrize("before", [0, 10, 40])
def test_a_batch_is_spread_out(before):
    batch = search(cube(3), bowl([0.2, 0.7, 0.4]), before).ask_batch(16)
    assert pdist(points(batch)).min() > 0.005
    assert np.median(pdist(points(batch))) > 0.1


def test_noise_is_averaged_and_not_chased():
    rng, truth = np.random.default_rng(0), bowl([0.2, 0.7])
    studies = [search(cube(2), lambda **x: truth(**x) + rng.normal(0, 0.05), 50, seed, noisy=True) for seed in range(5)]
    assert np.median([truth(**study.best.params) for study in studies]) < 0.008


def test_several_objectives_fill_their_front():
    def objectives(x0, x1, x2):
        return {"cost": x0, "yield": math.sqrt(x0) - (x1 - 0.3) ** 2 - (x2 - 0.8) ** 2}

    study = search(cube(3), objectives, 40, direction={"cost": "minimize", "yield": "maximize"})
    front = np.array([[trial.value["cost"], -trial.value["yield"]] for trial in study.pareto])
    assert hypervolume(front, np.array([1.0, 0.0])) > 0.94 * 2 / 3
    assert "cost" in study.trials[-1].why and "yield" in study.trials[-1].why


def test_why_gives_a_prediction_in_the_users_units_and_direction():
    trials = search(PLANE, lambda x, y: 1000 - branin(x, y), 40, direction="maximize").trials[15:]
    pattern = r"predicts (\S+) \(95%: (\S+) to (\S+)\), with a \S+% chance of beating the best"
    told = np.array([trial.value for trial in trials])
    value, lower, upper = np.array([re.search(pattern, trial.why).groups() for trial in trials], float).T
    assert ((lower <= value) & (value <= upper)).all()
    assert np.mean((lower <= told) & (told <= upper)) >= 0.75


def test_a_long_study_leaves_a_local_optimum():
    def two_wells(**params):
        return -math.exp(-bowl([0.45] * 3)(**params) / 0.1) - 1.5 * math.exp(-bowl([0.9, 0.1, 0.85])(**params) / 0.01)

    assert median_best(cube(3), two_wells, 200) < -1.4


def test_a_model_of_bounded_size_finds_what_the_exact_one_finds(monkeypatch):
    def rugged(**params):
        x = np.array(list(params.values())) - [0.2, 0.7, 0.6, 0.35]
        return float(np.sum(x**2 + 0.03 * (1 - np.cos(14 * x))))

    def continued():
        study = Study(cube(4), seed=0)
        for point in np.random.default_rng(0).random((700, 4)).tolist():
            study.add(params := dict(zip(cube(4), point, strict=True)), rugged(**params))
        return search(cube(4), rugged, 20, study=study).best

    bounded = continued()
    monkeypatch.setattr(learning, "MAX_ROWS", 10_000)
    exact = continued()
    assert max(bounded.value, exact.value) < 1e-3
    np.testing.assert_allclose(points([bounded]), points([exact]), atol=0.01)


def test_noise_that_hides_the_signal_does_not_hold_the_search_at_the_centre():
    rng, central = np.random.default_rng(0), []
    for seed in range(5):
        study = search(cube(1), lambda x0: rng.normal(), 20, seed, noisy=True)
        central += [abs(trial.params["x0"] - 0.5) < 0.05 for trial in study.trials]
    assert np.mean(central) < 0.25
