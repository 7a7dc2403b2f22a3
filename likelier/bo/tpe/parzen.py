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


class Parzen:
    def __init__(self, space: Space, ranked: Array, good: int, trials: int, rng: np.random.Generator) -> None:
        """`ranked` is (n, d), best first, and stands for `trials` trials in all."""
        self._space, self._ranked, self._trials = space, ranked, trials
        self._weights, self._parent_edges = _rank_weights(good)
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
        mixing, redrawing = rng.random((2, count, d))
        parents = self._parent_edges.searchsorted(rng.random(count))
        # A uniform number below p is, divided by p, a fresh uniform number.
        crossed = mixing < CROSSOVER
        sources = np.where(crossed, self._parent_edges.searchsorted(mixing / CROSSOVER), parents[:, None])
        noise = rng.standard_normal((count, d + 1))
        steps = (
            noise[:, :d] * np.exp(STRETCH * noise[:, d:]) * np.where(space.categorical, 0, DRAW_WIDTH * self._spread)
        )
        points = self._centres[sources, np.arange(d)] + steps * (redrawing < 1 - STILL)
        rates = np.where(space.categorical, min(30 / (self._trials + 20), 1) ** SWITCH_DECAY, REDRAWS / d)
        points = np.where(redrawing < rates, redrawing / rates, points)
        return space.repair(points), parents

    def good_share(self, candidates: Array, pending: Array) -> Array:
        """The good trials' density over that of all trials, which rises with expected improvement.

        Running trials count as bad ones, which spreads a batch. Far from every trial, the share is the prior's.
        """
        trials = np.concatenate([self._ranked, pending]) if len(pending) else self._ranked
        kernels = self._kernels(candidates, trials)
        good = kernels[:, : len(self._weights)] @ (self._weights / self._weights[0])
        return (good + PRIOR_WEIGHT * PRIOR_SHARE / len(trials) ** 0.5) / (kernels.sum(axis=1) + PRIOR_WEIGHT)

    def _kernels(self, candidates: Array, trials: Array) -> Array:
        space = self._space
        scale = ~space.categorical / (2**0.5 * WIDTH * (space.dimensions / 6) ** WIDTH_GROWTH * self._spread)
        near, far = (candidates - self._mean) * scale, (trials - self._mean) * scale
        if self._any_blank or space.conditional:
            near[np.isnan(near)] = far[np.isnan(far)] = 0.0
        logs = near @ (2 * far.T)
        logs -= np.einsum("ij,ij->i", near, near)[:, None]
        logs -= np.einsum("ij,ij->i", far, far)
        for column in space.categorical.nonzero()[0]:
            logs -= OTHER_CHOICE * (np.abs(candidates[:, column, None] - trials[:, column]) > 0)
        # Denormal numbers are slow, and add nothing.
        return np.exp(np.maximum(logs, -50.0, out=logs), out=logs)


@cache
def _rank_weights(good: int) -> tuple[Array, Array]:
    """Each good trial's weight, and the edges that turn a uniform number into a parent, by flatter weights."""
    weights = np.log((good + 1) / np.arange(1, good + 1)) ** WEIGHT_POWER
    chances = weights**PARENT_POWER
    return weights / weights.sum(), (chances / chances.sum()).cumsum()[:-1]
