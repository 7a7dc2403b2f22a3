"""Parzen estimators of where the good trials lie, and of where all trials lie (Bergstra et al. 2011).

n: ranked trials   k: good trials, the first of them   c: candidates   d: parameters

Each trial has one kernel over all parameters: Gaussian along a range, and a fixed penalty for another choice.
The widths follow the good trials' spread along each parameter, so the search narrows where they agree.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from likelier.bo.space import Array, Space

# These were fitted together on the benchmark's development problems.
WEIGHT_POWER = 1.2  # how steeply a good trial's weight falls with its rank
PARENT_POWER = 0.5  # parents are picked more evenly than that
FLOOR, FLOOR_DECAY = 0.58, 0.68  # the least spread, and the power of the trials by which it shrinks
GRID_FLOOR = 0.8  # the least spread on a grid, in cells

DRAW_WIDTH = 1.5  # in spreads
STRETCH = 0.25  # the standard deviation of the logarithm of each candidate's own width
CROSSOVER = 0.23  # the chance that a coordinate comes from another good trial
STILL = 0.22  # the chance that it is not moved
REDRAWS = 0.3  # ranges that are drawn afresh, for each candidate
SWITCH_DECAY = 0.75  # the chance that a choice is drawn afresh falls with this power of the trials

WIDTH, WIDTH_GROWTH = 1.45, 0.6  # a kernel's width in spreads with six parameters, and its power of their number
OTHER_CHOICE = 0.7  # what a differing choice takes from a kernel's logarithm
PRIOR_WEIGHT = 0.01  # in trials
PRIOR_SHARE = 0.78  # with one trial; it falls with their square root
MOST_PENDING = 256


class Parzen:
    def __init__(self, space: Space, ranked: Array, good: int, trials: int, rng: np.random.Generator) -> None:
        """`ranked` is (n, d), best first, and stands for `trials` trials in all."""
        self._space, self._ranked, self._trials = space, ranked, trials
        self._weights, self._lottery = _rank_weights(good)
        self._ordered = ~space.categorical
        self._centres = leaders = ranked[:good]
        evidence: Array | float = trials
        blank = np.isnan(ranked)
        self._any_blank = bool(blank.any())
        if self._any_blank:
            # The tree structure: each parameter learns from the best of the trials in which it was active.
            leaders = np.take_along_axis(ranked, blank.argsort(axis=0, kind="stable")[:good], axis=0)
            leaders = np.where(np.isnan(leaders), rng.random(leaders.shape), leaders)
            self._centres = np.where(blank[:good], leaders, self._centres)
            evidence = 1 + trials * (1 - blank.mean(axis=0))
        self._mean = self._weights @ leaders
        floor = np.maximum(FLOOR * evidence**-FLOOR_DECAY, GRID_FLOOR / np.where(space.levels, space.levels, np.inf))
        self._spread = np.sqrt(self._weights @ np.square(leaders - self._mean) + floor * floor)

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, NDArray[np.intp]]:
        """(c, d) valid points from around the good trials, and the rank of the one that each is chiefly drawn from."""
        space, d = self._space, self._space.dimensions
        # Arrays are (d, c) in here, since NumPy is slow along a short last axis.
        tickets, dice = rng.random((2, d + 1, count))
        ranks = self._lottery[(tickets * len(self._lottery)).astype(np.intp)]
        noise = rng.standard_normal((d + 1, count))
        parents, stretches, dice = ranks[d], np.exp(STRETCH * noise[d]), dice[:d]

        sources = np.where(rng.random((d, count)) < CROSSOVER, ranks[:d], parents)
        points = self._centres.take(sources * d + np.arange(d)[:, None])
        points += noise[:d] * stretches * (DRAW_WIDTH * self._spread * self._ordered)[:, None] * (dice < 1 - STILL)
        switching = min(30 / (self._trials + 20), 1) ** SWITCH_DECAY
        rates = np.where(space.categorical, switching, REDRAWS / d)[:, None]
        # A uniform number below p is, divided by p, a fresh uniform number.
        np.divide(dice, rates, out=points, where=dice < rates)
        return space.repair(points.T), parents

    def good_share(self, candidates: Array, pending: Array) -> Array:
        """The good trials' density over that of all trials, which rises with expected improvement.

        Running trials count as bad ones, which spreads a batch. Far from every trial, the share is the prior's.
        """
        trials = np.concatenate([self._ranked, pending[-MOST_PENDING:]]) if len(pending) else self._ranked
        masses = np.zeros((2, len(trials)), np.float32)
        masses[0, : len(self._weights)], masses[1] = self._weights / self._weights[0], 1
        good, every = masses @ self._kernels(trials, candidates)
        return (good + PRIOR_WEIGHT * PRIOR_SHARE / len(trials) ** 0.5) / (every + PRIOR_WEIGHT)

    def _kernels(self, trials: Array, candidates: Array) -> NDArray[np.float32]:
        """(n, c), from one product: -|a - b|² is (2a, -|a|², -1) · (b, 1, |b|²)."""
        space, n, d = self._space, len(trials), self._space.dimensions
        scale = self._ordered / (2**0.5 * WIDTH * (d / 6) ** WIDTH_GROWTH * self._spread)
        both = np.ones((d + 2, n + len(candidates)), np.float32)
        scaled = both[:d]
        scaled[:] = (np.concatenate([trials.T, candidates.T], axis=1) - self._mean[:, None]) * scale[:, None]
        if self._any_blank or space.conditional:
            scaled[np.isnan(scaled)] = 0.0
        norms = -np.einsum("ij,ij->j", scaled, scaled)
        both[d, :n], both[d + 1, n:] = norms[:n], norms[n:]
        scaled[:, :n] *= 2
        logs = both[:, :n].T @ both[:, n:]
        for column in space.categorical.nonzero()[0]:
            tried, drawn = (np.fmax(points[:, column], -1).astype(np.float32) for points in (trials, candidates))
            logs -= np.float32(OTHER_CHOICE) * (tried[:, None] != drawn)
        # Denormal numbers are slow, and rounding can leave a logarithm above 0.
        return np.exp(logs.clip(np.float32(-50), np.float32(0), out=logs), out=logs)


@cache
def _rank_weights(good: int) -> tuple[Array, NDArray[np.intp]]:
    """Each good trial's weight, and a lottery for parents in which each rank has tickets by flatter weights."""
    weights = np.log((good + 1) / np.arange(1, good + 1)) ** WEIGHT_POWER
    chances = weights**PARENT_POWER
    return weights / weights.sum(), np.repeat(np.arange(good), np.ceil(200 * chances / chances.sum()).astype(int))
