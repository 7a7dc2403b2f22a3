"""Our samplers, for `optuna.create_study(sampler=...)`."""

import secrets
import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.samplers import BaseSampler
from optuna.samplers._base import _process_constraints_after_trial
from optuna.trial import FrozenTrial, TrialState

from likelier.bo.record import Record
from likelier.bo.replica import Replica
from likelier.bo.sampler import sampler_named
from likelier.bo.settings import Settings
from likelier.bo.space import Array, Space
from likelier.integrations.foreign import next_point
from likelier.integrations.optuna.records import Translator
from likelier.integrations.optuna.spaces import Survey, parameter_of, params_of, space_of, suggestion


class _Mirror:
    """One Optuna study as a sampler sees it. Each trial is translated once."""

    def __init__(self, study: Study, sampler: str) -> None:
        self.storage, self.study_id = study._storage, study._study_id
        self.survey, self._translator, self._sampler = Survey(), Translator(study.directions), sampler_named(sampler)
        self._finished: list[Record] = []
        self._unfinished: dict[int, FrozenTrial] = {}
        self._proposed: dict[int, dict[str, Any]] = {}  # a running trial may not have asked for all of these yet
        self._seen = 0
        self._layout: object = None

    def catch_up(self) -> None:
        # From the storage, since Hyperband shows a sampler only the trials of one bracket.
        trials = self.storage.get_all_trials(self.study_id, deepcopy=False)
        for position in [*self._unfinished, *range(self._seen, len(trials))]:
            trial = self._unfinished[position] = trials[position]
            if trial.state.is_finished():
                del self._unfinished[position]
                self._proposed.pop(trial.number, None)
                self.survey.take(trial)
                if trial.params:
                    self._finished.append(self._translator.record(len(self._finished), trial))
        self._seen = len(trials)

    def propose(self, number: int, asked: dict[str, BaseDistribution], rng: np.random.Generator) -> dict[str, Any]:
        if (layout := (asked, self.survey.conditions())) != self._layout:
            space = Space(space_of(*layout))
            self._replica = Replica(Settings.new({"space": space.to_json(), "direction": self._translator.direction}))
            self._layout = layout
        self._replica.take(self._finished[len(self._replica.records) :])
        space = self._replica.settings.space
        point = next_point(self._sampler, space, self._replica.history(), self._running(space, number), rng)
        params = self._proposed[number] = space.decode(point)
        return {name: suggestion(asked[name], space.parameters[name], value) for name, value in params.items()}

    def _running(self, space: Space, but: int) -> Array:
        others = [trial for trial in self._unfinished.values() if trial.number != but]
        rows = [params for trial in others if (params := self._proposed.get(trial.number, {}) | params_of(trial))]
        return space.encode(rows) if rows else np.empty((0, space.dimensions))


class _Sampler(BaseSampler):
    _kind: ClassVar[str]

    def __init__(
        self, seed: int | None = None, *, constraints_func: Callable[[FrozenTrial], Sequence[float]] | None = None
    ) -> None:
        self._seed = secrets.randbits(32) if seed is None else seed
        self._constraints_func = constraints_func
        self._lock = threading.Lock()
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"seed": self._seed, "constraints_func": self._constraints_func}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _Sampler.__init__(self, **state)

    def _mirror_of(self, study: Study) -> _Mirror:
        mirror = self._mirror
        if mirror is None or mirror.storage is not study._storage or mirror.study_id != study._study_id:
            mirror = self._mirror = _Mirror(study, self._kind)
        mirror.catch_up()
        return mirror

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with self._lock:
            return self._mirror_of(study).survey.distributions()

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        # A stream for each trial, so that neither a restart nor a second worker replays a point.
        rng = np.random.default_rng([self._seed, trial.number])
        with self._lock:
            return self._mirror_of(study).propose(trial.number, search_space, rng)

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """For a parameter that no finished trial has shown yet. The first trial takes the centre, as in a `Study`."""
        parameter = parameter_of(param_distribution)
        place = np.random.default_rng([self._seed, trial.number, zlib.crc32(param_name.encode())]).random(1)
        if trial.number == 0 and not isinstance(param_distribution, CategoricalDistribution):
            place[0] = 0.5
        return suggestion(param_distribution, parameter, Space({"x": parameter}).decode(place)["x"])

    def after_trial(self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        if self._constraints_func is not None:
            _process_constraints_after_trial(self._constraints_func, study, trial, state)


class GPSampler(_Sampler):
    """Likelier's Gaussian-process sampler, for an Optuna study."""

    _kind = "gp"


class TPESampler(_Sampler):
    """Likelier's tree-structured Parzen estimator, for an Optuna study."""

    _kind = "tpe"
