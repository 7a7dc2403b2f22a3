"""From draws of the parameters to the response: paths ahead, one-step predictions, and paths through the past."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.compiled import kernel
from likelier.bsts.kalman import System, draw_states, gains, signal, simulate, whiten
from likelier.bsts.mcmc import Draws
from likelier.bsts.problem import Dynamics, Problem, system_at, without_regression

NO_WEIGHT = 1e30  # a gap, as a spread that still lets the filter report its prediction
NO_NOISE = 1e-9


class OneStep(NamedTuple):
    mean: Vector  # (n,) of the signal, given the periods before
    variance: Vector  # over σ²
    errors: Vector  # each scaled to the variance σ²; NaN in gaps and in the first known period


@kernel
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
    states = np.zeros((len(system.shocks), 1))
    errors = whiten(system, gain, rest[None], np.zeros(1, np.int64), states, 0, len(rest))[0]
    mean, variance = problem.columns[-1] - errors / gain.scale, signal(problem.loadings, gain.gain) / gain.scale**2
    known = np.isfinite(spread)
    first = known.argmax()  # nothing is known before it, so it stands as its own prediction
    mean[: first + 1] += rest[first]
    variance[: first + 1] = variance[first + 1]
    known[first] = False
    return OneStep(mean, variance, np.where(known, errors, np.nan))


def with_signals(draws: Draws, lengths: list[int]) -> Indices:
    """The draw that each stored signal belongs to: the last one to be written into its slot."""
    slots = len(draws.signals) // len(lengths)
    if slots >= min(lengths):
        return np.arange(len(draws.signals))
    starts = np.cumsum([0, *lengths[:-1]])
    return np.concatenate(
        [at + (np.arange(1, slots + 1) * n - 1) // slots for at, n in zip(starts, lengths, strict=True)]
    )


def past_states(
    problem: Problem, draws: Draws, lengths: list[int], most: int, rng: Generator
) -> Iterator[tuple[int, Matrix]]:
    """Up to `most` evenly spaced draws, each with a path of its (n, m) states.

    With other noise than Gaussian, the chain's own signal is split into states, as an observation without noise.
    """
    stored = len(draws.signals)
    owners = with_signals(draws, lengths) if stored else np.arange(len(draws.scale))
    spread = np.full(len(problem.spread), NO_NOISE) if stored else problem.spread
    for slot in np.linspace(0, len(owners) - 1, min(most, len(owners))).round().astype(int):
        draw = owners[slot]
        system = system_at(problem.dynamics, draws.theta[draw], problem.loadings, spread)
        rest = without_regression(problem.columns, draws.coefficients[draw])
        if stored:
            rest += draws.signals[slot] - problem.columns[-1]
        normals = draws.scale[draw] * rng.standard_normal((len(rest), len(system.shocks) + 1))
        yield draw, draw_states(system, gains(system), rest, normals)
