"""What is on record about one trial."""

from enum import StrEnum
from typing import Any, NamedTuple

from likelier.bo.parameters import Params


class State(StrEnum):
    RUNNING = "running"
    COMPLETE = "complete"
    FAILED = "failed"
    PRUNED = "pruned"
    DISCARDED = "discarded"

    def __repr__(self) -> str:
        return repr(self.value)


class Record(NamedTuple):
    """Never changed in place. Fields past `value` are stored by name, and only where they differ from the default."""

    number: int
    state: State
    params: Params
    value: Any = None
    why: str = ""
    asked_at: float | None = None
    told_at: float | None = None

    stderr: Any = None
    constraints: list[float] | None = None
    notes: Any = None
    analysis: str | None = None
    reason: str | None = None  # why it failed or was discarded
    earlier: list[dict[str, Any]] | None = None  # what it held before each correction, and results that came second

    step: int | None = None  # of the last report
    stopping: bool = False  # `should_stop` has been true

    attempt: int = 0  # how often it has been handed out
    ended_by: int | None = None  # the attempt whose outcome stands; None while none has, or if every one was lost
    lease: float | None = None  # seconds; None never runs out, and 0 means that it waits to be handed out
    renewed_at: float | None = None
    holder: str | None = None  # the run of `optimize` that has it
    losses: int = 0
    tokens: dict[str, int] | None = None  # the attempt that each request was given, so that a retry gets the same

    @property
    def counted(self) -> bool:
        """Whether it has used up some of the budget."""
        return self.attempt > 0 and self.state is not State.RUNNING and self.state is not State.DISCARDED

    def details(self) -> dict[str, Any]:
        return {name: told for (name, default), told in zip(_DETAILS, self[4:], strict=True) if told != default}

    def row(self) -> tuple[int, str, Params, Any, dict[str, Any]]:
        return (*self[:4], self.details())

    @classmethod
    def from_row(cls, number: int, state: str, params: Params, value: Any, details: dict[str, Any]) -> Record:
        return cls(number, _STATES[state], params, value, **details)


_DETAILS = [(name, Record._field_defaults[name]) for name in Record._fields[4:]]
_STATES = {state.value: state for state in State}
