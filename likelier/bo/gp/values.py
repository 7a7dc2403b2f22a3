"""From an objective's values to the targets that a Gaussian process fits, and back.

values → gaps: the distance from the lowest value, in units of the median one, with absurd jumps closed up
gaps → targets: log(gap + offset), standardized; the offset is learned, and a large one leaves the values straight
"""

from typing import NamedTuple

import numpy as np

from likelier.bo.space import Array

CLOSED_JUMP = 10.0
OUTLIER_JUMP = 30.0  # between neighbours among the worst third of the values
CLIFF_JUMP = 1e5  # between any neighbours: a penalty, say, that most trials get


class Gaps:
    """Equal, bit for bit, for values that differ by a shift or a change of units."""

    def __init__(self, values: Array) -> None:
        """`values` must not all be equal."""
        self._levels, level_of = np.unique(values, return_inverse=True)
        rises = self._levels[1:] / 2 - self._levels[0] / 2  # halved first, so that nothing overflows
        jumps = np.diff(np.log(np.maximum(rises, 1e-320)), prepend=np.nan)
        position = np.arange(len(rises))
        limit = np.where(3 * position >= 2 * len(rises), OUTLIER_JUMP, CLIFF_JUMP)
        closed = np.where((jumps > np.log(limit)) & (position > 1), jumps - np.log(CLOSED_JUMP), 0.0)
        logs = np.log(np.maximum(rises, 1e-320)) - np.cumsum(closed)
        tamed = np.append(0.0, np.exp(np.minimum(logs - logs[(len(logs) - 1) // 2], 60)))
        self._tamed = tamed
        self._per_value = np.append(tamed[1], tamed[1:]) / 2 / np.maximum(np.append(rises[0], rises), 1e-280)
        self.per_value: Array = self._per_value[level_of]  # (n,) gaps for each unit of a value, there
        # Rounding removes the last digits, which depend on the units and which a search would amplify.
        self.gaps: Array = (np.rint(tamed * 2.0**26) / 2.0**26).astype(np.float32).astype(float)[level_of]

    def to_values(self, gaps: Array) -> Array:
        below, above = np.minimum(gaps, 0), np.maximum(gaps - self._tamed[-1], 0)
        with np.errstate(over="ignore"):  # beyond a penalty such as 1e308 lies infinity
            return np.interp(gaps, self._tamed, self._levels) + below / self._per_value[0] + above / self._per_value[-1]


class Warp(NamedTuple):
    """target = (log(1 + gap / offset) - level) / spread"""

    offset: float
    level: float
    spread: float

    def to_targets(self, gaps: Array) -> Array:
        return (np.log1p(gaps / self.offset) - self.level) / self.spread

    def to_gaps(self, targets: Array) -> Array:
        return self.offset * np.expm1(np.minimum(targets * self.spread + self.level, 200))


class Warped(NamedTuple):
    warp: Warp
    targets: Array  # (n,)
    log_slopes: Array  # (n,) of the targets by the gaps: the Jacobian
    targets_by_offset: Array  # (n,) this and the next are derivatives by the offset's logarithm
    log_slopes_by_offset: Array


def warped(gaps: Array, offset: float, pessimism: float) -> Warped:
    """Targets with variance 1, whose zero lies `pessimism` of the way from their mean to the worst of them."""
    n, worst = len(gaps), gaps.argmax()
    logs, change = np.log1p(gaps / offset), gaps / (-offset - gaps)
    mean = logs.sum() / n
    centred = logs - mean
    spread = (centred @ centred / n) ** 0.5
    spread_change = centred @ change / (n * spread**2)  # of its logarithm
    level = mean + pessimism * centred[worst]
    level_change = (1 - pessimism) * change.sum() / n + pessimism * change[worst]
    targets = (logs - level) / spread
    return Warped(
        Warp(offset, level, spread),
        targets,
        -np.log(offset * spread) - logs,
        (change - level_change) / spread - spread_change * targets,
        -1 - spread_change - change,
    )
