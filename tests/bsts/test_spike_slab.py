from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_t

from likelier.bsts.mcmc import choose_columns
from likelier.bsts.spike_slab import Prior, Selection, draw_regression, factorise, flip_controls

ROWS, CONTROLS = 30, 8
SLAB, POOL, FIXED = 0.3, 2.0, 1.5


@pytest.fixture(scope="module")
def regression():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(1 + CONTROLS, ROWS))
    x[2] = x[1] + 0.3 * x[2]
    y = np.array([1, 0.6, 0, 0.4, -0.3, 0, 0, 0.2, 0]) @ x + rng.normal(size=ROWS)
    log_odds = np.array([np.inf, *rng.normal(size=CONTROLS) / 2])
    groups, ones = np.array([2] + [0] * CONTROLS), np.ones(3)
    return x, y, Prior(np.ones(9), groups, ones, ones, 1, log_odds, rng.normal(size=9) / 2, 2 + ROWS / 2, 3.0)


def coefficient_covariance(included):
    covariance = np.diag(np.array([FIXED] + [SLAB] * CONTROLS) * included)
    covariance[1:, 1:] += np.outer(included[1:], included[1:]) * POOL / max(included[1:].sum(), 1) ** 2
    return covariance


def dense_evidence(x, y, included):
    return multivariate_t(shape=3 / 2 * (np.eye(ROWS) + x.T @ coefficient_covariance(included) @ x), df=4).logpdf(y)


def gram_of(x, y):
    return np.vstack([x, y]) @ np.vstack([x, y]).T


@pytest.mark.parametrize("visits", [1.0, 0.4])
def test_inclusion_probabilities_equal_the_enumeration_of_all_256_models(regression, visits):
    x, y, prior = regression
    models = np.array([(True, *flags) for flags in product([False, True], repeat=CONTROLS)])
    log_priors = models[:, 1:] @ prior.log_odds[1:] + prior.log_size[models[:, 1:].sum(axis=1)]
    exact = softmax(log_priors + [dense_evidence(x, y, model) for model in models]) @ models
    selection, rng = Selection(models[0].copy(), np.array([SLAB, POOL, FIXED])), np.random.default_rng(0)
    gram, chances, seen = gram_of(x, y), np.full(9, visits), []
    for _ in range(6000):
        chosen = choose_columns(selection.included, chances, rng)
        flip_controls(prior, selection, gram[np.ix_(chosen, chosen)], chosen, chances, False, rng)
        seen.append(selection.included.copy())
    assert ((exact > 0.1) & (exact < 0.9)).sum() >= 4
    np.testing.assert_allclose(np.mean(seen, axis=0), exact, atol=0.035)


def test_the_evidence_is_the_dense_student_t_up_to_a_constant(regression):
    x, y, prior = regression
    differences = [
        factorise(prior, Selection(included, np.array([SLAB, POOL, FIXED])), gram_of(x, y), np.arange(10))[1]
        - dense_evidence(x, y, included)
        for included in (np.arange(9) < size for size in range(1, 10))
    ]
    assert np.ptp(differences) < 1e-9


def test_coefficients_are_drawn_round_the_ridge_solution(regression):
    x, y, prior = regression
    included, rng = np.arange(9) % 3 != 2, np.random.default_rng(0)
    selection = Selection(included, np.array([SLAB, POOL, FIXED]))
    factor, _ = factorise(prior, selection, gram_of(x, y), np.arange(10))
    drawn = np.array([draw_regression(prior, selection, factor, rng).coefficients[:-1] for _ in range(2000)])
    covariance = coefficient_covariance(included)
    exact = covariance @ x @ np.linalg.solve(np.eye(ROWS) + x.T @ covariance @ x, y)
    assert (np.abs(drawn.mean(axis=0) - exact) <= 4 * drawn.std(axis=0) / np.sqrt(2000)).all()
