import arviz
import numpy as np
import pandas as pd
import pymc
import pytest

from likelier.bsts import AutoRegressive, Level, Model, Regression, Seasonal, Trend
from likelier.integrations.pymc import to_pymc

pytestmark = pytest.mark.filterwarnings("ignore")


def small_case(rows=40):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(rows, 2)), pd.date_range("2026-01-05", periods=rows), ["near", "far"])
    signal = 0.3 * rng.normal(size=rows).cumsum() + 0.6 * data["near"] + np.resize([0.5, 0, -0.5, 0], rows)
    data["sales"] = (10 + signal + rng.normal(size=rows)).mask(np.arange(rows) == 7)
    data["orders"], data["visits"] = rng.poisson(5 * np.exp(signal / 3)), 60
    return data


@pytest.mark.parametrize(
    ("response", "model", "compared"),
    [
        (
            "sales",
            Model([Trend(), AutoRegressive(), Seasonal(4), Regression(forced=True)], scale="linear"),
            ["noise_sd", "level_sd", "slope_sd", "autoregression_sd", "autoregression", "steady_slope", "coefficient"],
        ),
        ("orders", Model([Level(), Regression()], family="poisson", exposure="visits"), ["level_sd", "coefficient"]),
    ],
    ids=["gaussian", "poisson with selection"],
)
def test_our_posterior_agrees_with_pymcs_within_monte_carlo_error(response, model, compared):
    data, controls = small_case(), ["near", "far"]
    ours = model.fit(data, response, controls=controls, draws=4000).to_arviz().posterior
    with to_pymc(model, data, response, controls=controls):
        options = {"chains": 2, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
        theirs = pymc.sample(1500, tune=500, target_accept=0.9, random_seed=0, **options).posterior
    for name in compared:
        both = [np.log(each[name]) if name.endswith("_sd") else each[name] for each in (ours, theirs)]
        means, sds = ([getattr(each, how)(["chain", "draw"]).to_numpy() for each in both] for how in ("mean", "std"))
        error = np.hypot(*(arviz.mcse(each.to_dataset())[name].to_numpy() for each in both))
        assert (np.abs(means[0] - means[1]) < 4 * error).all(), name
        np.testing.assert_allclose(*sds, rtol=0.3, err_msg=name)


@pytest.mark.parametrize(
    ("response", "model", "variable"),
    [
        ("sales", None, "season_7_weights"),
        ("sales", Model([AutoRegressive(3), Seasonal(4, drift=True)], family="student"), "degrees_of_freedom"),
        ("orders", Model([Regression(drift=True)], family="negative_binomial"), "regression_sd"),
        ("orders", Model([Level()], family="binomial", exposure="visits"), "level_sd"),
    ],
)
def test_every_family_and_component_has_a_density(response, model, variable):
    built = to_pymc(model, small_case()[["near", "visits", response]], response)
    assert variable in built.named_vars
    assert np.isfinite(built.compile_logp(mode="FAST_COMPILE")(built.initial_point()))
