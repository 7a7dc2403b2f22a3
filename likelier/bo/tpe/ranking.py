"""Which trials are good: an order from best to worst, over a set of trials that stays small."""

import numpy as np
from numpy.typing import NDArray

from likelier.bo.history import History, Outcome
from likelier.bo.pareto import nondominated
from likelier.bo.space import Array

type Rows = NDArray[np.intp]

KEPT_BEST = 32
KEPT_FRONT = 128
KEPT_RECENT = 96
ENOUGH_INSIDE = 15  # trials of today's space, after which those of an earlier one no longer count
AUGMENT = 0.05
MARGIN = 0.1  # how far beyond the front the ideal point lies


class Ranking:
    """Remembers the best trials and the latest ones, so that its work does not grow with the history."""

    def __init__(self, history: History) -> None:
        self.history = history
        self._kept: Rows = np.empty(0, np.intp)
        self._seen = 0

    def best_first(self, rng: np.random.Generator) -> Rows:
        """Rows of the history. With several objectives, each call ranks for another trade-off between them."""
        history = self.history
        rows = np.concatenate([self._kept, np.arange(self._seen, len(history))])
        inside = history.inside[rows]
        if ENOUGH_INSIDE <= np.count_nonzero(inside) < len(rows):
            rows = rows[inside]

        values, handicaps = _values(history, rows), _handicaps(history, rows)
        if values.shape[1] == 1:
            rows = rows[np.lexsort([values[:, 0], *handicaps])]
            best = np.arange(len(rows)) < KEPT_BEST
        else:
            sound = ~np.any(handicaps, axis=0) if handicaps else np.ones(len(rows), bool)
            front = nondominated(np.where(sound[:, None], values, np.nan))
            order = np.lexsort([_trade_off(values, values[front], rng), *handicaps])
            rows, best = rows[order], front[order]
            if (surplus := int(best.sum()) - KEPT_FRONT) > 0:
                best[np.flatnonzero(best)[_most_crowded(values[order][best], surplus)]] = False
            best[: KEPT_BEST // 4] = True
        self._kept, self._seen = rows[best | (rows >= len(history) - KEPT_RECENT)], len(history)
        return self._kept


def _values(history: History, rows: Rows) -> Array:
    """An uncertain value must be better by its standard error to count as good."""
    return history.values[rows] + history.stderr[rows]


def _handicaps(history: History, rows: Rows) -> list[Array]:
    """What counts before the value does, weightiest last. All are 0 for a complete and feasible trial."""
    handicaps = []
    outcomes = history.outcomes[rows]
    unfinished = outcomes.any()
    if unfinished:
        # Values at different steps do not compare, but a trial that was let run for longer was the better one.
        pruned = outcomes == Outcome.PRUNED.value
        handicaps += [np.where(pruned, -np.nan_to_num(history.steps[rows]), 0.0), pruned]
    if history.constraints.shape[1]:
        excess = np.fmax(history.constraints[rows], 0.0)
        handicaps.append((excess / np.maximum(excess.max(axis=0), 1e-300)).sum(axis=1))
    if unfinished:
        handicaps.append(outcomes == Outcome.FAILED.value)
    return handicaps


def _trade_off(values: Array, front: Array, rng: np.random.Generator) -> Array:
    """How far each row is from the ideal point along a random direction, in units of the front's extent.

    Its minimum, over random directions, covers the whole front, concave parts too (Golovin and Zhang 2020).
    """
    if not len(front):
        return values[:, 0]
    ideal = front.min(axis=0)
    extent = front.max(axis=0) - ideal
    if not extent.all():
        extent = np.where(extent > 0, extent, np.nanmedian(np.abs(values - ideal), axis=0) + 1e-300)
    with np.errstate(over="ignore"):
        distances = ((values - ideal) / extent + MARGIN) / (rng.dirichlet(np.ones(len(ideal))) + 1e-9)
    return distances.max(axis=1) + AUGMENT * distances.sum(axis=1)


def _most_crowded(front: Array, count: int) -> Rows:
    """The rows with the least room between their neighbours (Deb et al. 2002). The ends of the front have most."""
    order = front.argsort(axis=0)
    levels = np.take_along_axis(front, order, axis=0)
    room = np.full(front.shape, np.inf)
    np.put_along_axis(room, order[1:-1], (levels[2:] - levels[:-2]) / (levels[-1] - levels[0] + 1e-300), axis=0)
    return room.sum(axis=1).argsort()[:count]
