import numpy as np

from likelier import Float
from likelier.bo.history import History, Outcome
from likelier.bo.space import Space
from likelier.bo.tpe import ranking
from likelier.bo.tpe.ranking import Ranking

SPACE = Space({"x": Float(0, 1)})


def history_of(values, **details):
    values = np.array(values, float).reshape(len(values), -1)
    history = History(SPACE, signs=[1] * values.shape[1])
    history.extend(np.random.default_rng(0).random((len(values), 1)), values, **details)
    return history


def order(history):
    return Ranking(history).best_first(np.random.default_rng(0)).tolist()


def test_pruned_trials_follow_complete_ones_by_how_far_they_got_and_failed_ones_come_last():
    outcomes = [Outcome.FAILED, *[Outcome.PRUNED] * 3, Outcome.COMPLETE, Outcome.COMPLETE]
    history = history_of([np.nan, 1, 0, 2, 9, 8], outcomes=outcomes, steps=[1, 4, 4, 8, 50, 20])
    assert order(history) == [5, 4, 3, 2, 1, 0]


def test_infeasible_trials_follow_feasible_ones_by_their_excess_whatever_its_units():
    constraints = np.array([[1, 0], [0, 1e6], [0.1, 1e5], [-1, -1], [np.nan, np.nan], [1, 1e6]])
    assert order(history_of([1, 2, 3, 9, 8, 0], constraints=constraints)) == [4, 3, 2, 0, 1, 5]


def test_a_lucky_value_with_a_large_error_is_not_the_best():
    assert order(history_of([1.0, 1.2], stderr=[[2.0], [0.1]])) == [1, 0]


def test_trials_of_an_earlier_space_count_until_there_are_enough_new_ones():
    assert order(history_of([0, 1, 2], inside=[False, True, True]))[0] == 0
    assert 0 not in order(history_of(range(30), inside=np.arange(30) > 0))


def test_a_long_history_is_cut_to_its_best_and_latest_trials():
    values = np.random.default_rng(1).random(5000)
    assert set(order(history_of(values))) == {
        *values.argsort()[: ranking.KEPT_BEST],
        *range(5000 - ranking.KEPT_RECENT, 5000),
    }


def test_trade_offs_reach_along_a_concave_front_and_keep_its_ends():
    angles = np.random.default_rng(0).permutation(np.linspace(0, np.pi / 2, 2000))
    ranked, rng = Ranking(history_of(np.column_stack([np.cos(angles), 1e6 * np.sin(angles)]))), np.random.default_rng(0)
    rankings = [ranked.best_first(rng) for _ in range(300)]
    assert np.histogram([angles[rows[0]] for rows in rankings], 6, (0, np.pi / 2))[0].min() > 10
    assert len(rankings[-1]) < 250
    assert {angles.argmin(), angles.argmax()} <= set(rankings[-1])
