"""Kalman recursions for a scalar series (Durbin and Koopman 2012, chapters 4 and 6).

n: periods   m: states   k: columns filtered with the same gain

The states are a level, a damped slope, the lags of an autoregression, and random walks whose loadings change with
time. Those last serve both drifting seasons and drifting coefficients. The transition is never a matrix: `advance`
applies it in O(m). With one lag and no walks, the usual case, the filter keeps its three states in registers.
"""

from typing import NamedTuple

import numpy as np

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.cholesky import cholesky
from likelier.compiling import compiled

LEVEL, SLOPE, LAG = 0, 1, 2
SETTLED = 1e-9  # once the gain moves less than this in a period, it has converged

type Triple = tuple[float, float, float]


class System(NamedTuple):
    damping: float  # of the slope
    lags: Vector  # the autoregression's coefficients, at least one
    shocks: Vector  # (m,) variance of each state's innovation
    initial: Matrix  # (m, m) covariance of the first state
    loadings: Matrix  # (n, walks)
    noise: float  # variance of the observation noise, before `spread`
    spread: Vector  # (n,) a factor on it for each period; infinite where the observation is missing


class Gains(NamedTuple):
    gain: Matrix  # (n, m) how far a one-step error moves each state
    scale: Vector  # (n,) one over the error's standard deviation; zero in a gap
    log_determinant: float  # of the series' covariance
    covariance: Matrix  # (m, m) of the state in the period after the last


@compiled
def advance(system: System, states: Matrix) -> None:
    """Move each column of (m, k) states one period on, in place."""
    lags = system.lags
    for j in range(states.shape[1]):
        states[LEVEL, j] += states[SLOPE, j]
        states[SLOPE, j] *= system.damping
        newest = lags[0] * states[LAG, j]
        for lag in range(len(lags) - 1, 0, -1):
            newest += lags[lag] * states[LAG + lag, j]
            states[LAG + lag, j] = states[LAG + lag - 1, j]
        states[LAG, j] = newest


@compiled
def signal(loadings: Matrix, states: Matrix) -> Vector:
    """What a path of (n, m) states adds to each period."""
    walks = loadings.shape[1]
    first_walk = states.shape[1] - walks
    total = np.empty(len(states))
    for t in range(len(states)):
        total[t] = states[t, LEVEL] + states[t, LAG]
        for i in range(walks):
            total[t] += loadings[t, i] * states[t, first_walk + i]
    return total


@compiled
def gains(system: System) -> Gains:
    """The half of the filter that does not depend on the data."""
    n, m = len(system.spread), len(system.shocks)
    gain, scale, covariance = np.empty((n, m)), np.empty(n), system.initial.copy()
    if m == 3:
        _riccati_of_three(system, gain, scale, covariance)
    else:
        _riccati(system, gain, scale, covariance)
    log_determinant, product = 0.0, 1.0  # one logarithm for many periods
    for t in range(n):
        if scale[t] > 0:
            product *= scale[t]
        if not 1e-100 < product < 1e100 or t == n - 1:
            log_determinant -= 2 * np.log(product)
            product = 1.0
    return Gains(gain, scale, log_determinant, covariance)


@compiled
def _riccati(system: System, gain: Matrix, scale: Vector, covariance: Matrix) -> None:
    n, m = gain.shape
    first_walk = LAG + len(system.lags)
    shared = np.empty(m)  # covariance of each state with the signal
    for t in range(n):
        for i in range(m):
            shared[i] = covariance[LEVEL, i] + covariance[LAG, i]
        for walk in range(first_walk, m):
            loading = system.loadings[t, walk - first_walk]
            for i in range(m):
                shared[i] += loading * covariance[walk, i]
        variance = shared[LEVEL] + shared[LAG] + system.noise * system.spread[t]
        for walk in range(first_walk, m):
            variance += system.loadings[t, walk - first_walk] * shared[walk]
        precision = 1 / variance
        scale[t] = np.sqrt(precision)
        for i in range(m):
            weight = gain[t, i] = shared[i] * precision
            for j in range(m):
                covariance[i, j] -= weight * shared[j]
        # T P T' is T applied to the transpose of T P, and T touches only the rows above the walks.
        advance(system, covariance)
        for i in range(first_walk):
            for j in range(first_walk, m):
                covariance[j, i] = covariance[i, j]
            for j in range(i):
                covariance[i, j], covariance[j, i] = covariance[j, i], covariance[i, j]
        advance(system, covariance)
        for i in range(m):
            covariance[i, i] += system.shocks[i]
        for i in range(first_walk):
            for j in range(i + 1, m):
                covariance[i, j] = covariance[j, i]


