"""Waiting for a database or a server that is away."""

import math
import random
import time

from likelier.log import log

FIRST_PATIENCE = 5.0  # seconds; a server that has never answered is more likely mistyped than away


class Outage:
    """The pauses between the tries of one call. They grow, and vary so that workers do not all come back at once."""

    def __init__(self, kind: str, where: str) -> None:
        self._kind, self._where = kind, where
        self._started, self._warned, self._pause = time.monotonic(), -math.inf, 0.02

    def seconds(self) -> float:
        return time.monotonic() - self._started

    def pause(self, reason: str) -> None:
        if (waited := self.seconds()) > max(1, self._warned + 60):
            log.warning("Waiting for the %s %s: %s.", self._kind, self._where, reason)
            self._warned = waited
        time.sleep(self._pause * random.SystemRandom().uniform(0.5, 1))
        self._pause = min(2 * self._pause, 0.5)
