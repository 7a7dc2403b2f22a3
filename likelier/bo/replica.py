"""A process's own copy of a study's trials, with the views of them that asking and reading need."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from likelier.bo.history import History, Outcome
from likelier.bo.record import Record, State
from likelier.bo.settings import Settings
from likelier.bo.space import Array
from likelier.errors import NotFoundError

if TYPE_CHECKING:
    from likelier.bo.pruning import Pruner

_OUTCOMES = {
    State.COMPLETE: Outcome.COMPLETE.value,
    State.PRUNED: Outcome.PRUNED.value,
    State.FAILED: Outcome.FAILED.value,
}


class Replica:
    _history: History | None
    _unlearnt: list[int]  # finished trials that the history is yet to take in

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.clear()

    def clear(self) -> None:
        self.records: list[Record] = []  # by number
        self.running: dict[int, Record] = {}
        self.counted = 0  # against the budget
        self.reports: dict[int, dict[int, float]] = {}  # by number, then step
        self._by_token: dict[str, list[int]] = {}
        self._pruner: Pruner | None = None
        self.use(self.settings)

    def use(self, settings: Settings) -> None:
        self.settings = settings
        self._points: dict[int, Array] = {}  # of running trials, and those that the history is yet to take in
        self._valid: set[int] = set()  # which of those are known to lie inside the space
        self._forget()

    def take(self, records: Iterable[Record]) -> None:
        """New records, in order of number, and new versions of old ones."""
        for record in records:
            number = record.number
            old = self.records[number] if number < len(self.records) else None
            if old is None:
                self.records.append(record)
            else:
                self.records[number] = record
                if old.params is not record.params and repr(old.params) != repr(record.params):
                    self._points.pop(number, None)
                    self._valid.discard(number)
            self.counted += record.counted - (old is not None and old.counted)
            if record.state is State.RUNNING:
                self.running[number] = record
            else:
                self.running.pop(number, None)
            if old is not None and old.state in _OUTCOMES:
                if _lesson(old) != _lesson(record):
                    self._forget()
            elif record.state in _OUTCOMES:
                self._unlearnt.append(number)
            if record.tokens and (old is None or old.tokens != record.tokens):
                for token in record.tokens.keys() - ((old and old.tokens) or ()):
                    self._by_token.setdefault(token, []).append(number)

    def record(self, number: int) -> Record:
        if not 0 <= number < (count := len(self.records)):
            there = f"Its trials are numbered 0 to {count - 1}." if count else "It has none yet: ask for one first."
            raise NotFoundError(f"The study has no trial {number}. {there}")
        return self.records[number]

    def take_reports(self, reports: Iterable[tuple[int, int, float]]) -> None:
        for number, step, value in reports:
            self.reports.setdefault(number, {})[step] = value
            if self._pruner is not None:
                self._pruner.record(number, step, value * self.settings.signs[0])

    def pruner(self) -> Pruner:
        """Reports are of the first objective."""
        if self._pruner is None:
            from likelier.bo.pruning import Pruner

            self._pruner = Pruner()
            self.take_reports([(number, *report) for number, curve in self.reports.items() for report in curve.items()])
        return self._pruner

    def remember_point(self, number: int, point: Array) -> None:
        """Saves encoding a trial that was proposed here."""
        self._points[number] = point
        self._valid.add(number)

    def given_to(self, token: str | None) -> list[Record]:
        """What a request was given, each record with the attempt that it had then."""
        records = [self.records[number] for number in self._by_token.get(token or "", ())]
        return [record._replace(attempt=(record.tokens or {})[token or ""]) for record in records]

    def pending(self) -> Array:
        if unknown := [number for number in self.running if number not in self._points]:
            points = self.settings.space.encode([self.running[number].params for number in unknown])
            self._points.update(zip(unknown, points, strict=True))
        return np.array([self._points[number] for number in self.running]).reshape(-1, self.settings.space.dimensions)

    def history(self) -> History:
        settings = self.settings
        if self._history is None:
            self._history = History(settings.space, settings.signs, settings.objectives, settings.noisy)
            self._unlearnt = [record.number for record in self.records if record.state in _OUTCOMES]
        if self._unlearnt:
            history, self._history = self._history, None  # so that an interrupt leaves no half-taught history
            self._teach(history, [self.records[number] for number in self._unlearnt])
            self._history, self._unlearnt = history, []
        return self._history

    def _forget(self) -> None:
        self._history, self._unlearnt = None, []

    def _teach(self, history: History, records: list[Record]) -> None:
        space = self.settings.space
        numbers = [record.number for record in records]
        proposed_here = self._valid.issuperset(numbers)
        self._valid.difference_update(numbers)
        known = [self._points.pop(number, None) for number in numbers]
        params = [record.params for record in records]
        points, inside = (np.array(known), True) if proposed_here else (space.encode(params), space.contains(params))
        constraints = None
        if width := max(len(record.constraints or ()) for record in records):
            constraints = np.array(
                [[*(record.constraints or ()), *[math.nan] * width][:width] for record in records], float
            )
        history.extend(
            points,
            np.array([self._listed(record.value, math.nan) for record in records], float) * history.signs,
            stderr=[self._listed(record.stderr, 0.0) for record in records],
            constraints=constraints,
            # Optuna can prune a trial that has no value, which teaches what a failure does.
            outcomes=[_OUTCOMES[State.FAILED if record.value is None else record.state] for record in records],
            inside=inside,
            steps=[math.nan if record.step is None else record.step for record in records],
            numbers=numbers,
        )

    def _listed(self, told: float | dict[str, float] | None, missing: float) -> list[float]:
        if told is None:
            return [missing] * len(self.settings.objectives)
        return [told[name] for name in self.settings.objectives] if isinstance(told, dict) else [told]


def _lesson(record: Record) -> str:
    """All that a sampler learns from a finished trial."""
    return repr((record.state, record.params, record.value, record.stderr, record.constraints))
