"""Projected BFGS from several starts at once.

SciPy's L-BFGS-B takes one start, forgets the curvature between calls, and spends more on each step than these small
problems cost to evaluate.

s: starts   p: coordinates
"""

from collections.abc import Callable

import numpy as np

from likelier.bo.space import Array
from likelier.compiling import compiled

type Loss = Callable[[Array], tuple[Array, Array]]  # (s, p) points → (s,) values and (s, p) gradients


def descend(
    loss: Loss,
    starts: Array,
    inverse_hessians: Array,
    low: Array,
    high: Array,
    *,
    steps: int,
    reach: float,
    gain: float,
) -> Array:
    """The lowest point found from each start, between its own (s, p) bounds, in `steps` evaluations at most.

    No step moves a coordinate by more than `reach`, and a descent ends when a step lowers the loss by less than `gain`.
    The (s, p, p) `inverse_hessians` are updated in place, and can start a later descent on a similar loss.
    """
    points, trials, gradients = starts.copy(), starts.copy(), np.zeros_like(starts)
    values, lengths, taken = np.full(len(starts), np.inf), np.ones(len(starts)), np.zeros(len(starts))
    for _ in range(steps):
        state = points, values, gradients, inverse_hessians, lengths, taken
        if not _advance(trials, *loss(trials), *state, low, high, reach, gain):
            break
    return points


@compiled
def _advance(
    trials: Array,
    trial_values: Array,
    trial_gradients: Array,
    points: Array,
    values: Array,
    gradients: Array,
    inverse_hessians: Array,
    lengths: Array,
    taken: Array,
    low: Array,
    high: Array,
    reach: float,
    gain: float,
) -> bool:
    """Accept or shorten each start's step and write its next trial. A length of 0 marks a descent that has ended."""
    starts, size = points.shape
    step, turn, free = np.empty(size), np.empty(size), np.empty(size)
    going = False
    for s in range(starts):
        if lengths[s] == 0:
            continue
        point, gradient, inverse_hessian = points[s], gradients[s], inverse_hessians[s]
        slope = 0.0
        for i in range(size):
            step[i] = trials[s, i] - point[i]
            turn[i] = trial_gradients[s, i] - gradient[i] if step[i] else 0.0
            slope += step[i] * gradient[i]
        fall = values[s] - trial_values[s]
        if fall >= -1e-4 * min(slope, 0.0):
            curved = _update(inverse_hessian, step, turn)
            taken[s] += 1
            lengths[s] = 0.0 if fall < gain and taken[s] > 2 else 1.0 if curved or taken[s] == 1 else 3 * lengths[s]
            values[s] = trial_values[s]
            for i in range(size):
                point[i], gradient[i] = trials[s, i], trial_gradients[s, i]
        elif abs(slope) > gain / 10:
            parabola = slope / (2 * (fall + slope))  # where a parabola through what is known is lowest
            lengths[s] *= min(parabola, 0.5) if parabola > 0.1 else 0.1
        else:
            lengths[s] = 0.0

        for i in range(size):
            blocked = point[i] <= low[s, i] if gradient[i] > 0 else point[i] >= high[s, i]
            free[i] = 0.0 if blocked else 1.0
        for i in range(size):
            direction = 0.0
            for j in range(size):
                direction -= inverse_hessian[i, j] * free[j] * gradient[j]
            step[i] = free[i] * direction
            lengths[s] = min(lengths[s], reach / (abs(step[i]) + 1e-300))
        for i in range(size):
            trials[s, i] = min(max(point[i] + lengths[s] * step[i], low[s, i]), high[s, i])
        going |= lengths[s] > 0
    return going


@compiled
def _update(inverse_hessian: Array, step: Array, turn: Array) -> bool:
    """Learn from the gradient's `turn` over a step, if the loss curved upwards (Nocedal and Wright 2006, 6.17)."""
    size = len(step)
    mapped = np.empty(size)
    curvature = expected = 0.0
    for i in range(size):
        total = 0.0
        for j in range(size):
            total += inverse_hessian[i, j] * turn[j]
        mapped[i] = total
        curvature += step[i] * turn[i]
        expected += total * turn[i]
    if not curvature > 1e-14:
        return False
    for i in range(size):
        for j in range(size):
            stretched = (1 + expected / curvature) * step[i] * step[j]
            inverse_hessian[i, j] += (stretched - step[i] * mapped[j] - mapped[i] * step[j]) / curvature
    return True
