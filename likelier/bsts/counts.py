"""The sampler for Poisson, negative binomial and binomial counts.

Fisher scoring replaces each count by a Gaussian pseudo-observation on the link scale (Durbin and Koopman 1997). The
true posterior is that Gaussian model's times a weight w, the ratio of the two likelihoods along a path. Importance
weights degenerate on long series, so w is instead the acceptance ratio of moves that are reversible under the
Gaussian model. The path is a function of the parameters and of standard normals u. One move runs the collapsed
sampler with u held, and the other refreshes u in part (Cotter et al. 2013), by as much as w allows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.kalman import LEVEL, Gains, System, advance, draw_states, gains, signal
from likelier.bsts.mcmc import Chain, Draws, Proposal, choose_columns, keep, move_dynamics
from likelier.bsts.problem import Filtered, Problem, filter_columns, system_at, without_regression
from likelier.bsts.spike_slab import Selection, draw_regression, factorise, flip_controls, solve
from likelier.compiling import compiled

POISSON, NEGATIVE_BINOMIAL, BINOMIAL = range(3)
SIZE_CENTRE, SIZE_WIDTH = 3.0, 2.0  # the prior on the log of the negative binomial's size


class Counts(NamedTuple):
    """The link's value is `offset + unit × signal`."""

    family: int
    values: Vector  # (n,) NaN in gaps
    tries: Vector  # (n,) for the binomial
    offset: Vector  # (n,)
    unit: float


class Noise(NamedTuple):
    """The u behind a chain's path. A run changes it in place."""

    normals: Vector  # K + 1 for the coefficients, then n × (m + 1) for the states
    refresh: Vector  # (1,) the part of u that a move replaces, up to 1


class _Path(NamedTuple):
    coefficients: Vector
    states: Matrix
    signal: Vector


@compiled
def log_likelihood(counts: Counts, path: Vector, shape: float) -> float:
    """Up to terms that do not depend on the path."""
    total, size = 0.0, np.exp(shape)
    for t in range(len(path)):
        value, link = counts.values[t], counts.offset[t] + counts.unit * path[t]
        if np.isnan(value):
            continue
        if counts.family == POISSON:
            total += value * link - np.exp(link)
        else:  # the negative binomial is a binomial in the log of its mean over its size
            odds, tries = (link, counts.tries[t]) if counts.family == BINOMIAL else (link - shape, value + size)
            total += value * odds - tries * (max(odds, 0.0) + np.log1p(np.exp(-abs(odds))))
    return total


@compiled
def _log_size_posterior(counts: Counts, path: Vector, shape: float) -> float:
    total = log_likelihood(counts, path, shape) - ((shape - SIZE_CENTRE) / SIZE_WIDTH) ** 2 / 2
    size = np.exp(shape)
    empty = math.lgamma(size)
    for value in counts.values:
        if value > 0:
            total += math.lgamma(value + size) - empty
    return total


@compiled
def _move_size(counts: Counts, path: Vector, shape: Vector, rng: Generator) -> None:
    density = _log_size_posterior(counts, path, shape[0])
    for stride in (2.0, 6 / np.sqrt(len(path))):
        candidate = shape[0] + stride * rng.standard_normal()
        new_density = _log_size_posterior(counts, path, candidate)
        if -rng.standard_exponential() < new_density - density:
            shape[0], density = candidate, new_density


@compiled
def _log_weight(problem: Problem, counts: Counts, path: Vector, shape: float) -> float:
    total = log_likelihood(counts, path, shape)
    for t in range(len(path)):
        total += (problem.columns[-1, t] - path[t]) ** 2 / (2 * problem.spread[t])
    return total


