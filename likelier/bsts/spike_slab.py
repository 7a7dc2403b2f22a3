"""Conjugate regression with a spike-and-slab prior, from the Gram matrix of whitened columns.

K: columns of the regression, the controls last   k: those of them in the Gram matrix, which ends with the response

Given the scale σ, an included coefficient is Normal with variance σ² × its own variance × its group's. The included
controls also share a mean, the pool, which lets the data say "these all count alike", as in a synthetic control.
"""

from typing import NamedTuple

import numpy as np

from likelier.bsts.arrays import Flags, Indices, Matrix, Vector
from likelier.bsts.cholesky import cholesky
from likelier.compiling import compiled

CONTROLS, POOL = 0, 1  # the first two groups
MAX_GROUP_VARIANCE = 1e10  # reached only when a fit is exact


class Prior(NamedTuple):
    variances: Vector  # (K,)
    groups: Indices  # (K,)
    group_shapes: Vector  # each group's variance is inverse gamma
    group_rates: Vector
    first_control: int
    log_odds: Vector  # (K,) of inclusion; infinite for a column that is always in
    log_size: Vector  # a further log weight for each number of included controls
    shape: float  # σ² is inverse gamma, with the rows already counted into the shape; zero means that σ is 1
    rate: float


class Selection(NamedTuple):
    included: Flags  # (K,)
    group_variances: Vector


class Regressed(NamedTuple):
    coefficients: Vector  # (K + 1,) the pool last
    scale: float  # σ
    shape: float  # as in `Prior`, with the coefficients counted in
    rate: float


@compiled
def _pool_precision(selection: Selection, size: int) -> float:
    """The prior is on the sum of the coefficients, so it holds however many share it."""
    return max(size, 1) ** 2 / selection.group_variances[POOL]


@compiled
def log_fit(shape: float, rate: float, residual: float) -> float:
    """The likelihood's term in the residual sum of squares, with σ integrated out if it is unknown."""
    return -shape * np.log(rate + residual / 2) if shape else -residual / 2


@compiled
def _normal_equations(
    prior: Prior, selection: Selection, gram: Matrix, chosen: Indices, everything: bool
) -> tuple[Matrix, float]:
    """The posterior precision over (columns, pool, response), and the log determinant of the prior's.

    The columns are the included ones; with `everything`, all the chosen, and the pool's own entry is left at zero.
    """
    last = len(chosen) - 1
    places, size = np.empty(last, np.int64), 0
    for place in range(last):
        if everything or selection.included[chosen[place]]:
            places[size] = place
            size += 1
    matrix = np.zeros((size + 2, size + 2))
    log_determinant, product, controls = 0.0, 1.0, 0
    for i in range(size):
        column = chosen[places[i]]
        for j in range(size):
            matrix[i, j] = gram[places[i], places[j]]
        matrix[i, size + 1] = matrix[size + 1, i] = gram[last, places[i]]
        precision = 1 / (prior.variances[column] * selection.group_variances[prior.groups[column]])
        matrix[i, i] += precision
        product *= precision
        if not 1e-100 < product < 1e100:
            log_determinant, product = log_determinant + np.log(product), 1.0
        if column >= prior.first_control:
            matrix[i, size] = matrix[size, i] = -precision
            controls += 1
    matrix[size + 1, size + 1] = gram[last, last]
    pool = _pool_precision(selection, controls)
    if not everything:
        matrix[size, size] = pool + controls / selection.group_variances[CONTROLS]
    return matrix, log_determinant + np.log(product * pool)


@compiled
def factorise(prior: Prior, selection: Selection, gram: Matrix, chosen: Indices) -> tuple[Matrix, float]:
    """The Cholesky factor for the included columns, and the log likelihood with them and σ integrated out."""
    matrix, log_prior_determinant = _normal_equations(prior, selection, gram, chosen, False)
    factor = cholesky(matrix)
    log_determinant, product = 0.0, 1.0
    for i in range(len(factor) - 1):
        product *= factor[i, i]
        if not 1e-100 < product < 1e100 or i == len(factor) - 2:
            log_determinant, product = log_determinant + np.log(product), 1.0
    return factor, log_prior_determinant / 2 - log_determinant + log_fit(prior.shape, prior.rate, factor[-1, -1] ** 2)


@compiled
def solve(selection: Selection, factor: Matrix, noise: Vector) -> Vector:
    """The K coefficients and then the pool: their mean, moved by `noise`, which is K + 1 normals times σ."""
    count = len(selection.included)
    values, solved = np.zeros(count + 1), factor[-1].copy()
    i = len(factor) - 2
    for column in range(count, -1, -1):
        if column == count or selection.included[column]:
            value = values[column] = (solved[i] + noise[column]) / factor[i, i]
            for j in range(i):
                solved[j] -= factor[i, j] * value
            i -= 1
    return values


