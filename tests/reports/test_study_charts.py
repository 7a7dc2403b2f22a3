import json
import math
import re
from html import unescape

import numpy as np
import pytest
import vl_convert

from likelier import Choice, Float, Int, LikelierError, Study
from likelier.reports.study_charts import study_chart

NAMES = ["a.b[0]", "<b>\"x\" & 'y'</b>", "datum.z: Q\\", "value"]


def texts(chart):
    svg = vl_convert.vegalite_to_svg(chart.to_dict(validate=False))
    return {unescape(text) for text in re.findall(r">([^<]+)</(?:text|tspan)>", svg)}


def rows(chart):
    return [row for data in chart.to_dict(validate=False)["datasets"].values() for row in data]


def finished(values, **settings):
    study = Study({"x": Float(0, 1)}, sampler="random", seed=0, **settings)
    for value in values:
        study.tell(study.ask(), value)
    return study


def test_the_overview_draws_all_that_applies_and_shows_any_name_as_typed():
    kinds = [Float(1e-3, 1, log=True), Int(1, 20), Choice([None, True, 1, "1"]), Float(0, 1, when={NAMES[2]: True})]

    def train(trial):
        for step in range(10):
            trial.report(step, loss := trial.params[NAMES[0]] + trial.params[NAMES[1]] / (1 + step))
            if trial.should_stop():
                break
        return math.nan if trial.number == 5 else loss

    study = Study(dict(zip(NAMES, kinds, strict=True)) | {"fixed": Float(1, 1)}, sampler="random", seed=0)
    study.optimize(train, 25)
    study.plot().to_dict()  # checks it against Vega-Lite's schema
    shown = texts(study.plot())
    assert {"Progress", "Learning curves", "Importances", "Effects", "Pairs", "Model check", *NAMES} <= shown
    assert {"pruned", "failed", "1", '"1"'} <= shown
    assert "Pareto front" not in shown


def test_progress_follows_the_best_feasible_value_in_the_users_direction():
    study = finished([1, 3, 2], direction="maximize")
    study.tell(study.ask(), 9, constraints=[1])
    study.tell(study.ask(), 4)
    line = [(row["trial"], row["value"]) for row in rows(study.plot("progress")) if row["state"] == "best"]
    assert line == [(0, 1), (1, 3), (4, 4), (4, 4)]


def test_one_absurd_value_is_drawn_at_the_edge_and_does_not_flatten_the_rest():
    chart = finished([3, 4, 1e12, 2, 5, 1, 2.5]).plot("progress")
    assert [row["trial"] for row in rows(chart) if row.get("shape") == "triangle-up"] == [2]
    assert {"1", "3", "5"} <= texts(chart)


def test_the_pareto_chart_marks_the_front():
    values = [{"cost": 1, "gain": 1}, {"cost": 2, "gain": 3}, {"cost": 3, "gain": 2}]
    chart = study_chart(finished(values, direction={"cost": "minimize", "gain": "maximize"}), "pareto", narrow=True)
    assert {(row["x"], row["y"]) for row in rows(chart) if row["state"] == "best"} == {(1, 1), (2, 3)}
    assert "gain (higher is better)" in texts(chart)


@pytest.mark.parametrize("values", [[1.0], [math.nan], [2.0, 2.0, 2.0], [1e-300, 1e300, -1e300]])
def test_a_study_with_little_to_show_still_draws(values):
    assert "Progress" in texts(finished(values).plot())


@pytest.mark.parametrize(
    ("values", "kind", "message"),
    [
        ([], None, "needs a finished trial"),
        ([1], "effects", "at least 2 trials"),
        ([1, 2], "pareto", "several objectives"),
        ([1, 2], "curves", "call `report`"),
        ([1, 2], "effect", "Did you mean 'effects'"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_why(values, kind, message):
    with pytest.raises(LikelierError, match=message):
        finished(values).plot(kind)


def test_a_chart_of_thousands_of_trials_stays_small_and_keeps_the_best():
    study = finished(np.random.default_rng(0).random(5000).tolist())
    assert len(json.dumps(study.plot().to_dict(validate=False))) < 300_000
    assert study.best.number in {row["trial"] for row in rows(study.plot("progress"))}
