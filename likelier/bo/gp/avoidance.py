"""What a proposal keeps away from: repeats, running trials, and the places where trials fail."""

import numpy as np

from likelier.bo.failures import chance_of_success
from likelier.bo.gp.encoding import Encoding
from likelier.bo.history import History, Outcome
from likelier.bo.space import Array, Space

RECENT_TRIALS = 20
AVERSION = 4  # the power of the chance of success that weighs the improvement
DEMANDED_CHANCE = (0.0, 0.0, 0.2, 0.5, 0.9, 0.99, 0.999)  # by the number of recent failures
FORBIDDEN = 1e12
ELBOW_ROOM = 0.02  # round a running trial, as a share of the cube's diagonal


class Avoidance:
    """The part of the search's loss that has no gradient."""

    def __init__(self, space: Space, history: History, encoding: Encoding, pending: Array) -> None:
        self._space, self._history, self._encoding, self._pending = space, history, encoding, pending
        self._running = encoding.inputs(pending)
        failed = history.outcomes == Outcome.FAILED
        self._any_failed = bool(failed.any())
        # Beyond a border the model may promise any amount, so no weight would hold the search back. For as long as
        # trials keep failing, a high chance of success is demanded too.
        self._demanded = DEMANDED_CHANCE[min(failed[-RECENT_TRIALS:].sum(), len(DEMANDED_CHANCE) - 1)]
        self.has_obstacles = self._any_failed or len(pending) > 0

    def loss(self, points: Array) -> Array:
        losses = np.where(self._history.is_new(points, self._pending), 0.0, np.inf)
        if self._any_failed:
            chances = chance_of_success(self._space, self._history, points)
            losses += FORBIDDEN * np.maximum(self._demanded - chances, 0) - AVERSION * np.log(chances)
        if len(self._running):
            inputs, running = self._encoding.inputs(points), self._running
            nearest = np.vecdot(inputs, inputs) + (np.vecdot(running, running) - 2 * inputs @ running.T).min(axis=1)
            losses += FORBIDDEN * np.maximum(1 - nearest / (ELBOW_ROOM**2 * self._space.dimensions), 0)
        return losses