@compiled
def _realise(
    problem: Problem, selection: Selection, system: System, gain: Gains, filtered: Filtered, normals: Vector
) -> _Path:
    """The path that these normals stand for, under the Gaussian model's posterior."""
    split, n = problem.columns.shape
    values = solve(selection, factorise(problem.prior, selection, filtered.gram, filtered.chosen)[0], normals[:split])
    rest = without_regression(problem.columns, values)
    states = draw_states(system, gain, rest, normals[split:].reshape(n, len(system.shocks) + 1))
    path = signal(problem.loadings, states)
    for t in range(n):
        path[t] += problem.columns[-1, t] - rest[t]
    return _Path(values, states, path)


@compiled
def run_count_chain(
    problem: Problem,
    proposal: Proposal,
    chain: Chain,
    counts: Counts,
    noise: Noise,
    correct: bool,
    burn: int,
    thin: int,
    draws: Draws,
    rng: Generator,
) -> tuple[Chain, Noise]:
    """As `run_chain`, but returns where it ends. Without `correct` it samples the Gaussian model, for warming up."""
    prior, normals, refresh, visits = problem.prior, noise.normals, noise.refresh, proposal.visits
    system = system_at(problem.dynamics, chain.theta, problem.loadings, problem.spread)
    gain = gains(system)
    filtered = filter_columns(system, gain, problem.columns, choose_columns(chain.selection.included, visits, rng))
    path = _realise(problem, chain.selection, system, gain, filtered, normals)
    for sweep in range(-burn, len(draws.scale) * thin):
        weight = _log_weight(problem, counts, path.signal, chain.shape[0])

        # The collapsed sampler's sweep, forward or backward at random, which makes it reversible.
        selection = Selection(chain.selection.included.copy(), chain.selection.group_variances.copy())
        moved = Chain(chain.theta.copy(), selection, problem.spread, chain.shape, chain.stride)
        chosen, backward = choose_columns(selection.included, visits, rng), rng.random() < 0.5
        new = filtered
        if not backward:
            new = filter_columns(system, gain, problem.columns, chosen)
            flip_controls(prior, selection, new.gram, chosen, visits, backward, rng)
        regressed = draw_regression(prior, selection, factorise(prior, selection, new.gram, new.chosen)[0], rng)
        new_system, new_gain = move_dynamics(problem, proposal, moved, system, gain, regressed, sweep < 0, rng)
        new = filter_columns(new_system, new_gain, problem.columns, chosen)
        if backward:
            flip_controls(prior, selection, new.gram, chosen, visits, backward, rng)
        new_path = _realise(problem, selection, new_system, new_gain, new, normals)
        new_weight = _log_weight(problem, counts, new_path.signal, chain.shape[0])
        if not correct or -rng.standard_exponential() < new_weight - weight:
            chain, system, gain, filtered, path, weight = moved, new_system, new_gain, new, new_path, new_weight

        new_normals, kept = np.empty(len(normals)), np.sqrt(1 - refresh[0] ** 2)
        for i in range(len(normals)):
            new_normals[i] = kept * normals[i] + refresh[0] * rng.standard_normal()
        new_path = _realise(problem, chain.selection, system, gain, filtered, new_normals)
        new_weight = _log_weight(problem, counts, new_path.signal, chain.shape[0])
        accepted = not correct or -rng.standard_exponential() < new_weight - weight
        if accepted:
            normals, path = new_normals, new_path
        if sweep < 0:
            refresh[0] = min(refresh[0] * (1.1 if accepted else 0.94), 1.0)
        if counts.family == NEGATIVE_BINOMIAL:
            _move_size(counts, path.signal, chain.shape, rng)

        if sweep >= 0 and sweep % thin == thin - 1:
            draw = sweep // thin
            keep(draws, draw, chain, path.coefficients, path.signal)
            state = path.states[-1].copy().reshape(-1, 1)
            advance(system, state)
            draws.scale[draw], draws.outlook[draw] = 1.0, state[LEVEL, 0]
            for column, mean in enumerate(problem.ahead):
                draws.outlook[draw] += mean * path.coefficients[column]
            for i in range(len(state)):
                draws.state[draw, i], draws.covariance[draw, i, i] = state[i, 0], system.shocks[i]
    return chain, Noise(normals, refresh)
