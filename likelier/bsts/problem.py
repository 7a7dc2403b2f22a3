"""A model and its data as the sampler sees them: arrays, in units of the response's typical change.

n: periods   m: states   K: columns of the regression   d: parameters of the dynamics, θ

θ holds the log of each shock's variance as a ratio to the noise's, then the autoregression's partial correlations
through atanh. Where the scale σ is unknown, the variances are the shares of σ² that those ratios imply. σ is then near
the size of a one-step error whichever part dominates, so the data always pins it down.
"""

from typing import NamedTuple

import numpy as np

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.compiled import kernel
from likelier.bsts.kalman import LAG, LEVEL, SLOPE, System, gains, whiten
from likelier.bsts.spike_slab import Prior

BLOCK = 512  # periods whitened at a time, so that they stay in the cache


class Dynamics(NamedTuple):
    damping: float
    order: int  # of the autoregression; zero for none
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
    log_determinant: float
    states: Matrix  # (m, k) each column's predicted state after the last period
    covariance: Matrix  # (m, m) of that state


@kernel
def system_at(dynamics: Dynamics, theta: Vector, loadings: Matrix, spread: Vector) -> System:
    m, variances = len(dynamics.drivers), len(theta) - dynamics.order
    total = 1.0
    if dynamics.shares:
        for i in range(variances):
            total += np.exp(theta[i])
    shocks, lags, initial = np.zeros(m), np.zeros(max(dynamics.order, 1)), np.zeros((m, m))
    for i in range(m):
        if dynamics.drivers[i] >= 0:
            shocks[i] = dynamics.weights[i] * np.exp(theta[dynamics.drivers[i]]) / total
    stationary = shocks[LAG]
    for order in range(dynamics.order):  # Durbin and Levinson: any partial correlations give a stationary process
        partial = lags[order] = np.tanh(theta[variances + order])
        stationary /= max(1 - partial**2, 1e-8)
        for near in range((order + 1) // 2):
            far = order - 1 - near
            lags[near], lags[far] = lags[near] - partial * lags[far], lags[far] - partial * lags[near]
    initial[LEVEL, LEVEL] = dynamics.first_level
    initial[SLOPE, SLOPE] = shocks[SLOPE] / (1 - dynamics.damping**2)
    for lag in range(len(lags)):
        initial[LAG + lag, LAG + lag] = stationary
    return System(dynamics.damping, lags, shocks, initial, loadings, 1 / total, spread)


@kernel
def filter_columns(system: System, columns: Matrix, chosen: Indices) -> Filtered:
    n, k = len(system.spread), len(chosen)
    gain = gains(system)
    states, gram = np.zeros((len(system.shocks), k)), np.zeros((k, k))
    for first in range(0, n, BLOCK):
        errors = whiten(system, gain, columns, chosen, states, first, min(first + BLOCK, n))
        products = np.dot(errors, errors.T)
        for i in range(k):
            for j in range(k):
                gram[i, j] += products[i, j]
    return Filtered(chosen, gram, gain.log_determinant, states, gain.covariance)


@kernel
def without_regression(columns: Matrix, coefficients: Vector) -> Vector:
    """The response less what the regression explains."""
    rest = columns[-1].copy()
    for column in range(len(columns) - 1):
        weight = coefficients[column]
        if weight != 0:
            for t in range(len(rest)):
                rest[t] -= weight * columns[column, t]
    return rest
