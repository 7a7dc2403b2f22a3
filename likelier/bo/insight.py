"""What a study has learned: which parameters matter, how each moves the value, and how far to trust that.

All of it is read from one Gaussian process, whichever sampler ran. Results are in the user's units and direction.
"""

from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from likelier.bo.gp.surrogate import Prediction, Surrogate
from likelier.bo.history import History, Outcome
from likelier.bo.ranking import best_number, eligible
from likelier.bo.space import Array, Space
from likelier.errors import InputError, LikelierError, suggest

FEWEST_RESULTS = 2
MAX_TRIALS = 300  # that the model learns from
BEST_TRIALS = 60  # of those; the others are spread over the space
PREDICTIONS = 40_000  # for the importances of all parameters together
CURVE_POINTS = 41
PAIR_POINTS = 20  # along each side
PROJECTIONS = 12


class Band(NamedTuple):
    """The model's median and its 95% interval."""

    middle: Array
    lower: Array
    upper: Array


class Effect(NamedTuple):
    settings: list[Any]  # the parameter's values, in order
    band: Band
    anchor: int  # the number of the trial at whose values the other parameters are held


class Pair(NamedTuple):
    first: list[Any]
    second: list[Any]
    values: Array  # (first, second) the model's median, or NaN where the space has no such point
    anchor: int


class Check(NamedTuple):
    """Each complete trial beside what the others predict for it."""

    numbers: NDArray[np.int64]
    observed: Array
    band: Band

    @property
    def coverage(self) -> float:
        """The share of trials inside their interval, which is near 0.95 for an honest model."""
        return float(np.mean((self.band.lower <= self.observed) & (self.observed <= self.band.upper)))


