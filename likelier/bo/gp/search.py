"""Finding the valid, untried point with the lowest loss: screen candidates, climb from the best, step on the grid."""

import numpy as np

from likelier.bo.gp.acquisition import Acquisition
from likelier.bo.gp.avoidance import Avoidance
from likelier.bo.gp.descent import descend
from likelier.bo.gp.encoding import Encoding
from likelier.bo.space import Array, Mask, Space

NEAR_CANDIDATES = 64
FAR_CANDIDATES = 32
STARTS = 2  # from each of the two kinds of candidate
CLIMB = 20, 0.005  # at most these steps, until one gains less than this
RIDGE_CLIMB = 150, 3e-5  # along the borders of constraints, where each step is short
GRID_ROUNDS = 4
MAX_NEIGHBOURS = 96
SLIDE_ROUNDS = 4


class Search:
    """One ask's search."""

    def __init__(
        self,
        space: Space,
        encoding: Encoding,
        acquisition: Acquisition,
        avoidance: Avoidance,
        rng: np.random.Generator,
    ) -> None:
        self._space, self._encoding, self._acquisition = space, encoding, acquisition
        self._avoidance, self._rng = avoidance, rng
        self._best, self._lowest = np.empty(0), np.nan

    def run(self, leaders: Array) -> Array:
        """The best point found. `leaders` are the points of the best trials, the very best first."""
        space, rng = self._space, self._rng
        parents = leaders[(rng.geometric(0.4, NEAR_CANDIDATES) - 1) % len(leaders)]
        near = space.repair(self._mutated(parents, 10 ** rng.uniform(-2.3, -0.5, (NEAR_CANDIDATES, 1))))
        candidates = np.vstack([near, space.sample(FAR_CANDIDATES, rng)])
        losses = self._consider(candidates)
        starts = np.append(losses[: len(near)].argsort()[:STARTS], len(near) + losses[len(near) :].argsort()[:STARTS])
        origins = candidates[starts]
        tops = self._climbed(origins, ~space.categorical)
        if self._avoidance.has_obstacles:  # which the climb cannot see, so the best place may lie on the way
            tops = np.vstack([origins + share * (tops - origins) for share in np.linspace(1, 0.125, 8)])
        self._consider(space.repair(tops))
        if space.levels.any():
            for _ in range(GRID_ROUNDS):
                before = self._lowest
                self._consider(space.repair(self._neighbours()))
                if self._lowest == before:
                    break
            self._consider(space.repair(self._climbed(self._best[None], space.levels == 0)))
        if space.limits is not None:
            self._slide(candidates)
        return self._best

    def _consider(self, points: Array) -> Array:
        """The losses of valid points, of which the best so far is remembered."""
        losses = self._acquisition.loss(self._encoding.inputs(points), gradients=False)[0] + self._avoidance.loss(
            points
        )
        if not losses[lowest := losses.argmin()] >= self._lowest:
            self._best, self._lowest = points[lowest], losses[lowest]
        return losses

    def _mutated(self, parents: Array, sizes: Array) -> Array:
        """Ranges take a normal step, and some choices are drawn again. So is whatever a new choice may activate."""
        shape = parents.shape
        redrawn = np.isnan(parents) | (self._space.categorical & (self._rng.random(shape) < 0.3))
        moved = parents + ~self._space.categorical * sizes * self._rng.standard_normal(shape)
        return np.where(redrawn, self._rng.random(shape), moved)

    def _climbed(self, starts: Array, movable: Mask) -> Array:
        """Follow the gradient in the active, `movable` parameters, as if they had no grid and no limits."""
        ordered, inputs = self._encoding.ordered, self._encoding.inputs(starts)
        free = (movable & ~np.isnan(starts))[:, self._encoding.owners]
        if not free.any():
            return starts
        scales = self._acquisition.posteriors[0].prior.scales
        inverse_hessians = np.tile(np.diag(np.minimum(scales.max() / scales, 10) ** 2 / 100), (len(starts), 1, 1))
        bounds = np.where(free, 0.0, inputs), np.where(free, 1.0, inputs)
        steps, gain = RIDGE_CLIMB if self._acquisition.constrained else CLIMB
        tops = descend(self._acquisition.loss, inputs, inverse_hessians, *bounds, steps=steps, reach=0.3, gain=gain)
        points = starts.copy()
        points[:, ordered] = tops[:, : len(ordered)]
        return points

    def _neighbours(self) -> Array:
        """The best point with one choice changed, or one step taken on a grid."""
        moves = []
        for column in np.flatnonzero((self._space.levels > 0) & ~np.isnan(self._best)).tolist():
            levels, here = int(self._space.levels[column]), self._best[column]
            if self._space.categorical[column]:
                moves += [(column, (index + 0.5) / levels) for index in range(levels)]
            else:  # on a log scale the cells are uneven, so that the next value can be much further than 1 / levels
                sizes = {max(size, 1 / levels) for size in (0.01, 0.04, 0.15)}
                moves += [(column, here + sign * size) for size in sizes for sign in (-1, 1)]
        if len(moves) > MAX_NEIGHBOURS:
            moves = [moves[index] for index in self._rng.choice(len(moves), MAX_NEIGHBOURS, replace=False)]
        points = np.tile(self._best, (len(moves), 1))
        columns, places = zip(*moves, strict=True)
        points[np.arange(len(moves)), columns] = places
        return points

    def _slide(self, valid: Array) -> None:
        """Search along the linear limits: down the gradient and back inside, and along chords between valid points."""
        ordered, count = self._encoding.ordered, 48
        for size in np.geomspace(1, 0.03, SLIDE_ROUNDS):
            downhill = np.zeros(len(self._best))
            downhill[ordered] = -self._acquisition.loss(self._encoding.inputs(self._best[None]))[1][0, : len(ordered)]
            steps = np.outer(np.geomspace(1e-3, 2, count // 3), downhill / (np.abs(downhill).max() + 1e-300))
            ends = valid[self._rng.integers(len(valid), size=(2, count))]
            chords = np.nan_to_num(ends[0] - ends[1]) * ~self._space.categorical * size * self._rng.random((count, 1))
            self._consider(self._space.repair(self._best + np.vstack([steps, chords])))
