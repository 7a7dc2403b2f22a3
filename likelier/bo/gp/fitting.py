"""The hyperparameters: their priors, and the most probable ones given the trials.

They are held as one vector: d log length-scales, a bend for each ordered parameter, and then the `Scalars`.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from likelier.bo.gp.descent import descend
from likelier.bo.gp.encoding import Encoding
from likelier.bo.gp.posterior import Posterior, Prior
from likelier.bo.gp.values import Warped, warped
from likelier.bo.space import Array


class Scalars(NamedTuple):
    log_variance: float  # of the signal
    log_noise: float  # a variance too
    log_offset: float  # of the values' warp
    bowl: float  # how much worse the prior mean is half-way to a corner than at the centre
    handicap: float  # how much worse a pruned trial looks, for each unit of its earliness
    log_pruned_noise: float


class Beliefs(NamedTuple):
    """Normal priors on the `Scalars`, and where the prior mean lies between the mean target (0) and the worst (1)."""

    means: Scalars
    sds: Scalars
    pessimism: float


EXACT = Beliefs(Scalars(1.0, -6.5, 1.1, 0.2, 0.3, -3.0), Scalars(1.5, 2.0, 1.0, 0.25, 0.5, 1.5), 0.6)
# Noise can hide the signal for many trials, in which a bowl would hold the search at the centre.
NOISY = Beliefs(
    EXACT.means._replace(log_noise=-3.5, log_offset=2.5, bowl=0.0),
    EXACT.sds._replace(log_variance=1.0, log_offset=1.5, bowl=0.15),
    0.25,
)
# With constraints or several objectives the best points lie along borders, which call for precision and no caution.
BORDERED = Beliefs(EXACT.means._replace(log_noise=-9.0, bowl=0.0), EXACT.sds._replace(log_noise=2.5, bowl=0.1), 0.0)


def neutral(beliefs: Beliefs) -> Beliefs:
    """Without the leanings that help a search, which would bias a description of the objective or a constraint."""
    return Beliefs(beliefs.means._replace(bowl=0.0), beliefs.sds._replace(bowl=1e-3), 0.0)


SHARED_LENGTH_SD = 0.8
OWN_LENGTH_SD = 0.5
BEND_SD = 1.5
PRIOR_SDS_ALLOWED = 8


class Observations(NamedTuple):
    inputs: Array  # (n, f)
    gaps: Array  # (n,) see `values`
    stderr: Array  # (n,) in the units of the gaps
    earliness: Array  # (n,) 0 for a complete trial; for a pruned one, the log of how many times too few steps it ran


class Fitter:
    """Keeps the last estimate and its curvature, from which a few steps reach the next one."""

    def __init__(self, encoding: Encoding, beliefs: Beliefs) -> None:
        self.encoding, self.beliefs = encoding, beliefs
        d, bends = encoding.dimensions, len(encoding.ordered)
        # Length-scales share a mean that grows as √d (Hvarfner et al. 2024). Among many parameters some do not
        # matter, so there they may differ more.
        own_sd = OWN_LENGTH_SD * max(d / 7, 1) ** 0.6
        lengths = SHARED_LENGTH_SD**2 + own_sd**2 * np.eye(d)
        others = np.append(np.full(bends, BEND_SD), beliefs.sds) ** 2
        self._mean = np.concatenate([np.full(d, math.log(d) / 2 + 0.1), np.zeros(bends), beliefs.means])
        self._covariance = block_diag(lengths, np.diag(others))
        self._precision = block_diag(np.linalg.inv(lengths), np.diag(1 / others))
        self._bowl = np.where(np.arange(len(encoding.owners)) < bends, 12 / max(bends, 1), 0.0)
        self._inverse_hessian = self._covariance / 2
        self.estimate = self._mean

    def fit(self, seen: Observations, steps: int) -> None:
        def loss(vectors: Array) -> tuple[Array, Array]:
            value, gradient = self.log_posterior(vectors[0], seen)
            return np.array([-value]), -gradient[None]

        # The curvature of an older loss fades into a guess, so that a direction that was stiff can move again.
        self._inverse_hessian = 0.8 * self._inverse_hessian + 0.5 / (5 + len(seen.gaps)) * self._covariance
        span = PRIOR_SDS_ALLOWED * np.sqrt(self._covariance.diagonal())[None]
        start, bounds = self.estimate[None], (self._mean - span, self._mean + span)
        self.estimate = descend(loss, start, self._inverse_hessian[None], *bounds, steps=steps, reach=1.5, gain=0.01)[0]

    def posterior(self, vector: Array, seen: Observations) -> tuple[Posterior, Warped]:
        """The process of complete trials, and the warp of its targets."""
        d, bends, scalars = self.encoding.dimensions, np.zeros(len(self._bowl)), _scalars(vector)
        bends[: len(self.encoding.ordered)] = vector[d : -len(scalars)]
        scales = np.exp(-vector[self.encoding.owners])
        prior = Prior(scales, bends, math.exp(scalars.log_variance), scalars.bowl * self._bowl)
        values = warped(seen.gaps, math.exp(scalars.log_offset), self.beliefs.pessimism)
        # The bowl is 0 on average over the cube, so that it leaves the pessimism as it is.
        values = values._replace(warp=values.warp._replace(level=values.warp.level - scalars.bowl * values.warp.spread))
        targets = values.targets + scalars.bowl - scalars.handicap * seen.earliness
        noise = math.exp(scalars.log_noise) + math.exp(scalars.log_pruned_noise) * seen.earliness
        return Posterior(prior, seen.inputs, targets, noise + _told_noise(seen, values)), values

    def log_posterior(self, vector: Array, seen: Observations) -> tuple[float, Array]:
        """The log density of the hyperparameters given the gaps, up to a constant, and its gradient."""
        posterior, values = self.posterior(vector, seen)
        scalars, weights, features = _scalars(vector), posterior.weights, posterior.features
        # Twice the derivative by the covariance matrix (Rasmussen and Williams 2006, 5.9).
        by_covariance = np.multiply.outer(weights, weights)
        by_covariance -= posterior.whitener.T @ posterior.whitener
        by_noise = by_covariance.diagonal() / 2
        pulls = by_covariance * posterior.slopes
        by_features = features * pulls.sum(axis=0) - features @ pulls
        by_lengths = np.bincount(self.encoding.owners, -np.vecdot(by_features, features))
        by_bends = np.vecdot(by_features, posterior.by_bend)[: len(self.encoding.ordered)]
        by_log_slopes = 1 + 2 * by_noise * _told_noise(seen, values)
        by_scalars = Scalars(
            log_variance=np.vdot(by_covariance, posterior.signal) / 2,
            log_noise=math.exp(scalars.log_noise) * by_noise.sum(),
            log_offset=float(by_log_slopes @ values.log_slopes_by_offset - weights @ values.targets_by_offset),
            bowl=float(weights @ ((seen.inputs - 0.5) ** 2 @ self._bowl - 1)),
            handicap=float(weights @ seen.earliness),
            log_pruned_noise=float(math.exp(scalars.log_pruned_noise) * (by_noise @ seen.earliness)),
        )
        offset = vector - self._mean
        by_prior = self._precision @ -offset
        value = posterior.log_likelihood() + values.log_slopes.sum() + by_prior @ offset / 2
        return value, np.concatenate([by_lengths, by_bends, by_scalars]) + by_prior


def _scalars(vector: Array) -> Scalars:
    return Scalars(*vector[-len(Scalars._fields) :].tolist())


def _told_noise(seen: Observations, values: Warped) -> Array:
    """The variances that the user told, in the units of the targets."""
    return (seen.stderr * np.exp(values.log_slopes)) ** 2
