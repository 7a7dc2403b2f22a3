"""Running the sampler: one warm-up that tunes its proposals, then several chains, for as long as mixing takes."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.counts import SIZE_CENTRE, Counts, Noise, run_count_chain
from likelier.bsts.families import score
from likelier.bsts.kalman import gains, whiten
from likelier.bsts.mcmc import DEGREES_CENTRE, Chain, Draws, Proposal, run_chain, straightened
from likelier.bsts.mixing import mixing
from likelier.bsts.problem import Problem, system_at, variances_of_each
from likelier.bsts.spike_slab import CONTROLS, Selection

FEW_CONTROLS = 12  # up to here every sweep considers them all
FEW_COLUMNS = 4  # θ then barely depends on the coefficients, so half as many moves are enough
SHORTLIST = 12  # beyond it, about this many of the most promising, and a few others
MAX_STAGES = 8
MAX_DOUBLINGS = 4
MAX_SIGNAL_CELLS = 10_000_000
CELLS_WORTH_A_THREAD = 1_000
GOOD_R_HAT, GOOD_ESS = 1.05, 200  # at 1,000 draws


class Sample(NamedTuple):
    draws: Draws  # chain after chain
    lengths: list[int]
    r_hat: Vector  # of the rows of `watched`
    ess: Vector
    thinning: int

    @property
    def mixed(self) -> bool:
        share = min(sum(self.lengths) / 1000, 1)  # fewer draws cannot show as much
        return not ((self.r_hat >= 1 + (GOOD_R_HAT - 1) / share) | (self.ess <= GOOD_ESS * share)).any()


@dataclass
class _Walker:
    chain: Chain
    noise: Noise | None
    rng: Generator


def watched(problem: Problem, draws: Draws) -> Matrix:
    """What mixing is judged on: the log variances, the partial correlations, the model's size and its outlook."""
    log_variances = np.log(variances_of_each(problem.dynamics, draws.theta) * draws.scale**2)
    size = np.count_nonzero(draws.coefficients[:, problem.prior.first_control :], axis=1)
    return np.vstack([log_variances, draws.theta.T[len(log_variances) - 1 :], size, draws.outlook])


