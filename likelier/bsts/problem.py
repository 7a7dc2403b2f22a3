"""A model and its data as the sampler sees them: arrays, in units of the response's typical change.

n: periods   m: states   K: columns of the regression   d: parameters of the dynamics, θ

θ holds a log ratio for each shock's variance, then the autoregression's partial correlations as logits. The slope's
ratio is to the level's, and the autoregression's is to the noise's. Every other is to the passing variance, the sum of
the noise's and the autoregression's, which the data fixes far better than either part. Where the scale σ is unknown,
the variances are the shares of σ² that these ratios imply, so σ is near the size of a one-step error whichever part
dominates. For counts the noise is known, and the passing variance is taken as one.
"""

from typing import NamedTuple

import numpy as np

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.kalman import LAG, LEVEL, SLOPE, Gains, System, whiten
from likelier.bsts.spike_slab import Prior
from likelier.compiling import compiled

BLOCK = 512  # periods whitened at a time, so that they stay in the cache


class Dynamics(NamedTuple):
    damping: float
    order: int  # of the autoregression; zero for none
    least: float  # the lower end of its first partial correlation
    drivers: Indices  # (m,) the element of θ that sets each state's shocks; -1 for none
    weights: Vector  # (m,) and the state's part of that variance
    first_level: float  # prior variance of the first level
    shares: bool  # whether σ is unknown
    centre: Vector  # (d,) θ's prior is independent Normal
    width: Vector


class Problem(NamedTuple):
    columns: Matrix  # (K + 1, n) the regression's columns, then the response; finite in gaps
    loadings: Matrix  # (n, walks)
    spread: Vector  # (n,) relative variance of each period's noise; infinite in gaps
    ahead: Vector  # (K,) each column's mean over the periods to predict
    dynamics: Dynamics
    prior: Prior


class Filtered(NamedTuple):
    """What one pass of the filter leaves: all that the regression and a forecast need."""

    chosen: Indices  # (k,) rows of `columns`, the response last
    gram: Matrix  # (k, k) of the whitened columns
    states: Matrix  # (m, k) each column's predicted state after the last period


@compiled
def variances(dynamics: Dynamics, theta: Vector) -> Vector:
    """Of the noise and then of each shock, over σ²."""
    values = np.ones(len(theta) - dynamics.order + 1)
    for i in range(1, len(values)):
        values[i] = np.exp(theta[i - 1])
    if dynamics.drivers[SLOPE] >= 0:
        values[1 + dynamics.drivers[SLOPE]] *= values[1 + dynamics.drivers[LEVEL]]
    if dynamics.shares:
        if dynamics.order:
            values[0] = 1 / (1 + values[1 + dynamics.drivers[LAG]])
            values[1 + dynamics.drivers[LAG]] *= values[0]
        total = values.sum()
        for i in range(len(values)):
            values[i] /= total
    return values


@compiled
def variances_of_each(dynamics: Dynamics, thetas: Matrix) -> Matrix:
    """(1 + shocks, draws)."""
    values = np.empty((thetas.shape[1] - dynamics.order + 1, len(thetas)))
    for draw in range(len(thetas)):
        for i, value in enumerate(variances(dynamics, thetas[draw])):
            values[i, draw] = value
    return values


@compiled
def system_at(dynamics: Dynamics, theta: Vector, loadings: Matrix, spread: Vector) -> System:
    m, sizes = len(dynamics.drivers), variances(dynamics, theta)
    shocks, lags, initial = np.zeros(m), np.zeros(max(dynamics.order, 1)), np.zeros((m, m))
    for i in range(m):
        if dynamics.drivers[i] >= 0:
            shocks[i] = dynamics.weights[i] * sizes[1 + dynamics.drivers[i]]
    stationary = shocks[LAG]
    for order in range(dynamics.order):  # Durbin and Levinson: any partial correlations give a stationary process
        least = -1.0 if order else dynamics.least
        partial = lags[order] = least + (1 - least) / (1 + np.exp(-theta[len(sizes) - 1 + order]))
        stationary /= max(1 - partial**2, 1e-8)
        for near in range((order + 1) // 2):
            far = order - 1 - near
            lags[near], lags[far] = lags[near] - partial * lags[far], lags[far] - partial * lags[near]
    initial[LEVEL, LEVEL] = dynamics.first_level
    initial[SLOPE, SLOPE] = shocks[SLOPE] / (1 - dynamics.damping**2)
    for lag in range(len(lags)):
        initial[LAG + lag, LAG + lag] = stationary
    return System(dynamics.damping, lags, shocks, initial, loadings, sizes[0], spread)


@compiled
def filter_columns(system: System, gain: Gains, columns: Matrix, chosen: Indices) -> Filtered:
    n, k = len(system.spread), len(chosen)
    states, gram = np.zeros((len(system.shocks), k)), np.zeros((k, k))
    for first in range(0, n, BLOCK):
        errors = whiten(system, gain, columns, chosen, states, first, min(first + BLOCK, n))
        products = np.dot(errors, errors.T)
        for i in range(k):
            for j in range(k):
                gram[i, j] += products[i, j]
    return Filtered(chosen, gram, states)


@compiled
def without_regression(columns: Matrix, coefficients: Vector) -> Vector:
    """The response less what the regression explains."""
    rest = columns[-1].copy()
    for column in range(len(columns) - 1):
        weight = coefficients[column]
        if weight != 0:
            for t in range(len(rest)):
                rest[t] -= weight * columns[column, t]
    return rest
