"""A Gaussian process given its hyperparameters (Rasmussen and Williams 2006, algorithm 2.1)."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from likelier.bo.gp import kernel
from likelier.bo.space import Array

JITTER = 1e-11  # as a share of the signal's variance: above the rounding errors, so the factorization cannot fail


class Prior(NamedTuple):
    scales: Array  # (f,) inverse length-scales
    bends: Array  # (f,) of each input's warp; 0 leaves it straight
    variance: float  # of the signal
    bowl: Array  # (f,) the mean is bowl @ (input - 0.5)²


class Posterior:
    def __init__(self, prior: Prior, inputs: Array, targets: Array, noise: Array) -> None:
        """`noise` is the variance of each of the n targets about the signal."""
        self.prior, self.inputs, self.targets, self.noise = prior, inputs, targets, noise
        self.signal, self.slopes, self.features, self.by_bend = kernel.covariance(inputs, *prior[:3])
        noisy = self.signal.copy()
        noisy.flat[:: len(inputs) + 1] += noise + JITTER * prior.variance
        # LAPACK works in place on the transpose, where the lower factor is the upper one.
        factor, _ = lapack.dpotrf(noisy.T, overwrite_a=True)
        self.whitener: Array = lapack.dtrtri(factor, overwrite_c=True)[0].T
        self._white = self.whitener @ (targets - (inputs - 0.5) ** 2 @ prior.bowl)
        self.weights: Array = self._white @ self.whitener

    def log_likelihood(self) -> float:
        """Up to a constant."""
        return float(np.log(self.whitener.diagonal()).sum() - self._white @ self._white / 2)

    def moments(self, inputs: Array, out: Array) -> None:
        kernel.moments(inputs, *self.prior, self.features, self.whitener, self.weights, out)

    def predict(self, inputs: Array) -> tuple[Array, Array]:
        """The signal's mean and standard deviation."""
        self.moments(inputs, out := np.empty((len(inputs), 2, 1)))
        return out[:, 0, 0], out[:, 1, 0]

    def leave_one_out(self) -> tuple[Array, Array]:
        """Each target's mean and standard deviation, noise included, given the others (the same book, 5.12)."""
        precision = (self.whitener**2).sum(axis=0)
        return self.targets - self.weights / precision, precision**-0.5

    def believing(self, inputs: Array, targets: Array) -> Posterior:
        """The posterior had these targets been seen too, as precisely as the most precise one."""
        noise = np.append(self.noise, np.full(len(inputs), self.noise.min()))
        return Posterior(self.prior, np.vstack([self.inputs, inputs]), np.append(self.targets, targets), noise)
