import json

import numpy as np
import pandas as pd
import pytest

from likelier import backtest, causal_impact, power
from likelier.bsts import Level, Model, Regression
from likelier.bsts.moved import moved_controls
from likelier.bsts.refits import watching
from likelier.errors import InputError

PLAIN = Model([Level(), Regression()], scale="linear")
QUICK = {"model": PLAIN, "draws": 200}
START = 100


def markets(seed=0, rows=120, noise=(1, 1, 1, 1)):
    rng = np.random.default_rng(seed)
    shared = 100 + rng.normal(0, 3, (rows, 1))
    return pd.DataFrame(shared + rng.normal(0, noise, (rows, len(noise))), columns=list("abcd")[: len(noise)])


def lifted(*names, by=10):
    data = markets()
    data.loc[START:, list(names)] += by
    return data


@pytest.fixture(scope="module")
def impact():
    return causal_impact(lifted("a"), "a", START, **QUICK)


def test_a_real_effect_outranks_its_placebos(impact):
    placebos = impact.placebos()
    assert placebos.table["kind"].value_counts().to_dict() == {"earlier date": 27, "untreated series": 3}
    assert (placebos.rank, placebos.p_value) == (1, 1 / 31)
    assert placebos.false_alarm_rate < 0.15
    assert not placebos.moved.moved
    assert json.loads(json.dumps(placebos.to_dict(), allow_nan=False))["rank"] == 1


def test_a_placebo_is_the_same_analysis_and_never_sees_the_intervention(impact):
    table = impact.placebos().table
    assert ((table["score"].abs() > 1) == table["significant"]).all()
    earlier, other = table[table["kind"] == "earlier date"], table.set_index("response").loc["b"]
    assert earlier["end"].max() < START
    first = earlier.iloc[0]
    assert causal_impact(markets(), "a", first["start"], end=first["end"], **QUICK).effect.value == first["effect"]
    assert causal_impact(markets().drop(columns="a"), "b", START, **QUICK).effect.value == other["effect"]


def test_evidence_is_computed_when_asked_for_and_only_once():
    steps = []
    with watching(lambda *step: steps.append(step)):
        impact = causal_impact(lifted("a"), "a", START, **QUICK)
        assert not steps
        assert moved_controls(impact) is moved_controls(impact)
    assert steps == [("Checking the controls", done, 3) for done in (1, 2, 3)]


def test_a_control_that_moved_is_named_with_the_estimate_without_it():
    impact = causal_impact(lifted("a", "c"), "a", START, **QUICK)
    check = moved_controls(impact)
    assert list(check.moved) == ["c"]
    assert check.matters
    assert impact.effect.upper < check.without.effect.lower < 200 < check.without.effect.upper
    assert "c by +" in check.summary()
    assert "may be hidden" in check.summary()


def test_of_two_controls_the_one_that_moved_is_named():
    impact = causal_impact(lifted("a", "c"), "a", START, controls=["b", "c"], **QUICK)
    assert list(moved_controls(impact).moved) == ["c"]


def test_placebos_say_so_when_there_is_too_little_history():
    placebos = causal_impact(markets(rows=12), "a", 8, controls=[], **QUICK).placebos()
    assert placebos.false_alarm_rate is None
    assert "No placebo could be run" in placebos.summary()


def test_a_backtest_scores_forecasts_that_did_not_see_their_future():
    data = markets()
    result = backtest(data, "a", 5, origins=6, compare={"level": Model([Level()])}, **QUICK)
    scores, own = result.scores, result.forecasts.query("model == 'model'")
    errors = own["expected"] - own["observed"]
    assert scores.index.tolist() == ["model", "level", "naive"]
    assert own["origin"].unique().tolist() == [89, 94, 99, 104, 109, 114]
    expected = [errors.mean(), np.var(errors), np.sqrt(np.mean(errors**2))]
    assert scores.loc["model", ["bias", "variance", "rmse"]].tolist() == pytest.approx(expected)
    assert scores.loc["model", "coverage"] == own["observed"].between(own["lower"], own["upper"]).mean() > 0.8
    assert result.best == "model"
    assert result.by_step.loc["naive", "against_naive"].tolist() == [1] * 5
    naive = result.forecasts.query("model == 'naive'")
    assert naive["expected"].tolist() == data["a"][naive["origin"]].tolist()

    data.loc[115:, "a"] += 50
    assert backtest(data, "a", 5, origins=6, **QUICK).forecasts["expected"][:30].tolist() == own["expected"].tolist()


def test_the_naive_forecast_repeats_the_season():
    days = pd.date_range("2024-01-01", periods=70)
    data = pd.DataFrame({"y": 100 + 30 * (days.day_of_week > 4) + np.random.default_rng(0).normal(size=70)}, days)
    naive = backtest(data, "y", 7, origins=1, draws=100).forecasts.query("model == 'naive'")
    assert naive["expected"].tolist() == data["y"].iloc[-14:-7].tolist()


def test_the_promised_effect_is_found_about_as_often_as_promised():
    plan = power(markets(rows=400), "a", [5], model=PLAIN)
    lift = plan.table["relative_effect"].item()
    found = []
    for seed in range(1, 81):
        data = markets(seed, rows=205)
        data.loc[200:, "a"] *= 1 + lift
        found.append(causal_impact(data, "a", 200, model=PLAIN, draws=200, chains=1).effect.lower > 0)
    assert 0.65 < np.mean(found) < 0.95


def test_quieter_markets_and_longer_experiments_show_smaller_effects():
    plan = power(markets(noise=(4, 0.5, 0.5, 2)), durations=[2, 12], markets=["a", "b", "d"], model=PLAIN)
    assert plan.ranking.index.tolist() == ["b", "d", "a"]
    assert (plan.ranking[12] < plan.ranking[2]).all()
    assert "b is the best one to treat" in plan.summary()


def test_a_series_that_goes_below_zero_is_planned_in_its_own_units():
    plan = power(markets(rows=40) - 100, "a", 4, model=PLAIN)
    assert plan.to_dict()["table"][0]["relative_effect"] is None
    assert 0.7 < plan.table["average_effect"].item() < 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: backtest(data, "a", 100), "shorten it"),
        (lambda data: backtest(data, "a", 0), "horizon"),
        (lambda data: backtest(data, "a", 5, compare=["level"]), "dict of models"),
        (lambda data: power(data, "a", 100), "shorter durations"),
        (lambda data: power(data, "a", [0]), "duration"),
        (lambda data: power(data, "a", power=80), "such as 0.8"),
        (lambda data: power(data, "a", markets=["b"]), "not both"),
        (lambda data: power(data, "z"), "no column 'z'"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(call, message):
    with pytest.raises(InputError, match=message):
        call(markets())
