"""The collapsed sampler, for Gaussian and Student t noise.

Given θ the Kalman gain does not depend on the data, so one pass whitens the response and the columns together, and
the states, the coefficients and σ all integrate out. A sweep flips controls in and out on that marginal, and then
draws σ and the coefficients. θ moves given the coefficients, with the states and σ still integrated out: that needs
one column filtered instead of all, so several Metropolis steps cost less than one full pass. The states are never
conditioned on, which is what slows the usual Gibbs sampler. Student t noise is a scale mixture, whose weights are
drawn from a path of the states.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from likelier.bsts.arrays import Flags, Indices, Matrix, Vector
from likelier.bsts.kalman import LEVEL, SLOPE, Gains, System, draw_states, gains, one_column, signal
from likelier.bsts.problem import Dynamics, Problem, filter_columns, system_at, without_regression
from likelier.bsts.spike_slab import Regressed, Selection, draw_regression, factorise, flip_controls, log_fit, solve
from likelier.compiling import compiled

PROPOSAL_DEGREES = 8.0
FEWEST_DEGREES = 2.0  # Student t noise has this many degrees of freedom, plus a log-normal number more
DEGREES_CENTRE, DEGREES_WIDTH = 1.4, 1.0


class Chain(NamedTuple):
    """Where a chain is. A run changes it in place."""

    theta: Vector
    selection: Selection
    spread: Vector  # (n,) the problem's own, or Student t's weights
    shape: Vector  # (1,) the family's parameter, on the scale of its Normal prior
    stride: Vector  # (1,) of the random-walk steps on θ, relative to the proposal's width


class Proposal(NamedTuple):
    centre: Vector  # θ, once it is `straightened`, is drawn afresh from a Student t round this
    root: Matrix  # with this Cholesky factor of its scale
    fresh: float  # in this share of the steps; the others are a random walk
    steps: int  # at a time
    every: int  # sweeps: θ needs fewer moves than the model's size does, and each costs a full pass
    visits: Vector  # (K,) the chance that a sweep considers bringing each column in


class Draws(NamedTuple):
    theta: Matrix  # (draws, d)
    coefficients: Matrix  # (draws, K) exactly zero where a control is out
    scale: Vector  # σ
    shape: Vector
    state: Matrix  # (draws, m) mean of the state after the last period
    covariance: np.ndarray  # (draws, m, m) and its covariance, over σ²
    evidence: Vector  # the log likelihood that the chain moved on, up to a constant
    outlook: Vector  # the prediction's lasting part, without the fresh noise that would hide a frozen chain
    signals: Matrix  # (some draws, n) the response without its noise, evenly spaced; none if Gaussian


@compiled
def choose_columns(included: Flags, visits: Vector, rng: Generator) -> Indices:
    """The included columns, those that this sweep considers, and the response."""
    chosen, size = np.empty(len(included) + 1, np.int64), 0
    for column in range(len(included) + 1):
        if column == len(included) or included[column] or visits[column] >= 1 or rng.random() < visits[column]:
            chosen[size] = column
            size += 1
    return chosen[:size]


@compiled
def straightened(dynamics: Dynamics, theta: Vector | Matrix, sign: float) -> Vector | Matrix:
    """θ with the level's variance replaced by its long-run one, which includes the slope's. A `sign` of -1 undoes that.

    The data fixes the sum far better than either part, so the posterior curves. This shear has a Jacobian of one.
    A matrix holds a θ in each column.
    """
    place = theta.copy()
    if dynamics.drivers[SLOPE] >= 0:
        ratio = np.exp(theta[dynamics.drivers[SLOPE]]) / (1 - dynamics.damping) ** 2
        place[dynamics.drivers[LEVEL]] += sign * np.log1p(ratio)
    return place


@compiled
def _log_densities(dynamics: Dynamics, proposal: Proposal, theta: Vector, place: Vector) -> tuple[float, float]:
    """Of θ under its prior, and of its straightened `place` under the proposal."""
    standard, prior, distance = np.empty(len(theta)), 0.0, 0.0
    for i in range(len(theta)):
        prior -= ((theta[i] - dynamics.centre[i]) / dynamics.width[i]) ** 2 / 2
        rest = place[i] - proposal.centre[i]
        for j in range(i):
            rest -= proposal.root[i, j] * standard[j]
        standard[i] = rest / proposal.root[i, i]
        distance += standard[i] ** 2
    return prior, -(PROPOSAL_DEGREES + len(theta)) / 2 * np.log(1 + distance / PROPOSAL_DEGREES)


@compiled
def _log_likelihood(system: System, gain: Gains, rest: Vector, regressed: Regressed) -> float:
    errors, residual = one_column(system, gain, rest), 0.0
    for t in range(len(errors)):
        residual += errors[t] ** 2
    return log_fit(regressed.shape, regressed.rate, residual) - gain.log_determinant / 2


@compiled
def move_dynamics(
    problem: Problem,
    proposal: Proposal,
    chain: Chain,
    system: System,
    gain: Gains,
    regressed: Regressed,
    adapt: bool,
    rng: Generator,
) -> tuple[System, Gains]:
    """Metropolis steps on θ, in place. Returns the system and the gains where they end."""
    theta, dynamics, d = chain.theta, problem.dynamics, len(chain.theta)
    rest = without_regression(problem.columns, regressed.coefficients)
    place, new_place = straightened(dynamics, theta, 1.0), np.empty(d)
    density, offered = _log_densities(dynamics, proposal, theta, place)
    density += _log_likelihood(system, gain, rest, regressed)
    for _ in range(proposal.steps):
        fresh = rng.random() < proposal.fresh
        size = np.sqrt(PROPOSAL_DEGREES / 2 / rng.standard_gamma(PROPOSAL_DEGREES / 2)) if fresh else chain.stride[0]
        for i in range(d):
            new_place[i] = proposal.centre[i] if fresh else place[i]
        for j in range(d):
            normal = size * rng.standard_normal()
            for i in range(j, d):
                new_place[i] += proposal.root[i, j] * normal
        candidate = straightened(dynamics, new_place, -1.0)
        new_system = system_at(dynamics, candidate, problem.loadings, chain.spread)
        new_gain = gains(new_system)
        new_density, new_offered = _log_densities(dynamics, proposal, candidate, new_place)
        new_density += _log_likelihood(new_system, new_gain, rest, regressed)
        accepted = -rng.standard_exponential() < new_density - density + (offered - new_offered if fresh else 0.0)
        if accepted:
            system, gain, density, offered = new_system, new_gain, new_density, new_offered
            for i in range(d):
                theta[i], place[i] = candidate[i], new_place[i]
        if adapt and not fresh:
            chain.stride[0] *= 1.2 if accepted else 0.92
    return system, gain


@compiled
def _log_student(squares: Vector, spread: Vector, shape: float) -> float:
    degrees = FEWEST_DEGREES + np.exp(shape)
    constant = math.lgamma((degrees + 1) / 2) - math.lgamma(degrees / 2) - np.log(degrees) / 2
    total, product = -(((shape - DEGREES_CENTRE) / DEGREES_WIDTH) ** 2) / 2, 1.0
    for t in range(len(squares)):
        if spread[t] < np.inf:
            total += constant
            product *= 1 + squares[t] / degrees
        if product > 1e100 or t == len(squares) - 1:
            total, product = total - (degrees + 1) / 2 * np.log(product), 1.0
    return total


@compiled
def _reweigh(
    problem: Problem, chain: Chain, system: System, gain: Gains, regressed: Regressed, rng: Generator
) -> Vector:
    """Draw the states, then Student t's degrees of freedom, then each period's weight. Returns the signal."""
    n, m, scale = len(chain.spread), len(system.shocks), regressed.scale
    normals = np.zeros((n, m + 1))
    for i in range(m + 1):
        for t in range(n if i == m or system.shocks[i] > 0 else 1):
            normals[t, i] = scale * rng.standard_normal()
    rest = without_regression(problem.columns, regressed.coefficients)
    path = signal(system.loadings, draw_states(system, gain, rest, normals))
    squares = np.empty(n)
    for t in range(n):
        squares[t] = ((rest[t] - path[t]) / scale) ** 2 / system.noise
        path[t] += problem.columns[-1, t] - rest[t]
    density = _log_student(squares, chain.spread, chain.shape[0])
    for stride in (1.2, 8 / np.sqrt(n)):
        candidate = chain.shape[0] + stride * rng.standard_normal()
        new_density = _log_student(squares, chain.spread, candidate)
        if -rng.standard_exponential() < new_density - density:
            chain.shape[0], density = candidate, new_density
    degrees = FEWEST_DEGREES + np.exp(chain.shape[0])
    for t in range(n):
        if chain.spread[t] < np.inf:
            chain.spread[t] = (degrees + squares[t]) / (2 * rng.standard_gamma((degrees + 1) / 2))
    return path


@compiled
def keep(draws: Draws, draw: int, chain: Chain, coefficients: Vector, path: Vector) -> None:
    """Record what every family has in common."""
    draws.shape[draw] = chain.shape[0]
    for i in range(len(chain.theta)):
        draws.theta[draw, i] = chain.theta[i]
    for column in range(len(coefficients) - 1):
        draws.coefficients[draw, column] = coefficients[column]
    if len(draws.signals):
        slot = draw * len(draws.signals) // len(draws.scale)
        for t in range(len(path)):
            draws.signals[slot, t] = path[t]


@compiled
def run_chain(
    problem: Problem,
    proposal: Proposal,
    chain: Chain,
    student: bool,
    burn: int,
    thin: int,
    draws: Draws,
    rng: Generator,
) -> None:
    """Tune the stride for `burn` sweeps, then fill `draws` from every `thin`-th."""
    prior, selection, visits = problem.prior, chain.selection, proposal.visits
    selects = False
    for log_odds in prior.log_odds:
        selects |= log_odds < np.inf
    system = system_at(problem.dynamics, chain.theta, problem.loadings, chain.spread)
    gain, path, still = gains(system), np.empty(0), np.zeros(len(problem.columns))
    chosen, gram, states = filter_columns(
        system, gain, problem.columns, choose_columns(selection.included, visits, rng)
    )
    for sweep in range(-burn, len(draws.scale) * thin):
        if selects:
            flip_controls(prior, selection, gram, chosen, visits, sweep % 2 == 0, rng)
        factor, evidence = factorise(prior, selection, gram, chosen)
        regressed = draw_regression(prior, selection, factor, rng)
        coefficients = regressed.coefficients
        if student:
            path = _reweigh(problem, chain, system, gain, regressed, rng)
        if sweep >= 0 and sweep % thin == thin - 1:
            draw, means = sweep // thin, solve(selection, factor, still)
            keep(draws, draw, chain, coefficients, path)
            draws.scale[draw], draws.evidence[draw] = regressed.scale, evidence - gain.log_determinant / 2
            draws.outlook[draw] = states[LEVEL, -1]
            for place in range(len(chosen) - 1):
                draws.outlook[draw] += means[chosen[place]] * (problem.ahead[chosen[place]] - states[LEVEL, place])
            for i in range(len(states)):
                draws.state[draw, i] = states[i, -1]
                for place in range(len(chosen) - 1):
                    draws.state[draw, i] -= coefficients[chosen[place]] * states[i, place]
                for j in range(len(states)):
                    draws.covariance[draw, i, j] = gain.covariance[i, j]
        if student or sweep % proposal.every == 0:
            gain = gains(system) if student else gain
            system, gain = move_dynamics(problem, proposal, chain, system, gain, regressed, sweep < 0, rng)
            chosen = choose_columns(selection.included, visits, rng)
            chosen, gram, states = filter_columns(system, gain, problem.columns, chosen)
