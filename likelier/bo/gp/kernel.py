"""The Matérn 5/2 kernel on warped inputs, and the posterior's moments, with their derivatives.

A *feature* is an input, warped and then divided by its length-scale. Features are held as (f, n), so that the inner
loops run over trials. These functions share a file because Numba's cache notices changes only within one.
"""

import math

import numpy as np

from likelier.bo.space import Array
from likelier.compiling import compiled

MIN_VARIANCE = 1e-12  # as a share of the signal's variance


@compiled
def _warp(x: float, bend: float) -> tuple[float, float, float]:
    """expm1(bend x) / expm1(bend), and its derivatives by x and by bend."""
    if abs(bend) < 1e-6:
        return x + bend * x * (x - 1) / 2, 1 + bend * (x - 0.5), x * (x - 1) / 2
    rise, whole = math.expm1(bend * x), math.expm1(bend)
    return rise / whole, bend * (rise + 1) / whole, (x * (rise + 1) - rise / whole * (whole + 1)) / whole


@compiled
def _decay(r: float) -> float:
    """exp(-r) for r ≥ 0, to 1e-13, as exp(-r / 256) squared eight times. Unlike a call to libm, it vectorises."""
    x = -min(r, 45.0) / 256
    power = 1.0
    for order in range(10, 0, -1):
        power = 1 + power * x * (1 / order)
    for _ in range(8):
        power *= power
    return power


@compiled
def _matern(feature: Array, features: Array, variance: float, covariances: Array, slopes: Array) -> None:
    """Fill in one point's covariances with n others. By its feature c, each has the derivative slope × difference c."""
    n = features.shape[1]
    for j in range(n):
        covariances[j] = 0.0
    for c in range(len(feature)):
        own = feature[c]
        for j in range(n):
            covariances[j] += (own - features[c, j]) * (own - features[c, j])
    for j in range(n):
        r = math.sqrt(5 * covariances[j])
        decay = variance * _decay(r)
        covariances[j], slopes[j] = (1 + r + r * r / 3) * decay, -5 / 3 * (1 + r) * decay


@compiled
def covariance(inputs: Array, scales: Array, bends: Array, variance: float) -> tuple[Array, Array, Array, Array]:
    """The (n, n) covariances and slopes of `_matern`; the (f, n) features, and their derivatives by the bends."""
    n, f = inputs.shape
    features, by_bend = np.empty((f, n)), np.empty((f, n))
    for c in range(f):
        for i in range(n):
            warped, _, bent = _warp(inputs[i, c], bends[c])
            features[c, i], by_bend[c, i] = scales[c] * warped, scales[c] * bent
    covariances, slopes, feature = np.empty((n, n)), np.empty((n, n)), np.empty(f)
    for i in range(n):
        for c in range(f):
            feature[c] = features[c, i]
        _matern(feature, features, variance, covariances[i], slopes[i])
    return covariances, slopes, features, by_bend


@compiled
def moments(
    inputs: Array,
    scales: Array,
    bends: Array,
    variance: float,
    bowl: Array,
    features: Array,
    whitener: Array,
    weights: Array,
    out: Array,
) -> None:
    """Fill `out` (k, 2, 1) with each input's mean and standard deviation. At (k, 2, 1 + f), gradients follow.

    `whitener` is the inverse of the lower Cholesky factor of the trials' covariance; `weights` is that covariance
    solved for the trials' targets. The prior mean is bowl @ (input - 0.5)².
    """
    f, n = features.shape
    gradients = out.shape[2] > 1
    feature, by_input = np.empty(f), np.empty(f)
    covariances, slopes, solved = np.empty(n), np.empty(n), np.empty(n)
    for p in range(len(inputs)):
        mean, left = 0.0, variance
        for c in range(f):
            warped, stretch, _ = _warp(inputs[p, c], bends[c])
            feature[c], by_input[c] = scales[c] * warped, scales[c] * stretch
            mean += bowl[c] * (inputs[p, c] - 0.5) * (inputs[p, c] - 0.5)
        _matern(feature, features, variance, covariances, slopes)
        for i in range(n):
            white = solved[i] = 0.0
            for j in range(i + 1):
                white += whitener[i, j] * covariances[j]
            mean += weights[i] * covariances[i]
            left -= white * white
            for j in range(i + 1 if gradients else 0):
                solved[j] += white * whitener[i, j]
        sd = math.sqrt(max(left, MIN_VARIANCE * variance))
        out[p, 0, 0], out[p, 1, 0] = mean, sd
        for c in range(f if gradients else 0):
            of_mean = of_sd = 0.0
            for j in range(n):
                change = slopes[j] * (feature[c] - features[c, j])
                of_mean += weights[j] * change
                of_sd -= solved[j] * change
            out[p, 0, 1 + c] = by_input[c] * of_mean + 2 * bowl[c] * (inputs[p, c] - 0.5)
            out[p, 1, 1 + c] = by_input[c] * of_sd / sd
