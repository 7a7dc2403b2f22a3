"""What each family of noise means outside the sampler: its draws, its density and its pseudo-observations."""

import numpy as np
from scipy.special import expit, gammaln

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.counts import BINOMIAL, NEGATIVE_BINOMIAL, POISSON, Counts
from likelier.bsts.mcmc import FEWEST_DEGREES

CODES = {"poisson": POISSON, "negative_binomial": NEGATIVE_BINOMIAL, "binomial": BINOMIAL}
MAX_LOG_MEAN = 36.0  # NumPy draws no count beyond this


def degrees(shape: Vector) -> Vector:
    return FEWEST_DEGREES + np.exp(shape)


def add_noise(
    family: str, link: Matrix, sd: Vector, shape: Vector, exposure: Vector, rng: np.random.Generator
) -> Matrix:
    """Observations round (draws, periods) values of the link. `sd` and `shape` are by draw, `exposure` by period."""
    if family == "gaussian":
        return link + sd[:, None] * rng.standard_normal(link.shape)
    if family == "student":
        return link + sd[:, None] * rng.standard_t(degrees(shape)[:, None], link.shape)
    if family == "binomial":
        return rng.binomial(exposure.astype(np.int64), expit(link)).astype(float)
    mean = exposure * np.exp(np.minimum(link, MAX_LOG_MEAN))
    if family == "negative_binomial":
        size = np.exp(shape)[:, None]
        mean *= rng.gamma(size, 1 / size, link.shape)
    return rng.poisson(np.minimum(mean, np.exp(MAX_LOG_MEAN))).astype(float)


def log_density(family: str, values: Vector, link: Matrix, sd: Vector, shape: Vector, exposure: Vector) -> Matrix:
    """Of each value, for the arguments of `add_noise`."""
    if family == "gaussian":
        return -(((values - link) / sd[:, None]) ** 2) / 2 - np.log(sd[:, None] * np.sqrt(2 * np.pi))
    if family == "student":
        free = degrees(shape)[:, None]
        constant = gammaln((free + 1) / 2) - gammaln(free / 2) - np.log(sd[:, None] * np.sqrt(free * np.pi))
        return constant - (free + 1) / 2 * np.log1p(((values - link) / sd[:, None]) ** 2 / free)
    if family == "binomial":
        ways = gammaln(exposure + 1) - gammaln(values + 1) - gammaln(exposure - values + 1)
        return ways + values * link - exposure * np.logaddexp(0, link)
    log_mean = link + np.log(exposure)
    if family == "poisson":
        return values * log_mean - np.exp(log_mean) - gammaln(values + 1)
    size, odds = np.exp(shape)[:, None], log_mean - shape[:, None]
    ways = gammaln(values + size) - gammaln(size) - gammaln(values + 1)
    return ways + values * odds - (values + size) * np.logaddexp(0, odds)


def score(counts: Counts, signals: Matrix, shape: float) -> tuple[Vector, Vector]:
    """One step of Fisher scoring: pseudo-observations of the signal, and their variances.

    The slope and curvature are averaged over draws of the signal, which fits the bulk of the posterior better than
    its mode does. The negative binomial's link is not canonical, and there the observed information fits better.
    """
    link = counts.offset + counts.unit * signals
    if counts.family == POISSON:
        mean = information = np.exp(np.minimum(link, MAX_LOG_MEAN)).mean(axis=0)
    else:
        binomial = counts.family == BINOMIAL
        chance = expit(link if binomial else link - shape)
        tries = counts.tries if binomial else counts.values + np.exp(shape)
        mean, information = tries * chance.mean(axis=0), tries * (chance * (1 - chance)).mean(axis=0)
    known = ~np.isnan(counts.values)
    information = np.maximum(information, (1e-6 + np.abs(counts.values - mean)) / 50)  # no step beyond 50
    values = signals.mean(axis=0) + (counts.values - mean) / (information * counts.unit)
    return np.where(known, values, 0.0), np.where(known, 1 / (information * counts.unit**2), np.inf)
