"""Each recursion against the dense joint Gaussian, and against statsmodels."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal, norm

from likelier.bsts.kalman import System, draw_states, gains, one_column, smooth
from likelier.bsts.problem import BLOCK, filter_columns

SHAPES = pytest.mark.parametrize(("lags", "walks"), [([0.6], 0), ([0.5, -0.2, 0.1], 0), ([0.6], 3), ([0.3, 0.2], 2)])


def example(lags, walks, n=40, gaps=(0, 7, 8, 25)):
    rng, m = np.random.default_rng(1), 2 + len(lags) + walks
    shocks = np.array([0.3, 0.02, 0.5, *[0] * (len(lags) - 1), *[0.05] * walks])
    spread = np.where(np.arange(n) < 15, rng.uniform(0.5, 2, n), 1.0)
    spread[list(gaps)] = np.inf
    initial = np.diag(rng.uniform(0.5, 5, m))
    return System(0.8, np.array(lags), shocks, initial, rng.normal(size=(n, walks)), 0.7, spread), rng.normal(size=n)


def matrices(system):
    order, (n, walks) = len(system.lags), system.loadings.shape
    companion = np.vstack([system.lags, np.eye(order)[:-1]])
    transition = block_diag([[1, 1], [0, system.damping]], companion, np.eye(walks))
    return transition, np.hstack([np.tile([1, 0, 1, *[0] * (order - 1)], (n, 1)), system.loadings])


def dense(system):
    """The covariance of all the states, of the states with the known values, and of those values."""
    (transition, loading), n, known = matrices(system), len(system.spread), np.isfinite(system.spread)
    powers = [np.linalg.matrix_power(transition, t) for t in range(n)]
    response = np.block([[powers[t - s] * (s <= t) for s in range(n)] for t in range(n)])
    states = response @ block_diag(system.initial, *[np.diag(system.shocks)] * (n - 1)) @ response.T
    observe = block_diag(*loading)[known]
    return states, states @ observe.T, observe @ states @ observe.T + np.diag(system.noise * system.spread[known])


def log_likelihood(system, values):
    gain = gains(system)
    errors = one_column(system, gain, values)[np.isfinite(system.spread)]
    return norm.logpdf(errors).sum() - gain.log_determinant / 2


@SHAPES
def test_the_likelihood_with_gaps_is_the_dense_gaussians(lags, walks):
    system, values = example(lags, walks)
    expected = multivariate_normal(cov=dense(system)[2]).logpdf(values[np.isfinite(system.spread)])
    assert log_likelihood(system, values) == pytest.approx(expected, abs=1e-8)


@SHAPES
@pytest.mark.parametrize("count", [1, 2, 3, 4, 7])
def test_whitened_columns_have_the_generalised_least_squares_gram(lags, walks, count):
    system, _ = example(lags, walks)
    columns, chosen = np.random.default_rng(2).normal(size=(2 * count, 40)), np.arange(0, 2 * count, 2)
    known = columns[chosen][:, np.isfinite(system.spread)]
    gram = filter_columns(system, gains(system), columns, chosen).gram
    np.testing.assert_allclose(gram, known @ np.linalg.solve(dense(system)[2], known.T), atol=1e-8)


@SHAPES
def test_the_smoother_gives_the_dense_conditional_mean(lags, walks):
    system, values = example(lags, walks)
    _, shared, observed = dense(system)
    expected = shared @ np.linalg.solve(observed, values[np.isfinite(system.spread)])
    np.testing.assert_allclose(smooth(system, gains(system), values).ravel(), expected, atol=1e-8)


@SHAPES
def test_the_simulation_smoother_has_exactly_the_dense_conditional_covariance(lags, walks):
    system, _ = example(lags, walks)
    states, shared, observed = dense(system)
    gain, units = gains(system), np.eye(40 * (len(system.shocks) + 1))
    # A draw is linear in its noise, so unit vectors give a square root of its covariance.
    root = np.array([draw_states(system, gain, np.zeros(40), unit.reshape(40, -1)).ravel() for unit in units])
    np.testing.assert_allclose(root.T @ root, states - shared @ np.linalg.solve(observed, shared.T), atol=1e-7)


@SHAPES
def test_a_long_series_agrees_with_statsmodels_after_the_gain_has_settled(lags, walks):
    from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

    system, values = example(lags, walks, n=2 * BLOCK + 100, gaps=(3, 600, 601, 1100))
    (transition, loading), m, known = matrices(system), len(system.shocks), np.isfinite(system.spread)
    peer = KalmanSmoother(1, m, tolerance=0)
    peer.bind(np.where(known, values, np.nan))
    peer["design"], peer["obs_cov"] = loading.T[None], np.where(known, system.noise * system.spread, 1)[None, None]
    peer["transition"], peer["selection"], peer["state_cov"] = transition, np.eye(m), np.diag(system.shocks)
    peer.initialize_known(np.zeros(m), system.initial)
    expected, gain = peer.smooth(), gains(system)
    assert log_likelihood(system, values) == pytest.approx(expected.llf, abs=1e-5)
    np.testing.assert_allclose(smooth(system, gain, values), expected.smoothed_state.T, atol=1e-6)
    np.testing.assert_allclose(gain.covariance, expected.predicted_state_cov[:, :, -1], atol=1e-6)
    last = filter_columns(system, gain, values[None], np.arange(1)).states[:, 0]
    np.testing.assert_allclose(last, expected.predicted_state[:, -1], atol=1e-6)
