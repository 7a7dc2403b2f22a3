"""Optuna's trials as our records."""

import math
from collections.abc import Sequence
from typing import Any

from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from likelier.bo.record import Record, State
from likelier.integrations.optuna.spaces import params_of

STATES = {
    TrialState.RUNNING: State.RUNNING,
    TrialState.WAITING: State.RUNNING,
    TrialState.COMPLETE: State.COMPLETE,
    TrialState.PRUNED: State.PRUNED,
    TrialState.FAIL: State.FAILED,
}


class Translator:
    """Of one study, whose objectives and constraints keep their order from trial to trial."""

    def __init__(self, directions: Sequence[StudyDirection], names: Sequence[str] | None = None) -> None:
        words = [direction.name.lower() for direction in directions]
        self._objectives = (names or [f"value {index}" for index in range(len(words))]) if len(words) > 1 else None
        self.direction = dict(zip(self._objectives, words, strict=True)) if self._objectives else words[0]
        self._constraints: dict[str, None] = {}

    def record(self, number: int, trial: FrozenTrial) -> Record:
        record = Record(number, STATES[trial.state], params_of(trial), step=trial.last_step)
        if trial.values is None:
            return record
        if not all(map(math.isfinite, trial.values)):
            return record._replace(state=State.FAILED, reason=f"value was {', '.join(map(str, trial.values))}")
        value: Any = dict(zip(self._objectives, trial.values, strict=True)) if self._objectives else trial.values[0]
        measured = trial.constraints
        self._constraints |= dict.fromkeys(measured)
        # Optuna takes a constraint that was not set as met.
        constraints = [min(max(measured.get(name, 0.0), -1e300), 1e300) for name in self._constraints]
        return record._replace(value=value, constraints=constraints if measured else None)
