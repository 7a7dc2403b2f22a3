"""Simulation-based calibration (Talts et al. 2018): draw from the prior, simulate data, fit, and rank the truth.

If the sampler is right, the ranks are uniform. The data are simulated here, from the model as the docs state it.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import chisquare

from benchmarks.series.tables import print_table
from likelier.bsts.counts import SIZE_CENTRE, SIZE_WIDTH, Counts
from likelier.bsts.families import CODES, score
from likelier.bsts.mcmc import DEGREES_CENTRE, DEGREES_WIDTH, FEWEST_DEGREES
from likelier.bsts.model import FAMILIES
from likelier.bsts.prediction import project
from likelier.bsts.problem import Dynamics, Problem
from likelier.bsts.sampling import Sampler
from likelier.bsts.spike_slab import Prior

KEPT = 19  # so a rank is one of 20
CENTRE, WIDTH = np.array([-2.5, -3.5, -0.5, 0.3]), np.array([1.5, 1.0, 1.5, 1.2])
DAMPING, LEAST, UNIT, TRIES = 0.8, 0.3, 0.25, 12.0
GROUP_SHAPE, GROUP_RATE, SCALE_SHAPE, SCALE_RATE = 3.0, 2.0, 3.0, 2.0


def ranks(family: str, seed: int, n: int = 50, draws: int = 380) -> dict[str, int]:
    """One model with a trend, an autoregression, a fixed column, three controls and two gaps."""
    rng, counted = np.random.default_rng(seed), family in CODES
    theta = rng.normal(CENTRE, WIDTH)
    level, slope, lingering = np.exp([theta[0], theta[0] + theta[1], theta[2]])
    variances = np.array([1, level, slope, lingering])
    if not counted:
        variances[[0, 3]] /= 1 + lingering
        variances /= variances.sum()
    scale = 1.0 if counted else np.sqrt(SCALE_RATE / rng.gamma(SCALE_SHAPE))
    noise_sd, *sds = scale * np.sqrt(variances)
    lag = LEAST + (1 - LEAST) * expit(theta[3])
    state, states = rng.normal(0, [scale, sds[1] / np.sqrt(1 - DAMPING**2), sds[2] / np.sqrt(1 - lag**2)]), []
    for _ in range(n + 1):
        states.append(state[0] + state[2])
        state = rng.normal([state[0] + state[1], DAMPING * state[1], lag * state[2]], sds)
    slab, pool, fixed = scale * np.sqrt(GROUP_RATE / rng.gamma(GROUP_SHAPE, size=3))
    included = rng.random(3) < 0.5
    mean = rng.normal(0, pool / max(included.sum(), 1))
    coefficients = np.array([rng.normal(0, fixed), *(included * rng.normal(mean, slab, 3))])
    x = rng.normal(0, 0.5, (4, n))
    signal = coefficients @ x + states[:n]
    shape = rng.normal(*((SIZE_CENTRE, SIZE_WIDTH) if counted else (DEGREES_CENTRE, DEGREES_WIDTH)))
    link = np.minimum(1 + UNIT * signal, 30)
    values = {
        "gaussian": lambda: rng.normal(signal, noise_sd),
        "student": lambda: signal + noise_sd * rng.standard_t(FEWEST_DEGREES + np.exp(shape), n),
        "poisson": lambda: rng.poisson(np.exp(link)),
        "negative_binomial": lambda: rng.poisson(np.exp(link) * rng.gamma(np.exp(shape), np.exp(-shape), n)),
        "binomial": lambda: rng.binomial(int(TRIES), expit(link)),
    }[family]().astype(float)
    values[[10, 11]] = np.nan

    response, spread, counts = np.nan_to_num(values), np.where(np.isnan(values), np.inf, 1.0), None
    if counted:
        counts = Counts(CODES[family], values, np.full(n, TRIES), np.ones(n), UNIT)
        rough = np.log((response + 0.5) / (TRIES + 0.5 - response if family == "binomial" else 1))
        response, spread = score(counts, (rough[None] - 1) / UNIT, SIZE_CENTRE)
    dynamics = Dynamics(DAMPING, 1, LEAST, np.arange(3), np.ones(3), 1.0, not counted, CENTRE, WIDTH)
    groups = np.array([2, 0, 0, 0]), np.full(3, GROUP_SHAPE), np.full(3, GROUP_RATE)
    sizes = np.array([np.inf, 0, 0, 0]), np.zeros(4)
    prior = Prior(np.ones(4), *groups, 1, *sizes, 0.0 if counted else SCALE_SHAPE + (n - 2) / 2, SCALE_RATE)
    problem = Problem(np.vstack([x, response]), np.empty((n, 0)), spread, np.zeros(4), dynamics, prior)
    found = Sampler(problem, seed, student=family == "student", counts=counts).sample(draws, 1).draws

    pairs = {
        "level": (theta[0], found.theta[:, 0]),
        "slope": (theta[1], found.theta[:, 1]),
        "autoregression": (theta[2], found.theta[:, 2]),
        "its correlation": (theta[3], found.theta[:, 3]),
        "scale": (scale, found.scale),
        "fixed coefficient": (coefficients[0], found.coefficients[:, 0]),
        "control": (coefficients[1], found.coefficients[:, 1]),
        "model size": (included.sum(), np.count_nonzero(found.coefficients[:, 1:], axis=1)),
        "next state": (states[n], project(dynamics, found, found.scale, np.empty((1, 0)), rng)[:, 0]),
    }
    if family in ("student", "negative_binomial"):
        pairs["tails"] = shape, found.shape
    if counted:
        del pairs["scale"]
    thinned = {name: (truth, values[:: draws // KEPT][:KEPT]) for name, (truth, values) in pairs.items()}
    return {
        name: (kept < truth).sum() + rng.integers((kept == truth).sum() + 1) for name, (truth, kept) in thinned.items()
    }


def p_values(family: str, simulations: int, bins: int, **sizes: int) -> pd.Series:
    """Of the chi-squared test that each quantity's ranks are uniform."""
    table = pd.DataFrame([ranks(family, seed, **sizes) for seed in range(simulations)])
    return table.apply(lambda column: chisquare(np.bincount(column * bins // (KEPT + 1), minlength=bins)).pvalue)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--simulations", type=int, default=500)
    simulations = parser.parse_args().simulations
    results = ((family, p_values(family, simulations, 10)) for family in FAMILIES)
    print_table(
        {"family": family, "quantities": len(values), "least p": f"{values.min():.3f}", "of": values.idxmin()}
        for family, values in results
    )


if __name__ == "__main__":
    main()