class Insight:
    """A model of one objective, as the history stood when it was made."""

    def __init__(self, space: Space, history: History, objective: int = 0) -> None:
        self._space, self._sign = space, history.signs[objective]
        self._trials = _digest(space, history, objective)
        self._model = Surrogate(space, self._trials)

    @cached_property
    def shares(self) -> Array:
        """(d,) total Sobol indices by Jansen's (1999) estimator, scaled to sum to 1. Interactions count for both."""
        space, rng = self._space, np.random.default_rng(0)
        count = int(np.clip(PREDICTIONS // space.dimensions, 64, 4096))
        points = space.sample(2 * count, rng)
        values = self._model.predict(points[:count]).mean
        # A corner where the value explodes would otherwise decide everything.
        low, quartile, upper_quartile = np.quantile(values, [0, 0.25, 0.75])
        ceiling = upper_quartile + 5 * (upper_quartile - quartile) if upper_quartile > quartile else values.max()
        if not ceiling > low:
            return np.full(space.dimensions, 1 / space.dimensions)
        base, other = np.split(np.where(np.isnan(points), rng.random(points.shape), points), 2)
        changes = np.empty(space.dimensions)
        for column, is_it in enumerate(np.eye(space.dimensions, dtype=bool)):
            moved = self._model.predict(space.repair(np.where(is_it, other, base))).mean
            changes[column] = np.mean(
                ((np.minimum(moved, ceiling) - np.minimum(values, ceiling)) / (ceiling - low)) ** 2
            )
        return changes / changes.sum() if changes.any() else np.full(space.dimensions, 1 / space.dimensions)

    def effect(self, name: str) -> Effect | None:
        """The value as one parameter moves through the best trial that has it. None if no trial has it."""
        column = self._column(name)
        if (anchor := self._anchor([column])) is None:
            return None
        points = np.tile(anchor[0], (CURVE_POINTS, 1))
        points[:, column] = self._coordinates(column, CURVE_POINTS)
        points = self._held(points, [column])
        points = points[np.unique(points[:, column].round(9), return_index=True)[1]]
        points = points[~np.isnan(points[:, column])]
        settings = [self._space.decode(point)[name] for point in points]
        return Effect(settings, self._band(self._model.predict(points)), anchor[1])

    def pair(self, first: str, second: str) -> Pair | None:
        """The value as two parameters move through the best trial that has both. None if no trial has both."""
        space, columns = self._space, [self._column(first), self._column(second)]
        if (anchor := self._anchor(columns)) is None:
            return None
        sides, settings = [], []
        for name, column in zip((first, second), columns, strict=True):
            line = np.tile(anchor[0], (PAIR_POINTS, 1))
            line[:, column] = self._coordinates(column, PAIR_POINTS)
            line = space.snap(line)
            line = line[np.unique(line[:, column], return_index=True)[1]]
            sides.append(line[:, column])
            settings.append([space.decode(point)[name] for point in line])
        points = np.tile(anchor[0], (len(sides[0]), len(sides[1]), 1))
        points[..., columns[0]], points[..., columns[1]] = sides[0][:, None], sides[1]
        wanted = points.reshape(-1, space.dimensions)
        valid = self._held(wanted, columns)
        values = self._sign * self._model.predict(valid).mean
        values[(np.abs(valid - wanted)[:, columns] > 0.5 / PAIR_POINTS).any(axis=1)] = np.nan
        return Pair(settings[0], settings[1], values.reshape(points.shape[:2]), anchor[1])

    def check(self) -> Check:
        rows = self._model.rows
        complete = self._trials.outcomes[rows] == Outcome.COMPLETE
        band = self._band(self._model.leave_one_out())
        rows = rows[complete]
        observed = self._sign * self._trials.values[rows, 0]
        return Check(self._trials.numbers[rows], observed, Band(*(part[complete] for part in band)))

    def _held(self, wanted: Array, columns: list[int]) -> Array:
        """Valid points that keep `columns` where they can. Under limits the others give way, as in a mixture."""
        held, valid = np.isin(range(self._space.dimensions), columns), wanted
        for _ in range(1 if self._space.limits is None else PROJECTIONS):
            valid = self._space.repair(np.where(held, wanted, valid))
        return valid

    def _band(self, prediction: Prediction) -> Band:
        middle, lower, upper = prediction
        return Band(middle, lower, upper) if self._sign > 0 else Band(-middle, -upper, -lower)

    def _column(self, name: str) -> int:
        if name not in self._space.parameters:
            raise InputError(f"The space has no parameter {name!r}. {suggest(name, self._space.names)}")
        return self._space.names.index(name)

    def _coordinates(self, column: int, count: int) -> Array:
        """`count` coordinates that cover a parameter; of a choice, the values of the best trials."""
        if self._space.categorical[column] and self._space.levels[column] > count:
            tried = self._trials.points[:, column]
            return np.resize(list(dict.fromkeys(tried[~np.isnan(tried)])), count)
        return np.linspace(0, 1, count)

    def _anchor(self, columns: list[int]) -> tuple[Array, int] | None:
        """The best trial that has these parameters, with its blanks filled from the best trials that have those."""
        points = self._trials.points
        active = ~np.isnan(points)
        if not (fits := active[:, columns].all(axis=1)).any():
            return None
        row, fillers = fits.argmax(), points[active.argmax(axis=0), np.arange(points.shape[1])]
        point = np.nan_to_num(np.where(active[row], points[row], fillers), nan=0.5)
        if np.isnan(self._space.snap(point[None])[0, columns]).any():  # a trial from before the space was changed
            return None
        return point, int(self._trials.numbers[row])


_latest: WeakKeyDictionary[History, dict[int, tuple[int, Insight]]] = WeakKeyDictionary()


def insight(space: Space, history: History, objective: str | None = None) -> Insight:
    """The `Insight` into an objective, by default the first. It is fitted again only when the history has grown."""
    if objective is not None and objective not in history.objectives:
        raise InputError(f"The study has no objective {objective!r}. {suggest(objective, history.objectives)}")
    index, known = 0 if objective is None else history.objectives.index(objective), _latest.setdefault(history, {})
    if index not in known or known[index][0] != len(history):
        known[index] = len(history), Insight(space, history, index)
    return known[index][1]


def importances(space: Space, history: History, objective: str | None = None) -> dict[str, float]:
    """Each parameter's share of what moves the value, largest first: over all objectives, unless one is named."""
    objectives = history.objectives if objective is None else [objective]
    shares = np.mean([insight(space, history, each).shares for each in objectives], axis=0)
    return {space.names[column]: float(shares[column]) for column in np.argsort(-shares, kind="stable")}


def _digest(space: Space, history: History, objective: int) -> History:
    """At most `MAX_TRIALS` trials with their values of one objective, best first."""
    rows = np.flatnonzero(history.outcomes != Outcome.FAILED)
    if len(rows) < FEWEST_RESULTS:
        raise LikelierError(f"This needs at least {FEWEST_RESULTS} trials with a value, and the study has {len(rows)}.")
    keys = history.values[rows, objective], ~history.inside[rows], ~history.feasible[rows], history.outcomes[rows]
    rows = rows[np.lexsort(keys)]
    if len(history.objectives) == 1 and len(eligible(history)):  # with noise, the best is not the lowest told
        rows = rows[np.argsort(history.numbers[rows] != best_number(space, history), kind="stable")]
    if len(rows) > MAX_TRIALS:
        rows = rows[_spread_out(history.points[rows])]
    digest = History(space, noisy=history.noisy)
    digest.extend(
        history.points[rows],
        history.values[rows, objective, None],
        stderr=history.stderr[rows, objective, None],
        outcomes=history.outcomes[rows],
        steps=history.steps[rows],
        numbers=history.numbers[rows],
    )
    return digest


def _spread_out(points: Array) -> NDArray[np.intp]:
    """The first `BEST_TRIALS` rows, then each time the farthest from those chosen: a long search clusters."""
    points = np.nan_to_num(points, nan=0.5)
    norms, nearest, chosen = (points**2).sum(axis=1), np.full(len(points), np.inf), []
    for turn in range(MAX_TRIALS):
        chosen.append(row := turn if turn < BEST_TRIALS else int(nearest.argmax()))
        np.minimum(nearest, norms + norms[row] - 2 * (points @ points[row]), out=nearest)
        nearest[row] = -np.inf
    return np.sort(chosen)
