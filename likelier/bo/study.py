"""A study: ask what to try, tell what came of it."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

import secrets
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from likelier.bo import ranking, results, rules
from likelier.bo.history import History
from likelier.bo.journal import Journal
from likelier.bo.keeper import Edit, Keeper, Request
from likelier.bo.ledger import Ledger
from likelier.bo.sampler import Sampler
from likelier.bo.settings import Settings, given_settings
from likelier.bo.space import Space
from likelier.bo.trial import Trial
from likelier.errors import InputError
from likelier.storage.location import server_url

if TYPE_CHECKING:
    import pandas as pd

    from likelier.storage.store import Store

type Location = str | PathLike[str] | Store | None

MAX_BATCH = 10_000


class Study:
    """A search for the best parameters.

    Without a `name` it lives in memory. With one it is durable and resumes: in `store` (a path or a URL), else in
    $LIKELIER_STORE, else in ./likelier.db. A setting that is left out means the stored one, else the default.

    direction: "minimize" (the default), "maximize", or a dict of them that names several objectives.
    sampler: "gp" (the default), "tpe", "random", or a sampler object.
    require: linear limits on the parameters, such as "a + b + c == 100".
    noisy: results are noisy, so a point may be tried again and `best` is ranked by the model.
    """

    def __init__(
        self,
        space: Mapping[str, Any] | Space,
        name: str | None = None,
        *,
        direction: str | Mapping[str, str] | None = None,
        sampler: str | Sampler | None = None,
        seed: int | None = None,
        store: Location = None,
        require: str | Sequence[str] | None = None,
        noisy: bool | None = None,
    ) -> None:
        given = given_settings(space, direction, sampler, seed, require, noisy)
        own_sampler = None if isinstance(sampler, str) else sampler
        if name is not None:
            self._attach(name, _keeper(store, name, given, own_sampler))
        elif store is None:
            self._attach(None, Ledger(Journal(Settings.new(given)), own_sampler))
        else:
            raise InputError("A study needs a name to be kept in a store: Study(space, name=..., store=...).")

    @classmethod
    def open(cls, name: str, store: Location = None) -> Self:
        """An existing study, with its stored settings."""
        return cls._kept_by(name, _keeper(store, name, None, None))

    @classmethod
    def _kept_by(cls, name: str | None, keeper: Keeper) -> Self:
        study = cls.__new__(cls)
        study._attach(name, keeper)
        return study

    def _attach(self, name: str | None, keeper: Keeper) -> None:
        self.name, self._keeper, self._link = name, keeper, _Link(keeper)

    # Asking

    def ask(self, lease: float | None = None) -> Trial:
        """A trial to run. With `lease`, it is handed out again unless it is renewed within that many seconds."""
        return self.ask_batch(1, lease)[0]

    def ask_batch(self, n: int, lease: float | None = None) -> list[Trial]:
        """`n` trials to run side by side, or as many as a finite space has left."""
        count = results.whole(n, "The size of a batch", 1, MAX_BATCH)
        return self._ask(Request(count, None if lease is None else results.seconds(lease, "lease")))

    def renew(self, trial: Trial | int) -> bool:
        """Start the trial's lease afresh. False means that it has ended, or has been handed to another worker."""
        edit = self._edit_of("renew", trial)
        return rules.holds(self._keeper.edit([edit])[0], edit.attempt)

    def _ask(self, request: Request) -> list[Trial]:
        return [Trial(record, self._link) for record in self._keeper.ask(request)]

    # Telling

    def tell(
        self,
        trial: Trial | int,
        value: Any,
        *,
        stderr: Any = None,
        constraints: Sequence[float] | None = None,
        notes: Any = None,
        analysis: str | None = None,
    ) -> Trial:
        """Record a result: a number, an `Estimate`, or a dict by objective. NaN or infinity records a failure.

        `constraints` are feasible when all are ≤ 0. `notes` is any JSON. `analysis` names the saved analysis that
        measured it. The result is on disk when this returns.
        """
        return self._apply(self._edit_of("tell", trial, self._result(value, stderr, constraints, notes, analysis)))

    def _result(self, value: Any, *details: Any, **named: Any) -> results.Result:
        if value is None:
            raise InputError("The value is None. Tell a number or, if these parameters do not work, use `fail`.")
        return results.checked_result(self._settings, value, *details, **named)

    def fail(self, trial: Trial | int, reason: object, *, notes: Any = None) -> Trial:
        """Record that these parameters do not work. The sampler learns to stay away."""
        result = results.checked_result(self._settings, notes=notes) | {"reason": results.checked_reason(reason)}
        return self._apply(self._edit_of("tell", trial, result))

    def correct(
        self,
        trial: Trial | int,
        value: Any = None,
        *,
        params: Mapping[str, Any] | None = None,
        stderr: Any = None,
        constraints: Sequence[float] | None = None,
        notes: Any = None,
        analysis: str | None = None,
    ) -> Trial:
        """Mend what was told, or the `params` that were really run. What the trial held stays in its `earlier`."""
        changes = results.checked_result(self._settings, value, stderr, constraints, notes, analysis)
        edit = self._edit_of("correct", trial, changes)
        if params is not None:
            changes["params"] = self.space.amended(self.trial(trial).params, params)
        if not changes:
            raise InputError("Say what to correct: the value, params, stderr, constraints, notes or analysis.")
        return self._apply(edit)

    def discard(self, trial: Trial | int) -> Trial:
        """Leave a trial out, or cancel a running one. It teaches the sampler nothing and uses none of the budget."""
        return self._apply(self._edit_of("discard", trial))

    def add(
        self,
        params: Mapping[str, Any],
        value: Any = None,
        *,
        stderr: Any = None,
        constraints: Sequence[float] | None = None,
        notes: Any = None,
        analysis: str | None = None,
    ) -> Trial:
        """Record a result that is known from before. Without a value, `params` are the next thing to try."""
        result = results.checked_result(self._settings, value, stderr, constraints, notes, analysis)
        return self._apply(self._addition(params, result, secrets.token_urlsafe(9)))

    def _addition(self, params: object, result: results.Result, token: str) -> Edit:
        known = bool(result.keys() & {"value", "reason"})
        if not known and result.keys() & {"stderr", "constraints"}:
            raise InputError("stderr and constraints belong to a result. Give its value too.")
        return Edit(
            "add", None, None, {"params": self.space.checked(params, strict=not known), "token": token, **result}
        )

    def _edit_of(self, action: str, trial: Trial | int, arguments: dict[str, Any] | None = None) -> Edit:
        arguments = {} if arguments is None else arguments
        if not isinstance(trial, Trial):
            return Edit(action, results.whole(trial, "A trial's number", 0), None, arguments)
        if trial._link is not self._link and self.trial(trial.number).asked_at != trial.asked_at and trial.attempt:
            raise InputError(f"This trial {trial.number} comes from another study. Use `add` to carry its result over.")
        return Edit(action, trial.number, trial.attempt or None, arguments)

    def _apply(self, edit: Edit) -> Trial:
        return Trial(self._keeper.edit([edit])[0], self._link)

    # Running

    def optimize(
        self,
        objective: Callable[[Trial], Any],
        trials: int | None = None,
        *,
        timeout: float | None = None,
        workers: int = 1,
        executor: Executor | None = None,
    ) -> None:
        """Run `objective(trial)` until the study has used `trials`, whoever ran them. `timeout` stops new asks.

        It returns a value, or `tell`'s arguments as a dict with the key "value". With several `workers` it runs in
        that many processes, and with an `executor`, there.
        """
        from likelier.bo.loop import optimize
        from likelier.bo.runners import runner_for

        optimize(self, runner_for(objective, workers, executor), trials, timeout)

    def delete(self) -> None:
        """Remove the study and all its trials from the store, for good."""
        self._keeper.delete()

    # Reading

    @property
    def _settings(self) -> Settings:
        return self._keeper.replica.settings

    @property
    def space(self) -> Space:
        return self._settings.space

    @property
    def direction(self) -> str | dict[str, str]:
        return self._settings.direction

    @property
    def history(self) -> History:
        """The finished trials as the arrays that samplers see."""
        with self._keeper.lock:
            self._keeper.read()
            return self._keeper.replica.history()

    @property
    def trials(self) -> list[Trial]:
        with self._keeper.lock:
            self._keeper.read()
            return [Trial(record, self._link) for record in self._keeper.replica.records]

    def trial(self, trial: Trial | int, attempt: int | None = None) -> Trial:
        """One trial as it stands now. With `attempt`, telling it speaks for that attempt and not the latest."""
        number = trial.number if isinstance(trial, Trial) else results.whole(trial, "A trial's number", 0)
        with self._keeper.lock:
            self._keeper.read()
            record = self._keeper.replica.record(number)
        if attempt is not None:
            record = record._replace(attempt=results.whole(attempt, f"An attempt of trial {number}", 1, record.attempt))
        return Trial(record, self._link)

    @property
    def best(self) -> Trial:
        """The best complete, feasible trial inside the space. With noise, it is the one that the model rates best."""
        with self._keeper.lock:
            history = self.history
            return Trial(self._keeper.replica.records[ranking.best_number(self.space, history)], self._link)

    @property
    def pareto(self) -> list[Trial]:
        """The complete, feasible trials that no other beats on every objective."""
        with self._keeper.lock:
            history, records = self.history, self._keeper.replica.records
            return [Trial(records[number], self._link) for number in ranking.pareto_numbers(self.space, history)]

    def to_frame(self) -> pd.DataFrame:
        """A row for each trial, with a column for each parameter and objective."""
        from likelier.bo.table import trial_frame

        return trial_frame(self._settings, self.trials)

    def importances(self, objective: str | None = None) -> dict[str, float]:
        """Each parameter's share of what moves the value, largest first."""
        from likelier.bo.insight import importances

        with self._keeper.lock:
            return importances(self.space, self.history, objective=objective)

    def plot(self, kind: str | None = None) -> Any:
        """An overview, or one chart: "progress", "importances", "effects", "pairs", "check", "curves", "pareto"."""
        from likelier.reports.study_charts import study_chart

        return study_chart(self, kind)

    def __repr__(self) -> str:
        return f"Study({self.name or 'in memory'!r}, parameters={self.space.names}, direction={self.direction!r})"


class _Link:
    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    def reports(self, number: int) -> dict[int, float]:
        with self._keeper.lock:
            self._keeper.read(reports=True)
            return dict(self._keeper.replica.reports.get(number, {}))

    def report(self, number: int, attempt: int, step: int, value: float) -> None:
        self._keeper.edit([Edit("report", number, attempt, {"step": step, "value": value})])

    def should_stop(self, number: int, attempt: int) -> bool:
        return self._keeper.should_stop(number, attempt)


def _keeper(store: Location, name: str, given: dict[str, Any] | None, sampler: Sampler | None) -> Keeper:
    if (url := server_url(store)) is not None:
        from likelier.service.client import Client

        return Client(url, name, given, sampler)
    return Ledger.stored(store, name, given, sampler)
