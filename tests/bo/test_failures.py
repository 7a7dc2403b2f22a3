import numpy as np

from likelier.bo.failures import chance_of_success
from likelier.bo.history import History, Outcome
from likelier.bo.parameters import Choice, Float
from likelier.bo.space import Space

SPACE = Space({f"x{i}": Float(0, 1) for i in range(6)} | {"solver": Choice(["a", "b", "c"])})


def chances(fails, trials):
    rng = np.random.default_rng(0)
    points, new = SPACE.sample(trials, rng), SPACE.sample(500, rng)
    history, failed = History(SPACE), fails(points)
    history.extend(points, np.where(failed, np.nan, 0)[:, None], outcomes=failed * Outcome.FAILED)
    return chance_of_success(SPACE, history, new), fails(new)


def test_without_failures_every_point_is_sure_to_succeed():
    assert (chances(lambda points: points[:, 0] > 2, 20)[0] == 1).all()


def test_a_failing_range_is_learned_among_parameters_that_do_not_matter():
    chance, fails = chances(lambda points: points[:, 2] > 0.7, 60)
    assert chance[fails].mean() < 0.3 < 0.85 < chance[~fails].mean()


def test_a_failing_choice_is_learned_in_a_long_study():
    chance, fails = chances(lambda points: points[:, 6] < 1 / 3, 3000)
    assert chance[fails].max() < 0.05 < 0.95 < chance[~fails].min()


def test_when_everything_failed_the_chance_is_still_above_zero():
    assert (chances(lambda points: points[:, 0] < 2, 50)[0] > 0).all()
