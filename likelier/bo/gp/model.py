"""A model of one measured quantity: which trials it learns from, and its predictions in the user's units."""

import numpy as np
from numpy.typing import NDArray

from likelier.bo.gp.fitting import Fitter, Observations
from likelier.bo.gp.values import Gaps
from likelier.bo.history import History, Outcome
from likelier.bo.space import Array

type Rows = NDArray[np.intp]
Z_95 = 1.959964


class Model:
    def __init__(
        self, fitter: Fitter, history: History, rows: Rows, values: Array, stderr: Array, steps: int, mark: float | None
    ) -> None:
        """Learn the `values` and `stderr` of the history's `rows`, after `steps` of refitting.

        `mark` is a value whose target is wanted, such as a constraint's 0. The values and it must not all be equal.
        """
        self.rows, n = rows, len(rows)
        self._gaps = Gaps(values if mark is None else np.append(values, mark))
        inputs, gaps = fitter.encoding.inputs(history.points[rows]), self._gaps.gaps
        stderr = np.minimum(stderr * self._gaps.per_value[:n], 1e6).astype(np.float32).astype(float)
        seen = Observations(inputs, gaps[:n], stderr, _earliness(history, rows))
        if steps:
            fitter.fit(seen, steps)
        self.posterior, warped = fitter.posterior(fitter.estimate, seen)
        self.warp = warped.warp
        self.observed = self.warp.to_targets(gaps[:n])  # the posterior's own targets allow for pruning
        self.mark = float(self.warp.to_targets(gaps[-1:])[0])

    def to_values(self, targets: Array) -> Array:
        return self._gaps.to_values(self.warp.to_gaps(targets))

    def interval(self, mean: Array, sd: Array) -> Array:
        """(3, k): the median value and its 95% interval, from the moments of targets."""
        return self.to_values(mean + np.multiply.outer([0, -Z_95, Z_95], sd))


def _earliness(history: History, rows: Rows) -> Array:
    pruned = history.outcomes[rows] == Outcome.PRUNED
    if not pruned.any():
        return np.zeros(len(rows))
    steps = 1 + np.fmax(history.steps[rows], 0)
    return pruned * np.maximum(np.log(steps.max() / steps), 0.5)


def representative(ranked: Rows, distances: Array, size: int, local_share: float) -> Rows:
    """`size` of the rows, which come best first and with their distances from the best.

    `local_share` of them are the best, the nearest to the best and the latest. The rest span the ranks evenly.
    """
    local = int(size * local_share)
    chosen = np.zeros(len(ranked), bool)
    chosen[: local // 4] = True
    for key, count in ((-ranked, local // 2), (distances, local)):
        rest = np.flatnonzero(~chosen)
        wanted = count - chosen.sum()
        chosen[rest[np.argpartition(key[rest], wanted)[:wanted]]] = True
    rest = np.flatnonzero(~chosen)
    chosen[rest[np.linspace(0, len(rest) - 1, size - local).astype(int)]] = True
    return np.sort(ranked[chosen])