@compiled
def _riccati_of_three(system: System, gain: Matrix, scale: Vector, covariance: Matrix) -> None:
    damping, lag, shocks, spread = system.damping, system.lags[0], system.shocks, system.spread
    ll, ls, la = covariance[0, 0], covariance[0, 1], covariance[0, 2]  # level, slope, autoregression
    ss, sa, aa = covariance[1, 1], covariance[1, 2], covariance[2, 2]
    to_level = to_slope = to_lag = root = 0.0
    settled_at = -1.0  # the spread for which the recursion has converged
    for t in range(len(spread)):
        if spread[t] != settled_at:
            level, slope, auto = ll + la, ls + sa, la + aa
            precision = 1 / (level + auto + system.noise * spread[t])
            moved = (
                abs(level * precision - to_level) + abs(slope * precision - to_slope) + abs(auto * precision - to_lag)
            )
            settled_at = spread[t] if moved < SETTLED and precision > 0 and spread[t] == spread[t - 1] else -1.0
            to_level, to_slope, to_lag, root = (
                level * precision,
                slope * precision,
                auto * precision,
                np.sqrt(precision),
            )
            ll, ls, la = ll - to_level * level, ls - to_level * slope, la - to_level * auto
            ss, sa, aa = ss - to_slope * slope, sa - to_slope * auto, aa - to_lag * auto
            ll, ls, la = ll + 2 * ls + ss + shocks[0], damping * (ls + ss), lag * (la + sa)
            ss, sa, aa = damping**2 * ss + shocks[1], damping * lag * sa, lag**2 * aa + shocks[2]
        gain[t, 0], gain[t, 1], gain[t, 2], scale[t] = to_level, to_slope, to_lag, root
    covariance[0, 0], covariance[0, 1], covariance[0, 2] = ll, ls, la
    covariance[1, 0], covariance[1, 1], covariance[1, 2] = ls, ss, sa
    covariance[2, 0], covariance[2, 1], covariance[2, 2] = la, sa, aa


@compiled
def whiten(
    system: System, gains: Gains, columns: Matrix, chosen: Indices, states: Matrix, first: int, stop: int
) -> Matrix:
    """The (k, stop - first) one-step errors of the chosen columns, each scaled to unit variance.

    That removes from a column what the states can explain (section 6.2). `columns` has a row for each column of the
    regression, and is finite in gaps. The (m, k) predicted `states` are moved from period `first` to `stop`.
    """
    errors = np.empty((len(chosen), stop - first))
    if len(states) == 3:
        _whiten_with_three(system, gains, columns, chosen, states, first, errors)
        return errors
    m, k = states.shape
    first_walk = LAG + len(system.lags)
    error = np.empty(k)
    for t in range(first, stop):
        for j in range(k):
            error[j] = columns[chosen[j], t] - states[LEVEL, j] - states[LAG, j]
        for walk in range(first_walk, m):
            loading = system.loadings[t, walk - first_walk]
            for j in range(k):
                error[j] -= loading * states[walk, j]
        for i in range(m):
            weight = gains.gain[t, i]
            for j in range(k):
                states[i, j] += weight * error[j]
        for j in range(k):
            errors[j, t - first] = error[j] * gains.scale[t]
        advance(system, states)
    return errors


@compiled
def one_column(system: System, gains: Gains, values: Vector) -> Vector:
    """The scaled one-step errors of a single series."""
    states, only = np.zeros((len(system.shocks), 1)), np.zeros(1, np.int64)
    return whiten(system, gains, values.reshape(1, -1), only, states, np.int64(0), len(values))[0]  # type: ignore[arg-type]


@compiled
def _step(state: Triple, value: float, gain: Triple, damping: float, lag: float) -> tuple[Triple, float]:
    level, slope, auto = state
    error = value - level - auto
    return (level + slope + gain[0] * error, damping * slope + gain[1] * error, lag * auto + gain[2] * error), error


