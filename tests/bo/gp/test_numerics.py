"""The Gaussian process against scikit-learn, and its gradients against finite differences."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge

from likelier.bo.gp.acquisition import Acquisition
from likelier.bo.gp.descent import descend
from likelier.bo.gp.encoding import Encoding
from likelier.bo.gp.fitting import EXACT, Fitter, Observations
from likelier.bo.gp.posterior import Posterior, Prior
from likelier.bo.gp.values import Gaps
from likelier.bo.parameters import Choice, Float, Int
from likelier.bo.pareto import hypervolume, open_boxes
from likelier.bo.space import Space

LENGTHS, VARIANCE = np.array([0.3, 0.8, 2.0]), 1.7
KERNEL = VARIANCE * Matern(LENGTHS, nu=2.5)
NEW = np.random.default_rng(1).random((9, 3))


def posterior(seed=0, bends=(0, 0, 0), bowl=0.0, rows=25):
    rng = np.random.default_rng(seed)
    inputs = rng.random((rows, 3))
    targets = np.sin(inputs @ rng.normal(0, 3, 3))
    prior = Prior(1 / LENGTHS, np.array(bends, float), VARIANCE, np.full(3, bowl))
    return Posterior(prior, inputs, targets, rng.uniform(0.001, 0.05, rows))


def differences(function, point, step=3e-5):
    return np.array([function(point + move) - function(point - move) for move in step * np.eye(len(point))]) / 2 / step


def improvement(posteriors, front, reference, constraints=()):
    thresholds = np.full(len(constraints), 0.2)
    return Acquisition([*posteriors, *constraints], *open_boxes(np.array(front), np.array(reference)), thresholds, 1.0)


@pytest.mark.parametrize("bends", [(0, 0, 0), (2, -3, 0.1)])
def test_mean_variance_and_likelihood_equal_scikit_learns(bends):
    def warp(inputs):
        return np.expm1(inputs * bends) / np.expm1(bends) if any(bends) else inputs

    ours = posterior(bends=bends)
    theirs = GaussianProcessRegressor(KERNEL, alpha=ours.noise, optimizer=None).fit(warp(ours.inputs), ours.targets)
    np.testing.assert_allclose(ours.predict(NEW), theirs.predict(warp(NEW), return_std=True), atol=1e-7)
    assert ours.log_likelihood() - 25 / 2 * np.log(2 * np.pi) == pytest.approx(theirs.log_marginal_likelihood())


def test_the_mean_equals_kernel_ridge_regression():
    ours = posterior()
    ridge = KernelRidge(alpha=1, kernel="precomputed").fit(KERNEL(ours.inputs), ours.targets, 1 / ours.noise)
    np.testing.assert_allclose(ours.predict(NEW)[0], ridge.predict(KERNEL(NEW, ours.inputs)), atol=1e-7)


def test_leaving_one_out_equals_fitting_without_it():
    whole = posterior(bowl=0.7)
    without = Posterior(whole.prior, whole.inputs[1:], whole.targets[1:], whole.noise[1:])
    (mean,), (sd,) = without.predict(whole.inputs[:1])
    assert np.array(whole.leave_one_out())[:, 0] == pytest.approx([mean, np.sqrt(sd**2 + whole.noise[0])])


def test_the_gradient_of_the_likelihood_equals_finite_differences():
    space = Space({"c": Choice(["a", "b", "c"]), "x": Float(0, 1), "y": Float(0, 1, when={"c": "a"}), "i": Int(1, 9)})
    rng, encoding = np.random.default_rng(0), Encoding(space)
    gaps = Gaps(rng.lognormal(size=20)).gaps
    seen = Observations(encoding.inputs(space.sample(20, rng)), gaps, rng.random(20) / 5, rng.integers(0, 2, 20) * 0.8)
    fitter = Fitter(encoding, EXACT)
    vector = fitter.estimate + rng.normal(0, 0.4, len(fitter.estimate))
    numerical = differences(lambda vector: fitter.log_posterior(vector, seen)[0], vector)
    np.testing.assert_allclose(fitter.log_posterior(vector, seen)[1], numerical, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("front", "constraints"),
    [([[-0.5]], 0), ([[-40.0]], 0), ([[0.0]], 2), ([[-1, 0.5], [0.2, -0.4]], 1), ([[0, 0.5, -1], [0.2, -0.4, 0]], 0)],
)
def test_the_gradient_of_the_acquisition_equals_finite_differences(front, constraints):
    m = len(front[0])
    models = [posterior(seed, bends=(1, -2, 0), bowl=0.4) for seed in range(m + constraints)]
    acquisition = improvement(models[:m], front, np.ones(m), models[m:])
    for point, gradient in zip(NEW, acquisition.loss(NEW)[1], strict=True):
        numerical = differences(lambda point: acquisition.loss(point[None])[0][0], point)
        np.testing.assert_allclose(gradient, numerical, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("z", [3, 0, -5, -19.9, -20.1, -300])
def test_log_expected_improvement_is_accurate_however_far_the_best_is(z):
    model = posterior()
    (mean,), (sd,) = model.predict(NEW[:1])
    area = integrate.quad(lambda gain: gain * np.exp(z * gain - gain**2 / 2), 0, 40 / max(-z, 1))[0]
    loss = improvement([model], [[mean + z * sd]], [1e3]).loss(NEW[:1])[0][0]
    assert -loss == pytest.approx(np.log(sd * area) + stats.norm.logpdf(z), abs=1e-6)


def test_expected_hypervolume_improvement_equals_simulation():
    models, reference = [posterior(seed, rows=3) for seed in range(3)], np.full(3, 2.0)
    front = np.array([[-1, 0.5, 0.3], [0.2, -0.8, 0.6], [0.7, 0.1, -0.5]])
    means, sds = np.array([model.predict(NEW[:1]) for model in models])[:, :, 0].T
    draws = means + sds * stats.qmc.MultivariateNormalQMC(np.zeros(3), rng=0).random(512)
    gains = [hypervolume(np.vstack([front, draw]), reference) - hypervolume(front, reference) for draw in draws]
    assert np.exp(-improvement(models, front, reference).loss(NEW[:1])[0][0]) == pytest.approx(np.mean(gains), rel=0.02)


def test_descent_finds_the_bounded_minimum_that_scipy_finds():
    def loss(points):
        return optimize.rosen(points.T), np.array([optimize.rosen_der(point) for point in points])

    starts = np.random.default_rng(0).uniform(0, 0.7, (5, 4))
    low, high = np.zeros_like(starts), np.full_like(starts, 0.7)
    found = descend(loss, starts, np.tile(np.eye(4), (5, 1, 1)), low, high, steps=300, reach=0.3, gain=1e-12)
    expected = optimize.minimize(optimize.rosen, starts[0], bounds=[(0, 0.7)] * 4).x
    np.testing.assert_allclose(found, np.tile(expected, (5, 1)), atol=1e-3)


def test_gaps_keep_the_order_close_up_an_outlier_and_map_back():
    values = np.array([5.0, 3.0, 1e12, 4.0, 3.0, 9.0, 3.5])
    gaps = Gaps(values)
    assert gaps.gaps.tolist() == [1, 0, 30, 0.5, 0, 3, 0.25]
    np.testing.assert_allclose(gaps.to_values(np.append(gaps.gaps, -1)), np.append(values, 1))


def test_noise_discounts_the_improvement_by_the_share_of_doubt_that_is_the_means():
    model, box = posterior(), open_boxes(np.array([[0.0]]), np.array([9.0]))
    plain, noisy = (Acquisition([model], *box, np.empty(0), 1.0, each) for each in (False, True))
    variance = model.predict(NEW)[1] ** 2
    discount = np.exp(plain.loss(NEW)[0] - noisy.loss(NEW)[0])
    np.testing.assert_allclose(discount, variance / (variance + np.median(model.noise)))
    slopes = differences(lambda point: noisy.loss(point[None])[0][0], NEW[0])
    np.testing.assert_allclose(noisy.loss(NEW[:1])[1][0], slopes, rtol=1e-4, atol=1e-6)
