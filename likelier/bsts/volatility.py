"""How large the shocks to come may be, beside those of the history as a whole."""

from typing import NamedTuple

import numpy as np

from likelier.bsts import priors
from likelier.bsts.arrays import Vector

OUTLIER = 3.0  # an error counts as at most this many typical ones


class Unrest(NamedTuple):
    """A fading mean of the one-step errors' sizes, relative to the typical one."""

    typical: float
    fading: float  # by period
    total: float = 0.0
    weight: float = 0.0

    @classmethod
    def of(cls, errors: Vector) -> Unrest:
        sizes = np.abs(errors[~np.isnan(errors)])
        typical = np.minimum(sizes, OUTLIER * sizes.mean()).mean()
        return cls(max(typical, 1e-300), np.exp(-1 / (priors.VOLATILITY_MEMORY * len(sizes)))).after(errors)

    def after(self, errors: Vector) -> Unrest:
        sizes = np.minimum(np.abs(errors[~np.isnan(errors)]) / self.typical, OUTLIER)
        weights, left = self.fading ** np.arange(len(sizes))[::-1], self.fading ** len(sizes)
        return self._replace(total=left * self.total + weights @ sizes, weight=left * self.weight + weights.sum())

    def factors(self, count: int, rng: np.random.Generator) -> Vector:
        recent = (self.total + priors.VOLATILITY_ROWS) / (self.weight + priors.VOLATILITY_ROWS)
        return recent * rng.lognormal(*priors.VOLATILITY, count)
