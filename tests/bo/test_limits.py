import numpy as np
import pytest
from scipy import stats

from likelier import Choice, Float, Int, LikelierError, Study
from likelier.bo.space import Space

CUBE = {name: Float(0, 1) for name in "abc"}


def drawn(space, count=2000):
    return np.array([list(space.decode(point).values()) for point in space.sample(count, np.random.default_rng(0))])


def test_a_mixture_is_drawn_evenly_from_its_simplex():
    shares = drawn(Space(CUBE, ["a + b + c == 1"]))
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-12)
    assert stats.kstest(shares[:, 1], stats.beta(1, 2).cdf).statistic < 0.06


def test_a_corner_of_a_thousandth_of_the_box_is_drawn_evenly():
    sums = drawn(Space(CUBE, ["a + b + c <= 0.18"])).sum(axis=1)
    assert sums.max() <= 0.18
    assert stats.kstest(sums / 0.18, stats.beta(3, 1).cdf).statistic < 0.06


def test_a_repaired_point_is_the_nearest_that_meets_the_limit():
    space = Space(CUBE, ["a + b <= 1"])
    repaired = space.repair(np.array([[0.9, 0.7, 0.3], [0.2, 0.3, 0.4]]))
    assert repaired == pytest.approx(np.array([[0.6, 0.4, 0.3], [0.2, 0.3, 0.4]]))
    assert repaired[0, 0] + repaired[0, 1] <= 1


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_shares_in_steps_of_five_sum_to_a_hundred_and_the_search_closes_in(sampler):
    ideal = {"flour": 50, "sugar (g)": 20, "butter": 25, "lambda": 5}
    space = {name: Float(0, 100, step=5) for name in ideal}
    study = Study(space, sampler=sampler, seed=0, require=" + ".join(ideal) + " == 100")
    study.optimize(lambda trial: sum((trial.params[name] - ideal[name]) ** 2 for name in ideal), 60)
    assert {sum(trial.params.values()) for trial in study.trials} == {100}
    assert study.best.value <= 50


@pytest.mark.parametrize("sampler", ["gp", "tpe"])
def test_the_search_works_in_a_thousandth_of_the_box(sampler):
    study = Study(CUBE, sampler=sampler, seed=0, require="a + b + c <= 0.18")
    study.optimize(lambda trial: -trial.params["a"], 40)
    assert all(sum(trial.params.values()) <= 0.18 for trial in study.trials)
    assert study.best.value < -0.15


def test_limits_may_be_chained_and_bracketed():
    a, b, c = drawn(Space(CUBE, ["0.1 <= 2 * (a - b) / 4 <= 0.2", "-c >= -b"]), 200).T
    assert ((a - b >= 0.2) & (a - b <= 0.4) & (c <= b)).all()


@pytest.mark.parametrize(
    ("limit", "cause"),
    [
        ("a + b >= 3", "No point"),
        (["a >= 0.6", "a + b <= 0.5"], "No point"),
        ("2 * n == 7", "No point"),
        ("a * b <= 1", "linear"),
        ("a + d <= 1", "no parameter 'd'"),
        ("a < 1", "<=, >= or =="),
        ("a + b = 1", "Cannot read"),
        ("a / 0 <= 1", "Cannot read"),
        ("a <= 1e999", "finite"),
        ("1 <= 2", "name a parameter"),
        ("kind <= 1", "Float or an Int"),
        ("print('hello') <= a", "only parameters"),
        ("(" * 3000 + "a" + ")" * 3000 + " <= 1", "Cannot read"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_limit_that_cannot_be_read_or_met_is_refused_at_once(limit, cause):
    with pytest.raises(LikelierError, match=cause):
        Study({**CUBE, "n": Int(0, 9), "kind": Choice([1, 2])}, require=limit)
