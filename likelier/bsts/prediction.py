"""From draws of the parameters to the response: paths ahead, one-step predictions, and paths through the past."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.kalman import LAG, LEVEL, System, advance, draw_states, gains, one_column, signal, simulate
from likelier.bsts.mcmc import Draws
from likelier.bsts.problem import Dynamics, Problem, system_at, without_regression
from likelier.compiling import compiled

NO_WEIGHT = 1e30  # a gap, as a spread that still lets the filter report its prediction
NO_NOISE = 1e-9


class OneStep(NamedTuple):
    mean: Vector  # (n,) of the signal, given the periods before
    variance: Vector  # over σ²
    errors: Vector  # each scaled to the variance σ²; NaN in gaps and in the first known period


@compiled
def project(dynamics: Dynamics, draws: Draws, sizes: Vector, loadings: Matrix, rng: Generator) -> Matrix:
    """What the states add to each period ahead, for each draw. `sizes` is the σ of the shocks to come."""
    horizon, m = len(loadings), len(dynamics.drivers)
    paths, normals = np.empty((len(sizes), horizon)), np.zeros((horizon, m))
    for draw in range(len(sizes)):
        damping, lags, shocks, _, _, noise, spread = system_at(dynamics, draws.theta[draw], loadings, sizes)
        for i in range(m):
            normals[0, i] = draws.scale[draw] * rng.standard_normal()
            for t in range(1, horizon if shocks[i] else 0):
                normals[t, i] = sizes[draw] * rng.standard_normal()
        system = System(damping, lags, shocks, draws.covariance[draw], loadings, noise, spread)
        for t, value in enumerate(signal(loadings, simulate(system, draws.state[draw], normals))):
            paths[draw, t] = value
    return paths


def one_step(problem: Problem, theta: Vector, coefficients: Vector, spread: Vector) -> OneStep:
    system = system_at(problem.dynamics, theta, problem.loadings, np.minimum(spread, NO_WEIGHT))
    gain, rest = gains(system), without_regression(problem.columns, coefficients)
    errors = one_column(system, gain, rest)
    mean, variance = problem.columns[-1] - errors / gain.scale, signal(problem.loadings, gain.gain) / gain.scale**2
    known = np.isfinite(spread)
    first = known.argmax()  # nothing is known before it, so it stands as its own prediction
    mean[: first + 1] += rest[first]
    variance[: first + 1] = variance[first + 1]
    known[first] = False
    return OneStep(mean, variance, np.where(known, errors, np.nan))


def leave_one_out(problem: Problem, draws: Draws, picks: Indices) -> Matrix:
    """(picks, known periods): each value's log density given all the others, for Gaussian noise.

    These are the smoothing errors u and their variances D of Durbin and Koopman (2012, section 4.5.3).
    """
    systems = [system_at(problem.dynamics, draws.theta[draw], problem.loadings, problem.spread) for draw in picks]
    filters = [gains(system) for system in systems]
    rests = (without_regression(problem.columns, draws.coefficients[draw]) for draw in picks)
    errors = np.array([one_column(*arguments) for arguments in zip(systems, filters, rests, strict=True)])
    gain, scale = np.array([each.gain for each in filters]), np.array([each.scale for each in filters])
    _, n, m = gain.shape
    transitions = np.tile(np.eye(m), (len(picks), 1, 1))
    for system, transition in zip(systems, transitions, strict=True):
        advance(system, transition)
    loading = np.zeros((n, m))
    loading[:, [LEVEL, LAG]], loading[:, m - problem.loadings.shape[1] :] = 1, problem.loadings
    pull, curvature = np.zeros((len(picks), m, 1)), np.zeros_like(transitions)
    surprises, precisions = np.empty((2, len(picks), n))
    for t in reversed(range(n)):
        pull, curvature = transitions.mT @ pull, transitions.mT @ curvature @ transitions
        moves, z = gain[:, t, :, None], loading[t, :, None]
        shared = curvature @ moves
        surprises[:, t] = errors[:, t] * scale[:, t] - (moves.mT @ pull).ravel()
        precisions[:, t] = scale[:, t] ** 2 + (moves.mT @ shared).ravel()
        pull = pull + z * surprises[:, t, None, None]
        curvature = curvature - shared * z.T - z * shared.mT + precisions[:, t, None, None] * z * z.T
    known, variance = np.isfinite(problem.spread), draws.scale[picks, None] ** 2
    surprises, precisions = surprises[:, known], precisions[:, known]
    return (np.log(precisions / (2 * np.pi * variance)) - surprises**2 / (precisions * variance)) / 2


def with_signals(draws: Draws, lengths: list[int]) -> Indices:
    """The draws whose past can be rebuilt. A stored signal belongs to the last draw that was written into its slot."""
    slots = len(draws.signals) // len(lengths)
    if len(draws.signals) in (0, len(draws.scale)):
        return np.arange(len(draws.scale))
    starts = np.cumsum([0, *lengths[:-1]])
    return np.concatenate(
        [at + (np.arange(1, slots + 1) * n - 1) // slots for at, n in zip(starts, lengths, strict=True)]
    )


def past_states(problem: Problem, draws: Draws, lengths: list[int], picks: Indices, rng: Generator) -> Iterator[Matrix]:
    """A path of (n, m) states for each of these draws, which are among `with_signals`.

    With other noise than Gaussian, the chain's own signal is split into states, as an observation without noise.
    """
    stored = len(draws.signals)
    spread = np.full(len(problem.spread), NO_NOISE) if stored else problem.spread
    for draw, slot in zip(picks, with_signals(draws, lengths).searchsorted(picks), strict=True):
        system = system_at(problem.dynamics, draws.theta[draw], problem.loadings, spread)
        rest = without_regression(problem.columns, draws.coefficients[draw])
        if stored:
            rest += draws.signals[slot] - problem.columns[-1]
        normals = draws.scale[draw] * rng.standard_normal((len(rest), len(system.shocks) + 1))
        yield draw_states(system, gains(system), rest, normals)
