"""When to stop a trial early: asynchronous successive halving (Li et al. 2020), with an eye on the trend.

Trials are compared at *rungs*, the steps 2, 4, 8 and so on. Values are minimized.
"""

import math
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

FEWEST_REPORTS = 3
FEWEST_RIVALS = 2
# As shares of the longest run so far. Before the one, curves say little; after the other, stopping saves little.
EARLIEST, LATEST = 1 / 16, 0.7
FIRST_SHARE = 0.15  # of the trials that reach the first rung, those that go on
WINDOW = 0.25  # the share of a trial's steps, up to a rung, that gives its level and its trend
LOOK_AHEAD = 0.5  # how far the trend is carried on, as a share of the steps so far


class Standing(NamedTuple):
    level: float
    outlook: float  # the level, carried on along the trend
    jitter: float  # the mean rise from one report to the next, which is 0 for a smooth curve


@dataclass
class _Curve:
    steps: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    standings: dict[int, Standing] = field(default_factory=dict)  # by rung, lowest first


class Pruner:
    def __init__(self) -> None:
        self._curves: dict[int, _Curve] = defaultdict(_Curve)
        self._changed: set[int] = set()
        self._levels: dict[int, list[float]] = defaultdict(list)  # by rung, sorted
        self._outlooks: dict[int, list[float]] = defaultdict(list)
        self._longest = 0
        self._leader, self._record = _Curve(), math.inf  # the trial that has reported the best value

    def record(self, number: int, step: int, value: float) -> None:
        curve = self._curves[number]
        index = bisect_left(curve.steps, step)
        if index < len(curve.steps):
            self._withdraw(curve)
        replaced = curve.steps[index : index + 1] == [step]
        curve.steps[index : index + replaced], curve.values[index : index + replaced] = [step], [value]
        self._changed.add(number)
        self._longest = max(self._longest, step)
        if -math.inf < value < self._record:
            self._leader, self._record = curve, value

    def should_stop(self, number: int) -> bool:
        """Whether the trial has diverged, or at its last rung was behind the others in both level and outlook."""
        while self._changed:
            self._enter(self._curves[self._changed.pop()])
        curve = self._curves.get(number)
        if curve is None or curve.steps[-1] >= self._longest:
            return False
        if not math.isfinite(curve.values[-1]):
            # Some metrics are undefined at first, for every trial.
            reached = bisect_right(self._leader.steps, curve.steps[-1])
            return reached > 0 and math.isfinite(self._leader.values[reached - 1])
        if curve is self._leader or len(curve.steps) < FEWEST_REPORTS or not curve.standings:
            return False
        rung = next(reversed(curve.standings))
        return (
            EARLIEST * self._longest <= rung and curve.steps[-1] <= LATEST * self._longest and self._lags(curve, rung)
        )

    def _lags(self, curve: _Curve, rung: int) -> bool:
        level, outlook, jitter = curve.standings[rung]
        levels, outlooks = self._levels[rung], self._outlooks[rung]
        if len(levels) <= FEWEST_RIVALS or level - jitter <= levels[0]:
            return False
        # If the best trial was a slow starter, others may be as slow.
        if (leader := self._leader.standings.get(rung)) and outlook - jitter <= leader.outlook:
            return False
        first = rung / 2 < EARLIEST * self._longest or rung // 2 not in curve.standings
        return bisect_left(outlooks, outlook - jitter) >= max(1, first * FIRST_SHARE * len(outlooks))

    def _enter(self, curve: _Curve) -> None:
        """Put the trial on the rungs that it has reached since it was last looked at."""
        rung = 2 * next(reversed(curve.standings), 1)
        while rung <= curve.steps[-1]:
            if rung >= curve.steps[0]:
                curve.standings[rung] = standing = _standing(curve, rung)
                insort(self._levels[rung], standing.level)
                insort(self._outlooks[rung], standing.outlook)
            rung *= 2

    def _withdraw(self, curve: _Curve) -> None:
        for rung, standing in curve.standings.items():
            self._levels[rung].remove(standing.level)
            self._outlooks[rung].remove(standing.outlook)
        curve.standings.clear()


def _standing(curve: _Curve, rung: int) -> Standing:
    """From a line through the reports around the rung, so that trials need not report at the same steps."""
    start = max(bisect_right(curve.steps, rung * (1 - WINDOW)) - 1, 0)
    end = bisect_left(curve.steps, rung) + 1
    window = [
        (step / rung - 1, value)
        for step, value in zip(curve.steps[start:end], curve.values[start:end], strict=True)
        if math.isfinite(value)
    ]
    if not window:
        return Standing(math.inf, math.inf, 0.0)
    middle, mean = (sum(column) / len(window) for column in zip(*window, strict=True))
    leverage = sum((at - middle) ** 2 for at, _ in window)
    slope = sum((at - middle) * (value - mean) for at, value in window) / leverage if leverage else 0.0
    level = mean - slope * middle
    if not math.isfinite(level):
        return Standing(math.inf, math.inf, 0.0)
    earlier = curve.values[start // 2 : end]
    rises = [after - before for before, after in pairwise(earlier) if 0 < after - before < math.inf]
    # A curve that is rising as a whole is overfitting or diverging, not jittering.
    jitter = max(sum(rises) - max(earlier[-1] - earlier[0], 0), 0) / len(rises) if rises else 0.0
    return Standing(level, level + LOOK_AHEAD * slope, jitter if math.isfinite(jitter) else 0.0)