@compiled
def _whiten_with_three(
    system: System, gains: Gains, columns: Matrix, chosen: Indices, states: Matrix, first: int, errors: Matrix
) -> None:
    """Each period waits for the one before, so three columns at once take little longer than one."""
    damping, lag, last = system.damping, system.lags[0], len(chosen) - 1
    gain, scale = gains.gain[first:], gains.scale[first:]
    for a in range(0, last + 1, 3):
        b, c = min(a + 1, last), min(a + 2, last)
        in_a, in_b, in_c = columns[chosen[a], first:], columns[chosen[b], first:], columns[chosen[c], first:]
        state_a = states[0, a], states[1, a], states[2, a]
        state_b = states[0, b], states[1, b], states[2, b]
        state_c = states[0, c], states[1, c], states[2, c]
        for t in range(errors.shape[1]):
            ahead = gain[t, 0] + gain[t, 1], damping * gain[t, 1], lag * gain[t, 2]
            state_a, error_a = _step(state_a, in_a[t], ahead, damping, lag)
            state_b, error_b = _step(state_b, in_b[t], ahead, damping, lag)
            state_c, error_c = _step(state_c, in_c[t], ahead, damping, lag)
            errors[a, t], errors[b, t], errors[c, t] = error_a * scale[t], error_b * scale[t], error_c * scale[t]
        states[0, a], states[1, a], states[2, a] = state_a
        states[0, b], states[1, b], states[2, b] = state_b
        states[0, c], states[1, c], states[2, c] = state_c


@compiled
def simulate(system: System, start: Vector, normals: Matrix) -> Matrix:
    """A path of (n, m) states from the prior, whose first has the mean `start`. `normals` is its (n, m) noise."""
    n, m = len(normals), len(start)
    lags, root = system.lags, cholesky(system.initial.copy())
    path, sizes = np.empty((n, m)), np.empty(m)
    for i in range(m):
        path[0, i], sizes[i] = start[i], np.sqrt(system.shocks[i])
        for j in range(i + 1):
            path[0, i] += root[i, j] * normals[0, j]
    level, slope, first_walk = path[0, LEVEL], path[0, SLOPE], LAG + len(lags)
    for t in range(1, n):
        level += slope + sizes[LEVEL] * normals[t, LEVEL]
        slope = system.damping * slope + sizes[SLOPE] * normals[t, SLOPE]
        newest = lags[0] * path[t - 1, LAG] + sizes[LAG] * normals[t, LAG]
        if m > 3:
            for lag in range(1, len(lags)):
                newest += lags[lag] * path[t - 1, LAG + lag]
                path[t, LAG + lag] = path[t - 1, LAG + lag - 1]
            for i in range(first_walk, m):
                path[t, i] = path[t - 1, i] + sizes[i] * normals[t, i]
        path[t, LEVEL], path[t, SLOPE], path[t, LAG] = level, slope, newest
    return path


@compiled
def smooth(system: System, gains: Gains, values: Vector) -> Matrix:
    """The (n, m) mean of the states given all the values: the fast state smoother (section 4.6.2)."""
    n, m = gains.gain.shape
    lags, first_walk = system.lags, LAG + len(system.lags)
    errors = one_column(system, gains, values)
    pull, pulls = np.zeros(m), np.empty((n, m))  # r in the book: how later errors pull on each state
    for t in range(n - 1, -1, -1):
        pull[SLOPE] = pull[LEVEL] + system.damping * pull[SLOPE]
        newest = pull[LAG]
        for lag in range(len(lags)):
            pull[LAG + lag] = lags[lag] * newest + (pull[LAG + lag + 1] if lag + 1 < len(lags) else 0.0)
        surprise = errors[t] * gains.scale[t]
        for i in range(m):
            surprise -= gains.gain[t, i] * pull[i]
        pull[LEVEL] += surprise
        pull[LAG] += surprise
        for walk in range(first_walk, m):
            pull[walk] += system.loadings[t, walk - first_walk] * surprise
        for i in range(m):
            pulls[t, i] = pull[i]
    # The smoothed path is the one that the smoothed innovations generate.
    start = np.zeros(m)
    for i in range(m):
        pulls[0, i], size = 0.0, np.sqrt(system.shocks[i])
        for t in range(n):
            pulls[t, i] *= size
        for j in range(m):
            start[i] += system.initial[i, j] * pull[j]
    return simulate(system, start, pulls)


@compiled
def draw_states(system: System, gains: Gains, values: Vector, normals: Matrix) -> Matrix:
    """A path of states given the values (Durbin and Koopman 2002). `normals` is (n, m + 1), the last for the noise."""
    n, m = gains.gain.shape
    path = simulate(system, np.zeros(m), normals)
    unexplained = signal(system.loadings, path)
    for t in range(n):
        noise = np.sqrt(system.noise * system.spread[t]) * normals[t, m] if gains.scale[t] > 0 else 0.0
        unexplained[t] = values[t] - unexplained[t] - noise
    correction = smooth(system, gains, unexplained)
    for t in range(n):
        for i in range(m):
            path[t, i] += correction[t, i]
    return path
