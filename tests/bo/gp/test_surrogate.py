import numpy as np
import pytest

from likelier.bo.gp.surrogate import MAX_ROWS, Surrogate
from likelier.bo.history import History, Outcome
from likelier.bo.parameters import Float
from likelier.bo.space import Space
from likelier.errors import InputError

SPACE = Space({name: Float(0, 1) for name in "xyz"})
NEW = np.random.default_rng(1).random((200, 3))


def truth(points):
    return 50 + 10 * np.sin(5 * points[:, 0]) + 20 * points[:, 1] ** 2


def history_of(trials, noise=0.0, **columns):
    rng = np.random.default_rng(0)
    points, history = SPACE.sample(trials, rng), History(SPACE)
    history.extend(points, (truth(points) + noise * rng.standard_normal(trials))[:, None], **columns)
    return history


def test_predictions_are_close_repeatable_and_cover_the_truth():
    history = history_of(80, noise=1.0)
    mean, lower, upper = Surrogate(SPACE, history).predict(NEW)
    assert np.abs(mean - truth(NEW)).mean() < 0.6
    assert np.mean((lower < truth(NEW)) & (truth(NEW) < upper)) > 0.85
    assert Surrogate(SPACE, history).predict(NEW).mean.tolist() == mean.tolist()


def test_a_long_study_is_modelled_by_some_of_its_rows_whose_left_out_intervals_are_honest():
    history = history_of(2000, noise=2.0)
    surrogate = Surrogate(SPACE, history)
    _, lower, upper = surrogate.leave_one_out()
    told = history.values[surrogate.rows, 0]
    assert len(told) == MAX_ROWS
    assert 0.92 < np.mean((lower < told) & (told < upper)) < 0.98


def test_a_result_with_a_large_stderr_counts_for_little():
    history = history_of(40, noise=0.2, stderr=0.2)
    history.extend(NEW[:1], truth(NEW[:1]) - 15, stderr=15)
    assert Surrogate(SPACE, history).predict(NEW[:1]).mean == pytest.approx(truth(NEW[:1]), abs=2)


def test_pruned_trials_teach_the_shape_but_not_the_level():
    history = history_of(8, steps=50)
    points = np.random.default_rng(2).random((50, 3))
    history.extend(points, truth(points)[:, None] + 8, outcomes=Outcome.PRUNED, steps=4)
    assert np.abs(Surrogate(SPACE, history).predict(NEW).mean - truth(NEW)).mean() < 1.5


def test_one_value_is_predicted_everywhere_and_none_is_an_error():
    history = History(SPACE)
    history.extend(NEW[:1], np.nan, outcomes=Outcome.FAILED)
    with pytest.raises(InputError, match="No trial has a value"):
        Surrogate(SPACE, history)
    history.extend(NEW[1:2], 7.0)
    assert (np.array(Surrogate(SPACE, history).predict(NEW)) == 7).all()
