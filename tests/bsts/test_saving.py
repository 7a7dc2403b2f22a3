from datetime import date

import numpy as np
import pandas as pd
import pytest

from likelier import Forecast, Impact, causal_impact, forecast
from likelier.bsts import Level, Model, Regression, sampling
from likelier.bsts.moved import moved_controls
from likelier.errors import InputError, NotFoundError

DAYS = pd.date_range("2024-03-01", periods=60, tz="Europe/Berlin", name="day")
DATA = pd.DataFrame(np.random.default_rng(0).normal(100, 2, (60, 3)), DAYS, ["<b>north</b>", 7, "süd"])
QUICK = {"model": Model([Level(), Regression(inclusion={"süd": 0.9})]), "draws": 100}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store.db"


def test_a_reopened_analysis_shows_what_was_saved_without_sampling(store, monkeypatch):
    impact = causal_impact(DATA, ["<b>north</b>", 7], date(2024, 4, 15), end="2024-04-25", **QUICK)
    moved = moved_controls(impact)
    impact.save("launch", store)
    monkeypatch.delattr(sampling.Sampler, "sample")

    opened = Impact.open("launch", store)
    assert opened.to_dict() == impact.to_dict()
    assert opened.summary() == impact.summary()
    assert opened.each[7].effect == impact.each[7].effect
    assert opened.settings["model"] == QUICK["model"]
    assert moved_controls(opened) == moved
    pd.testing.assert_frame_equal(opened.data, impact.data, check_freq=False)
    assert opened.plot().to_dict() == impact.plot().to_dict()
    assert opened.save("copy", store) == 1


def test_a_rerun_equals_a_fresh_analysis_and_earlier_versions_stay(store):
    first = causal_impact(DATA[:50], 7, "2024-04-15", **QUICK)
    assert first.save("launch", store) == 1
    second = Impact.open("launch", store).rerun(DATA[45:].tz_localize(None))
    assert second.to_dict() == causal_impact(DATA, 7, "2024-04-15", **QUICK).to_dict()
    assert second.save("launch", store) == 2
    assert Impact.open("launch", store).effect == second.effect
    assert Impact.open("launch", store, version=1).effect == first.effect


def test_a_rerun_says_when_old_values_change_and_refuses_missing_columns():
    impact = causal_impact(DATA[:50], 7, "2024-04-15", **QUICK)
    assert "changed the values of 2 days" in impact.rerun(DATA[48:] + 1).warnings[-1]
    with pytest.raises(InputError, match="no column 'süd'"):
        impact.rerun(DATA[50:].drop(columns="süd"))


def test_a_forecast_is_saved_too(store):
    result = forecast(DATA.reset_index(drop=True), "süd", 5, draws=100)
    result.save("ahead", store)
    assert Forecast.open("ahead", store).to_dict() == result.to_dict()
    with pytest.raises(NotFoundError, match="Did you mean 'ahead'"):
        Forecast.open("ahaed", store)
