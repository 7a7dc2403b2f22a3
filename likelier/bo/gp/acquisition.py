"""What a point promises: the logarithm of its expected improvement, times its chance of meeting the constraints.

With several objectives the improvement is in hypervolume. Over disjoint boxes that fill the undominated region, it is
a sum of products of one-dimensional expected improvements (Yang et al. 2019). One objective has one box, which
reaches from minus infinity to the best value. Logarithms keep the gradient alive far from the best (Ament et al. 2023).

m: objectives   c: constraints   b: boxes
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from likelier.bo.gp.posterior import Posterior
from likelier.bo.space import Array
from likelier.compiling import compiled

type Places = NDArray[np.int64]  # among the levels
_LOG_ROOT_2PI = math.log(2 * math.pi) / 2


class Acquisition:
    def __init__(
        self,
        posteriors: Sequence[Posterior],
        lower: Array,
        upper: Array,
        thresholds: Array,
        boldness: float,
        noisy: bool = False,
    ) -> None:
        """`posteriors` has the m objectives and then the c constraints, which are met below their `thresholds`.

        `lower` and `upper` are the boxes' (b, m) corners. `boldness` multiplies the objectives' uncertainty.
        """
        self.posteriors, self._thresholds, self._boldness = posteriors, thresholds, boldness
        self.constrained = len(thresholds) > 0
        self._noises = [float(np.median(each.noise)) for each in posteriors[: lower.shape[1]] if noisy]
        # Boxes share their faces, so each level of an objective is evaluated once.
        corners = np.vstack([lower, upper])
        self._levels = np.empty(corners.shape[::-1])
        faces = np.empty(corners.shape, np.int64)
        self._counts = np.empty(corners.shape[1], np.int64)
        for j, column in enumerate(corners.T):
            levels, faces[:, j] = np.unique(column, return_inverse=True)
            self._levels[j, : len(levels)], self._counts[j] = levels, len(levels)
        self._lower, self._upper = faces[: len(lower)], faces[len(lower) :]

    def loss(self, inputs: Array, gradients: bool = True) -> tuple[Array, Array]:
        """Minus the log acquisition of (k, f) inputs, and its gradient."""
        moments = np.empty((len(self.posteriors), len(inputs), 2, 1 + gradients * inputs.shape[1]))
        for posterior, out in zip(self.posteriors, moments, strict=True):
            posterior.moments(inputs, out)
        faces = self._levels, self._counts, self._lower, self._upper
        losses, slopes = _loss(moments, *faces, self._thresholds, self._boldness)
        # A noisy result teaches little where the mean is already known better than that (after Huang et al. 2006).
        for noise, sd in zip(self._noises, moments[:, :, 1], strict=False):
            share = noise / sd[:, 0] ** 2
            losses += np.log1p(share)
            slopes -= (2 * share / (1 + share) / sd[:, 0])[:, None] * sd[:, 1:]
        return losses, slopes


@compiled
def _normal(z: float) -> tuple[float, float, float]:
    """For a standard normal X: log P(X < z); and, divided by that chance, the density at z and E[max(z - X, 0)]."""
    if z > -20:
        chance = math.erfc(-z / math.sqrt(2)) / 2
        density = math.exp(-z * z / 2 - _LOG_ROOT_2PI) / chance
        return math.log(chance), density, z + density
    shortfall = 1 / (-z + 2 / (-z + 3 / (-z + 4 / (-z + 5 / -z))))  # Laplace's continued fraction
    return -z * z / 2 - _LOG_ROOT_2PI - math.log(shortfall - z), shortfall - z, shortfall


@compiled
def _loss(
    moments: Array, levels: Array, counts: Places, lower: Places, upper: Places, thresholds: Array, boldness: float
) -> tuple[Array, Array]:
    models, k, _, width = moments.shape
    boxes, m = lower.shape
    values, gradients = np.empty(k), np.empty((k, width - 1))
    gains = np.empty((m, levels.shape[1], 3))  # up to each level: the improvement and its derivatives by mean and sd
    partials = np.empty((models, 2))  # of the log acquisition, by each model's mean and sd
    for p in range(k):
        total = 0.0
        for j in range(m):
            mean, sd = moments[j, p, 0, 0], boldness * moments[j, p, 1, 0]
            log_unit = 0.0  # the highest level's chance is factored out, so that the sum over boxes cannot underflow
            for level in range(counts[j] - 1, -1, -1):
                log_chance, density, shortfall = _normal(max((levels[j, level] - mean) / sd, -1e100))
                if level == counts[j] - 1:
                    log_unit = log_chance
                chance = math.exp(log_chance - log_unit)
                gains[j, level, 0] = chance * shortfall * sd
                gains[j, level, 1] = -chance
                gains[j, level, 2] = chance * density * boldness
            total += log_unit
            partials[j, 0] = partials[j, 1] = 0.0
        volume = 1e-300
        for box in range(boxes):
            product = 1.0
            for j in range(m):
                product *= gains[j, upper[box, j], 0] - gains[j, lower[box, j], 0]
            volume += max(product, 0.0)
            for j in range(m if product > 0 and width > 1 else 0):
                top, bottom = upper[box, j], lower[box, j]
                others = product / (gains[j, top, 0] - gains[j, bottom, 0])
                partials[j, 0] += others * (gains[j, top, 1] - gains[j, bottom, 1])
                partials[j, 1] += others * (gains[j, top, 2] - gains[j, bottom, 2])
        total += math.log(volume) if m else 0.0
        for j in range(m):
            partials[j, 0] /= volume
            partials[j, 1] /= volume

        for j in range(m, models):
            sd = moments[j, p, 1, 0]
            z = (thresholds[j - m] - moments[j, p, 0, 0]) / sd
            log_chance, density, _ = _normal(z)
            total += log_chance
            partials[j, 0], partials[j, 1] = -density / sd, -density * z / sd

        values[p] = -total
        for c in range(1, width):
            slope = 0.0
            for j in range(models):
                slope += partials[j, 0] * moments[j, p, 0, c] + partials[j, 1] * moments[j, p, 1, c]
            gradients[p, c - 1] = -slope
    return values, gradients
