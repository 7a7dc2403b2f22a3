"""Whole studies, from Optuna and to it."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import BaseDistribution
from optuna.exceptions import DuplicatedStudyError, StorageInternalError
from optuna.storages import BaseStorage, RDBStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from likelier.bo import results
from likelier.bo.journal import Changes
from likelier.bo.ledger import Ledger
from likelier.bo.parameters import Choice, Float, Parameter, is_number
from likelier.bo.record import Record, State
from likelier.bo.settings import Settings, given_settings
from likelier.bo.study import Location, Study
from likelier.bo.trial import Trial
from likelier.errors import ConflictError, InputError, NotFoundError, suggest
from likelier.integrations.optuna.records import STATES, Translator
from likelier.integrations.optuna.spaces import Survey, distribution_of, space_of

OURS = "likelier"  # the system attribute that carries what Optuna has no place for
CARRIED = ("state", "why", "stderr", "analysis", "reason", "notes", "earlier")


def load_study(url: str, name: str) -> optuna.Study:
    storage = _opened(url, create=False)
    if name not in (names := optuna.get_all_study_names(storage)):
        raise NotFoundError(f"Optuna's storage has no study {name!r}. {suggest(name, names)}")
    return optuna.load_study(study_name=name, storage=storage)


def _opened(url: str, create: bool) -> BaseStorage:
    try:
        parsed = make_url(url)
        if not create and parsed.get_backend_name() == "sqlite" and not Path(parsed.database or "").is_file():
            raise NotFoundError(f"There is no file {parsed.database}.")
        return RDBStorage(url, skip_table_creation=not create)
    except (SQLAlchemyError, ImportError, RuntimeError, StorageInternalError) as error:
        cause = error.__cause__ or error
        raise InputError(f"Cannot open Optuna's storage, a URL such as sqlite:///optuna.db: {cause}") from None


def import_study(optuna_study: optuna.Study, name: str | None = None, store: Location = None) -> Study:
    """A `Study` with the trials of an Optuna study, under the same numbers. Like added trials, they use no budget.

    It is kept in a store if `name` or `store` is given, by default under its own name.
    """
    if not isinstance(optuna_study, optuna.Study):
        raise InputError(f"import_study takes what optuna.load_study returns, not {optuna_study!r:.60}.")
    trials, survey = optuna_study.get_trials(deepcopy=False), Survey()
    for trial in trials:
        survey.take(trial)
    if not survey.distributions():
        raise InputError(f"No trial of {optuna_study.study_name!r} has parameters, so its space is unknown.")
    translator = Translator(optuna_study.directions, optuna_study.metric_names)
    space = space_of(survey.distributions(), survey.conditions())
    given = given_settings(space, translator.direction, None, None, None, None)
    settings = Settings.new(given | {"attributes": results.checked_notes(optuna_study.user_attrs)})
    changes = Changes(
        [_with_details(translator.record(number, trial), trial) for number, trial in enumerate(trials)],
        [(number, *report) for number, trial in enumerate(trials) for report in trial.intermediate_values.items()],
    )
    if name is None and store is not None:
        name = optuna_study.study_name
    return Study._kept_by(name, Ledger.filled(store, name, settings, changes))


def _with_details(record: Record, trial: FrozenTrial) -> Record:
    record = record._replace(
        why="Imported from Optuna.",
        notes=results.checked_notes(trial.user_attrs) or None,
        asked_at=trial.datetime_start.timestamp() if trial.datetime_start else None,
        told_at=trial.datetime_complete.timestamp() if trial.datetime_complete else None,
    )
    if trial.state == TrialState.WAITING:
        return record._replace(params=dict(trial.system_attrs.get("fixed_params", {})), lease=0)
    if trial.state == TrialState.RUNNING:
        return record._replace(attempt=1)
    record = record._replace(ended_by=0, stopping=record.state is State.PRUNED)
    if record.state is State.FAILED:
        record = record._replace(reason=record.reason or "it failed in Optuna")
    carried = {name: value for name, value in trial.system_attrs.get(OURS, {}).items() if name in CARRIED}
    carried["state"] = State(carried.get("state", record.state))
    return record._replace(**carried)


def to_optuna(study: Study, storage: str | BaseStorage | None = None) -> optuna.Study:
    """An Optuna study with the same trials, in memory or in Optuna's `storage`. Discarded trials are failed there."""
    settings, trials = study._settings, study.trials
    distributions = _distributions(study, trials)
    frozen = [_frozen(trial, settings, distributions) for trial in trials]
    directions: Any = list(study.direction.values()) if isinstance(study.direction, dict) else [study.direction]
    storage = _opened(storage, create=True) if isinstance(storage, str) else storage
    try:
        exported = optuna.create_study(study_name=study.name, storage=storage, directions=directions)
    except DuplicatedStudyError:
        raise ConflictError(f"Optuna's storage already has a study named {study.name!r}.") from None
    if settings.named:  # `set_metric_names` does this, with a warning that it is experimental
        exported._storage.set_study_system_attr(exported._study_id, "study:metric_names", settings.objectives)
    for key, value in settings.stored.get("attributes", {}).items():
        exported.set_user_attr(key, value)
    exported.add_trials(frozen)
    return exported


def _distributions(study: Study, trials: list[Trial]) -> dict[str, BaseDistribution]:
    """Optuna wants one that holds every value of a parameter, also those of an earlier form of the space."""
    taken: dict[str, list[Any]] = {}
    for trial in trials:
        for name, value in trial.params.items():
            taken.setdefault(name, []).append(value)
    return {name: distribution_of(_holding(study.space.parameters.get(name), values)) for name, values in taken.items()}


def _holding(parameter: Parameter | None, values: list[Any]) -> Parameter:
    if parameter is not None and all(value in parameter for value in values):
        return parameter
    if isinstance(parameter, Choice) or not all(map(is_number, values)):
        known = [*parameter.values, *values] if isinstance(parameter, Choice) else values
        return Choice(list(dict.fromkeys(known)))
    ends = values if parameter is None else [*values, parameter.low, parameter.high]
    widened = Float(min(ends), max(ends))
    return replace(widened, log=True) if parameter is not None and parameter.log and widened.low > 0 else widened


def _frozen(trial: Trial, settings: Settings, distributions: dict[str, BaseDistribution]) -> FrozenTrial:
    carried = {name: value for name, value in trial.to_dict().items() if name in CARRIED and value is not None}
    if trial.state is State.RUNNING and not trial.attempt:
        return optuna.create_trial(state=TrialState.WAITING, system_attrs={"fixed_params": trial.params})
    state = next((theirs for theirs, ours in STATES.items() if ours is trial.state), TrialState.FAIL)
    values = None
    if trial.value is not None and state != TrialState.FAIL:
        values = [trial.value[name] for name in settings.objectives] if settings.named else [trial.value]
    frozen = optuna.create_trial(
        state=state,
        values=values,
        params=trial.params,
        distributions={name: distributions[name] for name in trial.params},
        user_attrs=carried.pop("notes") if isinstance(trial.notes, dict) else {},
        system_attrs={OURS: carried | {"state": trial.state.value}},
        intermediate_values=trial.reports if trial._record.step is not None else {},
        constraints={str(index): value for index, value in enumerate(trial.constraints or ())},
    )
    frozen.datetime_start = _local(trial.asked_at or trial.told_at) or frozen.datetime_start
    if state.is_finished():
        frozen.datetime_complete = _local(trial.told_at) or frozen.datetime_start
    return frozen


def _local(moment: datetime | None) -> datetime | None:
    return moment and moment.astimezone().replace(tzinfo=None)
