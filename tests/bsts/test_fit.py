import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from likelier import LikelierError, forecast
from likelier.bsts import AutoRegressive, Holidays, Level, Model, Regression, Seasonal, Trend
from likelier.bsts.model import DEFAULT, FAMILIES

DAYS = pd.date_range("2024-01-01", periods=210)
WEEK = np.sin(2 * np.pi * np.arange(210) / 7)


def frame(**columns):
    return pd.DataFrame(columns, DAYS)


def of_family(family, seed=0):
    """Data, the model behind it, and its true mean."""
    rng = np.random.default_rng(seed)
    x, tries = rng.normal(size=210), rng.integers(20, 60, 210)
    link = -1 + rng.normal(0, 0.02, 210).cumsum() + 0.3 * WEEK + 0.25 * x
    mean = {"gaussian": link, "student": link, "binomial": tries * expit(link)}.get(family, tries * np.exp(link))
    y = {
        "gaussian": lambda: rng.normal(mean, 0.1),
        "student": lambda: mean + 0.1 * rng.standard_t(3, 210),
        "poisson": lambda: rng.poisson(mean),
        "negative_binomial": lambda: rng.poisson(mean * rng.gamma(10, 0.1, 210)),
        "binomial": lambda: rng.binomial(tries, expit(link)),
    }[family]()
    exposure = {} if family in ("gaussian", "student") else {"tries": tries}
    model = Model([Level(), Seasonal(7), Regression()], family=family, exposure="tries" if exposure else None)
    return frame(y=y.astype(float), x=x, **exposure), model, mean


def until(data, rows):
    return data.assign(y=data["y"].where(np.arange(len(data)) < rows))


def test_the_niles_variances_agree_with_durbin_and_koopman():
    from statsmodels.datasets import nile

    posterior = Model([Level()], scale="linear").fit(nile.load_pandas().data, "volume").to_arviz().posterior
    for name, published in (("noise_sd", 15_099), ("level_sd", 1_469.1)):
        low, high = np.quantile(posterior[name] ** 2, [0.25, 0.75])
        assert low < published < high


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_nowcasts_its_own_data_and_fills_its_gaps(family):
    data, model, mean = of_family(family)
    learnt = until(data, 180)
    learnt.iloc[50:60, 0] = np.nan
    fit = model.fit(learnt, "y", draws=400)
    ahead, filled = fit.forecast().series, fit.fill()
    assert list(ahead.index) == list(DAYS[180:])
    assert data["y"][180:].between(ahead["lower"], ahead["upper"]).mean() > 0.8
    assert np.corrcoef(ahead["expected"], mean[180:])[0, 1] > 0.93
    assert np.corrcoef(filled["expected"][50:60], mean[50:60])[0, 1] > 0.85
    assert filled["lower"][:50].equals(data["y"][:50])
    assert 0.7 < fit.diagnostics.errors.std() < 1.7
    assert fit.diagnostics.mixed


@pytest.mark.parametrize("family", FAMILIES)
def test_update_agrees_with_a_fit_from_scratch(family):
    data, model, _ = of_family(family)
    data.iloc[198, 0] = np.nan
    fit = model.fit(data[:195], "y", draws=2000)
    draws = fit.posterior.draws
    fit.update(data[195:197]).update(until(data, 200)[197:])
    assert np.isin(fit._draws.theta, draws.theta).all()  # the old draws still served
    updated, scratch = fit.forecast().total, model.fit(until(data, 200), "y", draws=2000).forecast().total
    assert updated.value == pytest.approx(scratch.value, abs=0.2 * scratch.sd)
    assert updated.sd == pytest.approx(scratch.sd, rel=0.15)
    assert len(fit.components["level"]) == 200


def test_update_refits_when_the_old_draws_no_longer_serve():
    data, model, _ = of_family("gaussian")
    data.iloc[150:, 0] += 5
    fit = model.fit(data[:150], "y").update(until(data, 200)[150:])
    assert fit.forecast().total == model.fit(until(data, 200), "y").forecast().total


def test_update_gives_up_a_chosen_log_scale_when_a_zero_comes():
    data = frame(y=np.exp(np.linspace(3, 8, 210) + np.random.default_rng(0).normal(0, 0.1, 210)))
    fit = Model([Trend()]).fit(data[:209], "y")
    assert fit.model.scale == "log"
    assert fit.update(data[209:] * 0).model.scale == "linear"


def test_update_refuses_rows_that_were_learnt_already():
    data, model, _ = of_family("gaussian")
    fit = model.fit(data[:100], "y")
    with pytest.raises(LikelierError, match="only later rows, not 2024-04-09"):
        fit.update(data[99:105])
    assert fit.rows == 100


def test_components_add_up_and_recover_the_season():
    data, model, mean = of_family("gaussian")
    parts = model.fit(data, "y").components
    assert list(parts) == ["level", "season 7", "regression"]
    assert np.abs(sum(part["expected"] for part in parts.values()) - mean).max() < 0.15
    assert pd.Series(0.3 * WEEK, DAYS).between(parts["season 7"]["lower"], parts["season 7"]["upper"]).mean() > 0.7


def test_a_drifting_coefficient_and_a_drifting_season_are_followed():
    rng, growth = np.random.default_rng(0), np.linspace(0, 3, 210)
    x = rng.normal(size=210)
    data = frame(y=growth * (x + WEEK) + rng.normal(0, 0.2, 210), x=x)
    errors = {}
    for drift in (False, True):
        model = Model([Level(), Seasonal(7, drift=drift), Regression(drift=drift)])
        errors[drift] = (
            (model.fit(until(data, 196), "y", draws=200).forecast().series["expected"] - data["y"]).abs().mean()
        )
    assert errors[True] < errors[False] / 3


