import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.series.calibration import p_values
from benchmarks.series.speed import simulated
from likelier import causal_impact
from likelier.bsts import Level, Model, Regression, sampling
from likelier.bsts.mixing import mixing
from likelier.bsts.model import FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_the_truth_ranks_uniformly_among_the_draws(family, monkeypatch):
    monkeypatch.setattr(sampling, "MAX_DOUBLINGS", 0)
    monkeypatch.setattr(sampling, "MAX_STAGES", 1)
    assert p_values(family, 100, 5, n=30, draws=190).min() > 0.001


def test_r_hat_and_ess_equal_arvizs():
    from arviz_stats.base import array_stats

    rng = np.random.default_rng(0)
    traces = rng.normal(size=(3, 4, 250))
    for t in range(1, 250):
        traces[1, :, t] += 0.7 * traces[1, :, t - 1]
    traces[2, 0] += 0.5
    r_hat, ess = mixing(traces)
    np.testing.assert_allclose(r_hat, array_stats.rhat(traces, method="split"), rtol=1e-9)
    np.testing.assert_allclose(ess, array_stats.ess(traces, method="mean"), rtol=0.05)


def test_a_quantity_that_never_changes_has_no_ess():
    assert np.isnan(mixing(np.full((1, 4, 50), 3.0))).all()


def test_five_true_controls_are_found_among_500():
    impact = causal_impact(simulated(365, 500, 0), "y", 365)
    assert (impact.inclusion.iloc[:5] > 0.9).all()
    assert (impact.inclusion.iloc[5:] > 0.5).sum() <= 2
    assert impact.fit.diagnostics.r_hat.max() < 1.05
    assert impact.fit.diagnostics.ess.min() > 200


def test_the_answer_does_not_depend_on_the_number_of_threads(monkeypatch):
    data, answers = simulated(200, 20, 7), []
    for cores in (1, 3):
        monkeypatch.setattr(sampling, "_usable_cores", lambda cores=cores: cores)
        answers.append(causal_impact(data, "y", data.index[200]).series)
    pd.testing.assert_frame_equal(*answers, check_exact=True)


def test_chains_that_have_not_mixed_run_longer_before_it_is_said(monkeypatch):
    data, model = simulated(60, 2, 0), Model([Level(), Regression()])
    assert not causal_impact(data, "y", 60, model=model).warnings
    monkeypatch.setattr(sampling, "GOOD_ESS", 1e6)
    impact = causal_impact(data, "y", 60, model=model)
    assert impact.fit.diagnostics.thinning == 16
    assert len(impact.fit.paths(1)) == 1000
    assert "did not mix" in impact.warnings[0]


def test_a_rare_counts_rate_has_its_exact_skewed_posterior():
    counts = pd.DataFrame({"y": [0, 1, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0]})
    fit = Model([], family="poisson").fit(counts, "y", draws=8000)
    rates = np.exp(fit.posterior.design.centre + fit.posterior.design.unit * fit.posterior.draws.state[:, 0])
    shares = [0.025, 0.25, 0.5, 0.75, 0.975]
    np.testing.assert_allclose(np.quantile(rates, shares), stats.gamma.ppf(shares, 3) / 12, rtol=0.12)
