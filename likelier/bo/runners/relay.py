"""Carries `report` and `should_stop` from a worker to the driving process, which alone touches the store."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any

import cloudpickle

from likelier.bo.runners import Inline, Objective, Outcome, Raised
from likelier.bo.trial import Trial
from likelier.errors import InputError, LikelierError

type Call = tuple[Any, ...]  # a method of Trial, and its arguments
type Answer = tuple[Any, str | None]  # what it returned, or its error's message


class Relay:
    """The worker's end: a trial's link, over a function that sends a call and waits for its answer."""

    def __init__(self, send: Callable[[Call], Answer], reports: dict[int, float]) -> None:
        self._send, self._reports = send, reports

    def reports(self, number: int) -> dict[int, float]:
        return self._reports

    def report(self, number: int, attempt: int, step: int, value: float) -> None:
        self._call("report", step, value)
        self._reports[step] = value

    def should_stop(self, number: int, attempt: int) -> bool:
        return bool(self._call("should_stop"))

    def _call(self, *call: Any) -> Any:
        returned, error = self._send(call)
        if error is not None:
            raise LikelierError(error)
        return returned


def answer(trial: Trial, call: Call) -> Answer:
    """The driver's end."""
    try:
        return (trial.report(*call[1:]) if call[0] == "report" else trial.should_stop()), None  # type: ignore[func-returns-value]
    except LikelierError as error:
        return None, str(error)


def packed(objective: Objective) -> bytes:
    try:
        return bytes(cloudpickle.dumps(objective))
    except Exception as error:
        raise InputError(
            f"The objective cannot be sent to another process ({error}). It must not refer to the study, or to an open "
            "file or connection: make those inside it."
        ) from None


def run_far(objective: Objective, trial: Trial, send: Callable[[Call], Answer]) -> bytes:
    """Run a trial in a worker. Returns its outcome, pickled in a form that is sure to load."""
    outcome: Outcome = Inline(objective).run(trial.linked(Relay(send, trial.reports)))
    if isinstance(outcome, Raised):
        trace = "In the worker:\n" + "".join(traceback.format_exception(outcome.error)).rstrip()
        outcome.error.add_note(trace)
    try:
        pickle.loads(message := bytes(cloudpickle.dumps(outcome)))
    except Exception as error:
        stand_in = LikelierError(
            repr(outcome.error) if isinstance(outcome, Raised) else f"Cannot send back the result: {error}"
        )
        message = pickle.dumps(Raised(stand_in))
    return message
