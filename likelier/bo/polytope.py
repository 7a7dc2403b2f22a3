"""The part of a space that meets its linear limits: drawing points from it, and moving points into it.

n: points   k: parameters that the limits name   r: limits   h: dimension of the polytope's affine hull

Callers pass positions, in the user's units, for all parameters. Inside, the k are scaled to [0, 1].
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import null_space
from scipy.optimize import Bounds, LinearConstraint, milp

from likelier.bo.limits import Limit
from likelier.bo.space import Array, Mask
from likelier.errors import InputError

TOLERANCE = 1e-11  # as a share of a limit's range
MARGIN = 1e-13  # keeps a continuous point inside an inequality when the user adds it up in floating point
SOLVER_SECONDS = 10


class Polytope:
    def __init__(self, limits: list[Limit], low: Array, high: Array, step: Array) -> None:
        weights = np.array([limit.weights for limit in limits])
        self.texts = [limit.text for limit in limits]
        self._all = low, high, step
        self._columns = np.flatnonzero(weights.any(axis=0))
        weights, self._low = weights[:, self._columns], low[self._columns]
        span = (high - low)[self._columns]
        self._span = np.where(span > 0, span, 1.0)
        self._top = span / self._span  # 0 for a parameter with one value
        self._step = step[self._columns] / self._span

        scale = np.abs(weights) @ self._span
        self._weights = weights * self._span / scale[:, None]  # (r, k)
        self._lower = (np.array([limit.lower for limit in limits]) - weights @ self._low) / scale
        self._upper = (np.array([limit.upper for limit in limits]) - weights @ self._low) / scale
        self._tolerance = TOLERANCE + 1e-15 * (np.abs(weights) @ np.abs(self._low)) / scale
        self._witness = self._find_point()

    def hold(self, positions: Array) -> Mask:
        """(n, r): whether each point meets each limit."""
        return self._hold(self._scaled(positions))

    def sample(self, box: Array, count: int, rng: np.random.Generator) -> Array:
        """`count` valid positions, given many more that were drawn from the bounds alone."""
        held = np.asarray(self.hold(box).all(axis=1))
        chosen = np.argsort(~held, kind="stable")[:count]
        positions, missing = box[chosen], ~held[chosen]
        if missing.any():
            walkers = self._walk(rng.choice(self._pool, missing.sum()), 3, rng)
            positions[missing] = self._unscaled(positions[missing], self._settle(walkers))
        return positions

    def repair(self, positions: Array) -> Array:
        """A valid position near each of `positions`."""
        points = self._scaled(positions)
        if (outside := ~self._hold(points).all(axis=1)).any():
            points[outside] = self._project(points[outside])
        return self._unscaled(positions, self._settle(points))

    def open_range(self, positions: Array, column: int) -> tuple[float, float]:
        """The grid positions that `column` may still take, when those of `positions` that are not NaN are fixed."""
        if column not in self._columns:
            return self._all[0][column], self._all[1][column]
        index = int(np.searchsorted(self._columns, column))
        point = self._scaled(positions)
        low, high = self._range(np.nan_to_num(point)[None], np.isnan(point), index)
        return self._low[index] + self._span[index] * low[0], self._low[index] + self._span[index] * high[0]

    def _scaled(self, positions: Array) -> Array:
        return (positions[..., self._columns] - self._low) / self._span

    def _unscaled(self, positions: Array, points: Array) -> Array:
        positions = positions.copy()
        positions[:, self._columns] = self._low + points * self._span
        return positions

    def _hold(self, points: Array) -> Mask:
        sums = points @ self._weights.T
        return (sums >= self._lower - self._tolerance) & (sums <= self._upper + self._tolerance)

    # The shape of the polytope, from linear programs

    def _extreme(self, direction: Array, *, on_grid: bool = False) -> Array | None:
        unit = np.where(self._step > 0, self._step, 1.0) if on_grid else np.ones_like(self._step)
        # The solver's tolerance is absolute, so the limits are scaled up to meet ours.
        limits = LinearConstraint(1e5 * self._weights * unit, 1e5 * self._lower, 1e5 * self._upper)
        whole = (self._step > 0) & on_grid
        top = np.where(whole, np.rint(self._top / unit), self._top)
        options = {"time_limit": SOLVER_SECONDS}
        found = milp(direction, constraints=limits, integrality=whole, bounds=Bounds(0, top), options=options).x
        return None if found is None else np.where(whole, np.rint(found), found) * unit

    def _find_point(self) -> Array:
        point = self._extreme(np.zeros_like(self._step), on_grid=True)
        if point is None or not self._hold(point).all():
            texts = ", ".join(map(repr, dict.fromkeys(self.texts)))
            raise InputError(
                f"No point inside the bounds and on the grid meets the limits {texts}. Loosen one of them."
            )
        return point

    @cached_property
    def _hull(self) -> tuple[Array, Array]:
        """A point in the relative interior, and (h, k) chords that span the polytope, however thin it is."""
        corners, chords = [self._witness], []
        explored = np.zeros((0, len(self._columns)))
        for _ in self._columns:
            direction = null_space(explored)[:, 0] if len(explored) else np.eye(len(self._columns))[0]
            near, far = self._extreme(direction), self._extreme(-direction)
            if near is not None and far is not None and direction @ (far - near) > 1e-9:
                corners += [near, far]
                chords.append(far - near)
                direction = (far - near) / np.linalg.norm(far - near)
            explored = np.vstack([explored, direction])
        return np.mean(corners, axis=0), np.reshape(chords, (-1, len(self._columns)))

    @cached_property
    def _pool(self) -> Array:
        """Points spread evenly over the polytope, from which short walks start."""
        centre, chords = self._hull
        return self._walk(np.tile(centre, (512, 1)), min(20 + 20 * len(chords), 400), np.random.default_rng(0))

    # Moving points

    def _reach(self, points: Array, directions: Array) -> Array:
        """How many times its direction each point can move before it leaves the polytope."""
        rates = np.hstack([directions @ self._weights.T, directions])
        sums = np.hstack([points @ self._weights.T, points])
        walls = np.where(rates > 0, np.r_[self._upper, self._top], np.r_[self._lower, 0 * self._top])
        moving = np.abs(rates) > 1e-12
        return np.divide(walls - sums, rates, out=np.full_like(rates, 1e12), where=moving).min(axis=1).clip(0)

    def _walk(self, points: Array, steps: int, rng: np.random.Generator) -> Array:
        """Hit and run (Smith 1984), whose stationary distribution is uniform."""
        chords = self._hull[1]
        for _ in range(steps if len(chords) else 0):
            directions = rng.standard_normal((len(points), len(chords))) @ chords
            lengths = rng.uniform(-self._reach(points, -directions), self._reach(points, directions))
            points = points + lengths[:, None] * directions
        return points

    def _project(self, points: Array) -> Array:
        """Alternate projections onto the walls, then close what gap is left by moving towards the centre."""
        centre, chords = self._hull
        onto_hull = np.linalg.pinv(chords) @ chords
        for _ in range(25):
            before, points = points, np.clip(points, 0, self._top)
            for row, lower, upper in zip(self._weights, self._lower, self._upper, strict=True):
                sums = points @ row
                points = points + np.outer(np.clip(sums, lower, upper) - sums, row / (row @ row))
            if np.abs(points - before).max() < 1e-6:
                break
        # `_settle` mends a small breach, and leaves a point on a bound where moving inwards would not.
        far = ~self._hold(self._fix_in_turn(points, np.argsort(self._step == 0, kind="stable"))).all(axis=1)
        offsets = (points[far] - centre) @ onto_hull
        reach = self._reach(np.tile(centre, (len(offsets), 1)), offsets)
        points[far] = centre + offsets * reach.clip(max=1)[:, None]
        return points

    def _range(self, points: Array, free: Mask, index: int) -> tuple[Array, Array]:
        """The values of coordinate `index` at which each limit, taken alone, can still be met by the `free` ones."""
        others = free & (np.arange(len(free)) != index)
        rows = self._weights[:, index] != 0
        weights, own, step = self._weights[rows], self._weights[rows, index], self._step[index]
        fixed = points[:, ~free] @ weights[:, ~free].T
        reach = weights[:, others] * self._top[others]
        lower, upper = self._lower[rows], self._upper[rows]
        slack = self._tolerance[rows] / 2 if step else np.where(lower < upper, -MARGIN, 0.0)
        least = (lower - slack - fixed - reach.clip(min=0).sum(axis=1)) / own
        most = (upper + slack - fixed - reach.clip(max=0).sum(axis=1)) / own
        low = np.where(own > 0, least, most).max(axis=1).clip(min=0)
        high = np.where(own > 0, most, least).min(axis=1).clip(max=self._top[index])
        return (np.ceil(low / step) * step, np.floor(high / step + 1e-9) * step) if step else (low, high)

    def _fix_in_turn(self, points: Array, order: NDArray[np.intp]) -> Array:
        points, free = points.copy(), np.ones(len(order), bool)
        for index in order:
            low, high = self._range(points, free, index)
            step = self._step[index]
            wanted = np.rint(points[:, index] / step) * step if step else points[:, index]
            points[:, index] = np.clip(np.minimum(np.maximum(wanted, low), high), 0, self._top[index])
            free[index] = False
        return points

    def _settle(self, points: Array) -> Array:
        """Put points of the polytope on the grid, a coordinate at a time: the later ones take up the rounding."""
        rng = np.random.default_rng(0)
        settled, wanted, left = points.copy(), points, np.arange(len(points))
        for attempt in range(40):
            order = np.lexsort((rng.random(len(self._step)), self._step == 0))
            settled[left] = self._fix_in_turn(wanted, order)
            left = left[~self._hold(settled[left]).all(axis=1)]
            if not len(left):
                break
            wanted = points[left] + rng.standard_normal((len(left), len(order))) * self._step * (1 + attempt) / 4
        settled[left] = self._witness
        return settled
