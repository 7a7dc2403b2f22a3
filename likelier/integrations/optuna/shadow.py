"""An Optuna sampler inside a `Study`. It runs on a shadow Optuna study, which is told all that ours is."""

from collections import defaultdict
from copy import deepcopy

import numpy as np
import optuna
from optuna.samplers import BaseSampler
from optuna.storages import InMemoryStorage
from optuna.study import StudyDirection
from optuna.trial import TrialState

from likelier.bo.history import History, Outcome, keys_of
from likelier.bo.sampler import Proposal, Sampler
from likelier.bo.space import Array, Space
from likelier.errors import InputError
from likelier.integrations.optuna.spaces import distribution_of

FRESH_TRIES = 10


def from_optuna(sampler: BaseSampler) -> Sampler:
    """An Optuna sampler, such as CMA-ES or NSGA-II, for `Study(sampler=...)`."""
    if not isinstance(sampler, BaseSampler):
        raise InputError(f"from_optuna takes a sampler such as optuna.samplers.CmaEsSampler(), not {sampler!r:.60}.")
    return _Borrowed(sampler)


class _Borrowed:
    def __init__(self, sampler: BaseSampler) -> None:
        self._unused = sampler
        self._shadow: _Shadow | None = None

    def propose(self, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
        if self._shadow is None or self._shadow.history is not history:
            # A sampler remembers its study, so each shadow gets a copy. A lock cannot be copied, and is shared.
            locks = {id(each): each for each in vars(self._unused).values() if hasattr(each, "acquire")}
            self._shadow = _Shadow(deepcopy(self._unused, locks), space, history)
        return Proposal(self._shadow.ask(pending), f"Proposed by Optuna's {self._unused}.")


class _Shadow:
    def __init__(self, sampler: BaseSampler, space: Space, history: History) -> None:
        self.history, self._space = history, space
        self._distributions = {name: distribution_of(parameter) for name, parameter in space.parameters.items()}
        storage = InMemoryStorage()  # `create_study` would log a study that the user never made
        storage.create_new_study([StudyDirection.MINIMIZE] * len(history.objectives), "shadow")
        self._study = optuna.Study("shadow", storage, sampler)
        self._asked: dict[bytes, list[optuna.Trial]] = defaultdict(list)
        self._rows: dict[bytes, int] = {}
        self._seen = 0

    def ask(self, pending: Array) -> Array:
        self._catch_up(pending)
        # A seeded sampler that starts again may retrace its steps. Told the old results, it moves on.
        for _ in range(FRESH_TRIES + len(self.history) + len(pending)):
            trial = self._study.ask(self._distributions)
            point = self._space.repair(self._space.encode([trial.params]))
            (key,) = keys_of(point)
            if self.history.noisy or key not in self._rows:
                self._asked[key].append(trial)
                if self.history.is_new(point, pending)[0]:
                    break
            else:
                self._tell(trial, self._rows[key])
                if self._space.finite and trial.number > FRESH_TRIES + 3 * self._seen:
                    break  # it keeps coming back to tried points
        return point[0]

    def _catch_up(self, pending: Array) -> None:
        history = self.history
        for row, key in enumerate(keys_of(history.points[self._seen :]), self._seen):
            self._rows[key] = row
            if self._asked.get(key):
                self._tell(self._asked[key].pop(0), row)
            elif history.inside[row] and history.outcomes[row] == Outcome.COMPLETE:
                params = self._space.decode(history.points[row])
                distributions = {name: self._distributions[name] for name in params}
                values, constraints = history.values[row].tolist(), self._constraints(row)
                self._study.add_trial(
                    optuna.create_trial(
                        params=params, distributions=distributions, values=values, constraints=constraints
                    )
                )
        self._seen = len(history)
        for key in self._asked.keys() - set(keys_of(pending)):
            for trial in self._asked.pop(key):  # it was discarded, or never handed out
                self._study.tell(trial, state=TrialState.FAIL)

    def _tell(self, trial: optuna.Trial, row: int) -> None:
        if self.history.outcomes[row] == Outcome.FAILED:
            self._study.tell(trial, state=TrialState.FAIL)
            return
        for name, value in self._constraints(row).items():
            trial.set_constraint(name, value)
        values = self.history.values[row].tolist()
        if self.history.outcomes[row] == Outcome.PRUNED and len(values) == 1:
            trial.report(values[0], int(np.nan_to_num(self.history.steps[row])))
            self._study.tell(trial, state=TrialState.PRUNED)
        else:
            self._study.tell(trial, values)

    def _constraints(self, row: int) -> dict[str, float]:
        return {str(index): value for index, value in enumerate(np.nan_to_num(self.history.constraints[row]).tolist())}