def test_an_autoregression_of_order_two_is_recovered():
    y = np.random.default_rng(0).normal(size=600)
    for t in range(2, 600):
        y[t] += 1.1 * y[t - 1] - 0.6 * y[t - 2]
    found = (
        Model([AutoRegressive(2)]).fit(pd.DataFrame({"y": y}), "y", draws=200).to_arviz().posterior["autoregression"]
    )
    np.testing.assert_allclose(found.mean(("chain", "draw")), [1.1, -0.6], atol=0.12)


def test_forced_controls_and_prior_inclusion_are_honoured():
    data = of_family("gaussian")[0].assign(junk=np.random.default_rng(5).normal(size=210))
    regression = Regression(forced=["JUNK"], inclusion={"x": 0})
    assert Model([Level(), regression]).fit(data, "y").inclusion.to_dict() == {"x": 0, "junk": 1}


def test_the_default_chooses_scale_seasons_and_tails_and_says_so():
    rng = np.random.default_rng(0)
    growing = DEFAULT.fit(frame(y=np.exp(np.linspace(3, 6, 210) + 0.3 * WEEK + rng.normal(0, 0.05, 210))), "y")
    assert (growing.model.scale, growing.model.family) == ("log", "gaussian")
    assert "season of 7" in " ".join(growing.assumptions)
    spiky = DEFAULT.fit(frame(y=rng.standard_t(2, 210)), "y")
    assert (spiky.model.scale, spiky.model.family) == ("linear", "student")


def test_a_forecast_uses_the_columns_that_cover_its_horizon():
    data = until(of_family("gaussian")[0], 200)
    assert list(forecast(data, "y", 10).inclusion.index) == ["x"]
    longer = forecast(data, "y", 11)
    assert longer.inclusion.empty
    assert list(longer.series.index) == list(pd.date_range(DAYS[200], periods=11))
    assert json.loads(json.dumps(longer.to_dict(), allow_nan=False))["series"][0]["time"] == "2024-07-19"
    assert "2024-07-29" in longer.summary()
    with pytest.raises(LikelierError, match="needs 'x' for 2024-07-29"):
        forecast(data, "y", 11, controls=["x"])


@pytest.mark.parametrize(
    ("family", "column", "value", "message"),
    [
        ("poisson", "y", -1, "'y' is -1 at 2024-01-06"),
        ("negative_binomial", "y", 2.5, "'y' is 2.5 at 2024-01-06"),
        ("binomial", "y", 99, "'y' is 99 at 2024-01-06, which is more than its exposure 'tries'"),
        ("poisson", "tries", np.nan, "'tries' is blank at 2024-01-06"),
    ],
)
def test_an_impossible_count_is_named_with_its_date(family, column, value, message):
    data, model, _ = of_family(family)
    data = data.astype(float)
    data.loc["2024-01-06", column] = value
    with pytest.raises(LikelierError, match=message):
        model.fit(data, "y")


@pytest.mark.parametrize(
    "build",
    [
        lambda: Seasonal(1),
        lambda: Seasonal(7, harmonics=4),
        lambda: Trend(1.0),
        lambda: AutoRegressive(0),
        lambda: Holidays(days=["13-01"]),
        lambda: Regression(inclusion=2),
        lambda: Model([Level]),
        lambda: Model([Level(), Level()]),
        lambda: Model([Level()], family="gamma"),
        lambda: Model([Level()], family="binomial"),
        lambda: Model([Level(), Holidays("Atlantis")]).fit(of_family("gaussian")[0], "y"),
    ],
)
def test_a_model_that_makes_no_sense_is_refused(build):
    with pytest.raises(LikelierError):
        build()


def test_a_model_survives_json():
    parts = [Trend(0.8), Seasonal(365.25, harmonics=2), Holidays("US", days=["12-24"]), Regression(forced=["a"])]
    for model in (DEFAULT, Model(parts, family="poisson", exposure="visits")):
        assert Model.from_dict(json.loads(json.dumps(model.to_dict()))) == model


def test_arviz_summarises_and_compares_fits():
    import arviz

    data, model, _ = of_family("gaussian")
    data.iloc[7, 0] = np.nan
    exports = {
        "with": model.fit(until(data, 200), "y").forecast().to_arviz(),
        "without": Model([Level()]).fit(data[:200], "y").to_arviz(),
    }
    assert arviz.summary(exports["with"]).loc["coefficient[x]", "mean"] == pytest.approx(0.25, abs=0.03)
    assert exports["with"].predictions["y"].shape == (4, 250, 10)
    assert exports["with"].log_likelihood["time"].size == 199
    assert arviz.compare(exports).index[0] == "with"
    assert "noise_sd" in arviz.plot_trace(exports["without"], backend="matplotlib").viz["trace"]


def test_pointwise_likelihoods_are_those_of_each_value_given_the_others():
    from scipy.stats import norm

    values = np.random.default_rng(0).normal(size=30).cumsum()
    export = Model([Level()]).fit(pd.DataFrame({"y": values - values.mean()}), "y", draws=40).to_arviz()
    noise, level = (float(export.posterior[name][0, 0]) ** 2 for name in ("noise_sd", "level_sd"))
    precision = np.linalg.inv(1e6 + level * np.minimum.outer(range(30), range(30)) + noise * np.eye(30))
    errors = precision @ (values - values.mean()) / np.diag(precision)
    np.testing.assert_allclose(
        export.log_likelihood["y"][0, 0], norm.logpdf(errors, 0, np.diag(precision) ** -0.5), atol=1e-4
    )