@compiled
def draw_regression(prior: Prior, selection: Selection, factor: Matrix, rng: np.random.Generator) -> Regressed:
    """Draw σ and the coefficients, then each group's variance given them, in place."""
    count, groups = len(selection.included), len(prior.group_shapes)
    scale = np.sqrt((prior.rate + factor[-1, -1] ** 2 / 2) / rng.standard_gamma(prior.shape)) if prior.shape else 1.0
    noise = np.zeros(count + 1)
    for column in range(count + 1):
        if column == count or selection.included[column]:
            noise[column] = scale * rng.standard_normal()
    values = solve(selection, factor, noise)
    shape, rate, controls = prior.shape, prior.rate, 0
    for group in range(groups):  # the controls come before the pool, which needs their number
        members, squares = (1, (max(controls, 1) * values[count]) ** 2) if group == POOL else (0, 0.0)
        for column in range(count):
            if selection.included[column] and prior.groups[column] == group:
                members += 1
                squares += (values[column] - (group == CONTROLS) * values[count]) ** 2 / prior.variances[column]
        controls = members
        gamma = rng.standard_gamma(prior.group_shapes[group] + members / 2)
        variance = min((prior.group_rates[group] + squares / scale**2 / 2) / gamma, MAX_GROUP_VARIANCE)
        selection.group_variances[group] = variance
        shape, rate = shape + members / 2, rate + squares / variance / 2
    return Regressed(values, scale, shape if prior.shape else 0.0, rate)


@compiled
def _sweep(matrix: Matrix, pivot: int, first: int, row: Vector) -> None:
    """Bring a column into the regression, or take it out, in the rows from `first` on (Goodnight 1979)."""
    size = len(matrix) - first
    inverse = 1 / matrix[pivot, pivot]
    for j in range(size):
        row[j] = matrix[pivot, first + j]
    for i in range(size):
        target, weight = matrix[first + i, first:], row[i] * inverse
        for j in range(size):
            target[j] -= weight * row[j]
    for j in range(size):
        matrix[pivot, first + j] = matrix[first + j, pivot] = row[j] * abs(inverse)
    matrix[pivot, pivot] = -inverse


@compiled
def _log_rest(prior: Prior, selection: Selection, size: int, pool: float, shared: float, response: float) -> float:
    """The terms of a model's log weight that come from the pool and the response, given their swept entries."""
    precision = _pool_precision(selection, size)
    pool = max(pool + size / selection.group_variances[CONTROLS], 0.0) + precision
    return (
        prior.log_size[size]
        + np.log(precision / pool) / 2
        + log_fit(prior.shape, prior.rate, max(response - shared**2 / pool, 0.0))
    )


@compiled
def flip_controls(
    prior: Prior,
    selection: Selection,
    gram: Matrix,
    chosen: Indices,
    visits: Vector,
    backward: bool,
    rng: np.random.Generator,
) -> None:
    """Offer each chosen control one Metropolis flip, in place.

    An included control is always chosen; an excluded one with the probability `visits`, which the ratio corrects for.
    """
    included = selection.included
    matrix, _ = _normal_equations(prior, selection, gram, chosen, True)
    pool, response, row = len(matrix) - 2, len(matrix) - 1, np.empty(len(matrix))
    first, size = prior.first_control, 0
    for place in range(pool):
        if included[chosen[place]]:
            _sweep(matrix, place, min(place + 1, first), row)
            size += place >= first
    current = _log_rest(prior, selection, size, matrix[pool, pool], matrix[pool, response], matrix[response, response])
    slab = selection.group_variances[CONTROLS]
    for turn in range(first, pool):
        place = pool - 1 - (turn - first) if backward else turn
        column = chosen[place]
        sign, pivot = -1 if included[column] else 1, matrix[place, place]
        if prior.log_odds[column] == np.inf or sign * pivot <= 0:
            continue
        with_pool, with_response = matrix[place, pool], matrix[place, response]
        flipped = _log_rest(
            prior,
            selection,
            size + sign,
            matrix[pool, pool] - with_pool**2 / pivot,
            matrix[pool, response] - with_pool * with_response / pivot,
            matrix[response, response] - with_response**2 / pivot,
        )
        cost = slab * visits[column] ** 2
        log_cost = np.log(pivot * cost if sign > 0 else -pivot / cost) / 2
        if -rng.standard_exponential() < flipped - current + sign * prior.log_odds[column] - log_cost:
            _sweep(matrix, place, first, row)
            included[column] = sign > 0
            size, current = size + sign, flipped