class Sampler:
    """`explore` finds the posterior and is cheap enough to compare models by; `sample` goes on from there."""

    def __init__(self, problem: Problem, seed: int, *, student: bool = False, counts: Counts | None = None) -> None:
        self.problem, self.student, self.counts = problem, student, counts
        prior, dynamics = problem.prior, problem.dynamics
        selection = Selection(prior.log_odds == np.inf, np.maximum(prior.group_rates, 1.0))
        shape = np.array([SIZE_CENTRE if counts else DEGREES_CENTRE])
        chain = Chain(dynamics.centre.copy(), selection, problem.spread.copy(), shape, np.full(1, 0.7))
        normals = len(problem.columns) + len(problem.spread) * (len(dynamics.drivers) + 1)
        self.pilot = _Walker(chain, counts and Noise(np.zeros(normals), np.ones(1)), np.random.default_rng(seed))
        steps = len(dynamics.centre) // (2 if student or counts else 1) or min(len(dynamics.centre), 1)
        centre = straightened(dynamics, dynamics.centre, 1.0)
        self.proposal = Proposal(centre, np.diag(dynamics.width), 0.3, steps, 1, np.ones(len(prior.log_odds)))
        self.selects_among_many = np.count_nonzero(prior.log_odds < np.inf) > FEW_CONTROLS
        self.explored: Draws | None = None

    def explore(self) -> Draws:
        if self.explored is None:
            for _ in range(3 if self.selects_among_many or self.counts else 0):
                self._stage(4, 6, correct=False)
            self.explored = self._stage(12, 20, correct=False)
        return self.explored

    def sample(self, draws: int, chains: int) -> Sample:
        self._tune()
        if len(self.problem.columns) <= FEW_COLUMNS and not self.student:
            self.proposal = self.proposal._replace(every=2)
        walkers = [self._walker(rng) for rng in self.pilot.rng.spawn(chains)]
        lengths = [len(range(chain, draws, chains)) for chain in range(chains)]
        burn = 40 if self.counts or self.student else 10
        parts = self._run_all(walkers, burn, 1, lengths)
        for doubling in range(MAX_DOUBLINGS + 1):
            joined = Draws(*map(np.concatenate, zip(*parts, strict=True)))
            traces = by_chain(watched(self.problem, joined).T, lengths).transpose(2, 0, 1)
            sample = Sample(joined, lengths, *mixing(np.ascontiguousarray(traces)), 2**doubling)
            if sample.mixed or doubling == MAX_DOUBLINGS:
                break
            # Run as long again, and keep every other draw of the whole.
            self._learn(joined.theta)
            more = self._run_all(walkers, 0, 2**doubling, lengths)
            parts = [
                Draws(*(np.concatenate(pair)[1::2] for pair in zip(old, new, strict=True)))
                for old, new in zip(parts, more, strict=True)
            ]
        return sample

    def _tune(self) -> None:
        """Fit the proposal for θ to the pilot's draws, until a further stage changes it little."""
        draws, d = self.explore(), len(self.proposal.centre)
        for stage in range(MAX_STAGES if d else int(self.selects_among_many or bool(self.counts))):
            self._learn(draws.theta)
            before = self.proposal
            draws = self._stage(4, 20 + 20 * d + 20 * stage)
            widths = np.sqrt((before.root**2).sum(axis=1))
            change = np.abs(np.log(self._places(draws.theta).std(axis=0) / widths + 1e-3))
            if (stage or d < 2) and (change < 0.5).all():
                break
        self._learn(draws.theta)

    def _places(self, theta: Matrix) -> Matrix:
        return straightened(self.problem.dynamics, theta.T, 1.0).T

    def _learn(self, theta: Matrix) -> None:
        places = self._places(theta)
        centre = places.mean(axis=0)
        centred, step = places - centre, self.proposal.root * min(self.pilot.chain.stride[0], 1.0)
        # A few pseudo-draws from the last proposal keep a short or stuck run from collapsing the new one.
        covariance = (1.1 * centred.T @ centred + 5 * step @ step.T) / (len(theta) + 5)
        self.proposal = self.proposal._replace(centre=centre, root=np.linalg.cholesky(covariance), fresh=0.9)
        self.pilot.chain.stride[0] = 2 / np.sqrt(max(len(centre), 2))

    def _stage(self, burn: int, length: int, correct: bool = True) -> Draws:
        if self.selects_among_many:
            self._shortlist()
        draws = self._run(self.pilot, burn, 1, length, length if self.counts else 0, correct)
        if self.counts:
            values, spread = score(self.counts, draws.signals, float(draws.shape.mean()))
            self.problem.columns[-1] = values
            self.problem.spread[:] = self.pilot.chain.spread[:] = spread
        return draws

    def _shortlist(self) -> None:
        """Consider each control about as often as it could get in, judged by what the others leave unexplained."""
        problem, chain = self.problem, self.pilot.chain
        prior, included = problem.prior, chain.selection.included
        system = system_at(problem.dynamics, chain.theta, problem.loadings, chain.spread)
        count, n = problem.columns.shape
        states = np.zeros((len(system.shocks), count))
        errors = whiten(system, gains(system), problem.columns, np.arange(count), states, 0, n)
        active = errors[:-1][included]
        precisions = 1 / (prior.variances * chain.selection.group_variances[prior.groups])
        shared = active @ errors.T
        solved = np.linalg.solve(shared[:, :-1][:, included] + np.diag(precisions[included]), shared)
        left = np.maximum(np.einsum("kn,kn->k", errors, errors) - (shared * solved).sum(axis=0), 1e-12)
        with_response = errors[:-1] @ errors[-1] - solved[:, -1] @ shared[:, :-1]
        slab = chain.selection.group_variances[CONTROLS]
        variance = left[-1] / n if prior.shape else 1.0
        log_factor = (with_response**2 / (left[:-1] + 1 / slab) / variance - np.log1p(slab * left[:-1])) / 2
        size = min(int(included[prior.first_control :].sum()), len(prior.log_size) - 2)
        log_odds = np.where(included, -np.inf, log_factor + prior.log_odds + np.diff(prior.log_size)[size])
        cut = max(np.sort(log_odds)[-SHORTLIST], -1.5)
        visits = np.where(included, 1.0, np.exp(np.minimum(log_odds - cut, 0)))
        self.proposal = self.proposal._replace(visits=np.maximum(visits, 3 / count))

    def _walker(self, rng: Generator) -> _Walker:
        """A chain of its own, which starts from the pilot with θ drawn afresh."""
        chain, noise = self.pilot.chain, self.pilot.noise
        place = self.proposal.centre + self.proposal.root @ rng.standard_normal(len(chain.theta))
        theta = straightened(self.problem.dynamics, place, -1.0)
        selection = Selection(chain.selection.included.copy(), chain.selection.group_variances.copy())
        chain = Chain(theta, selection, chain.spread.copy(), chain.shape.copy(), chain.stride.copy())
        return _Walker(chain, noise and Noise(rng.standard_normal(len(noise.normals)), noise.refresh.copy()), rng)

    def _run_all(self, walkers: list[_Walker], burn: int, thin: int, lengths: list[int]) -> list[Draws]:
        def run(walker: _Walker, length: int) -> Draws:
            return self._run(walker, burn, thin, length, length if self.counts or self.student else 0)

        threads = min(len(walkers), _usable_cores()) if self.problem.columns.size > CELLS_WORTH_A_THREAD else 1
        if threads == 1:
            return list(map(run, walkers, lengths, strict=True))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(run, walkers, lengths))

    def _run(self, walker: _Walker, burn: int, thin: int, length: int, signals: int, correct: bool = True) -> Draws:
        problem = self.problem
        (columns, n), m = problem.columns.shape, len(problem.dynamics.drivers)
        signals = min(signals, max(MAX_SIGNAL_CELLS // (4 * n), 1))
        shapes = [(len(walker.chain.theta),), (columns - 1,), (), (), (m,), (m, m), (), ()]
        draws = Draws._make([*(np.zeros((length, *shape)) for shape in shapes), np.empty((signals, n))])
        if self.counts:
            assert walker.noise is not None
            walker.chain, walker.noise = run_count_chain(
                problem, self.proposal, walker.chain, self.counts, walker.noise, correct, burn, thin, draws, walker.rng
            )
        else:
            run_chain(problem, self.proposal, walker.chain, self.student, burn, thin, draws, walker.rng)
        return draws


def by_chain(values: np.ndarray, lengths: list[int]) -> np.ndarray:
    """(chains, draws, ...) from draws that lie chain after chain. A chain with one draw more loses it."""
    starts = np.cumsum([0, *lengths[:-1]])
    return values[starts[:, None] + np.arange(min(lengths))]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
