"""A trial as the user holds it."""

from copy import copy, deepcopy
from datetime import UTC, datetime
from typing import Any, Protocol

from likelier.bo import results
from likelier.bo.record import Record
from likelier.errors import LikelierError


class Link(Protocol):
    """A trial's way back to its study."""

    def reports(self, number: int) -> dict[int, float]: ...

    def report(self, number: int, attempt: int, step: int, value: float) -> None: ...

    def should_stop(self, number: int, attempt: int) -> bool: ...


class Trial:
    """A trial at the moment when the study returned it. Changing it, or its `params`, changes nothing on record."""

    __slots__ = ("_link", "_record", "attempt", "number", "params", "state")

    def __init__(self, record: Record, link: Link) -> None:
        self._record, self._link = record, link
        self.number, self.state, self.attempt = record.number, record.state, record.attempt
        self.params = record.params.copy()

    @property
    def value(self) -> Any:
        """A number, or a dict by objective; None unless a result was told."""
        return copy(self._record.value)

    @property
    def stderr(self) -> Any:
        return copy(self._record.stderr)

    @property
    def constraints(self) -> list[float] | None:
        return copy(self._record.constraints)

    @property
    def notes(self) -> Any:
        return deepcopy(self._record.notes)

    @property
    def analysis(self) -> str | None:
        """The name of the saved analysis that measured it."""
        return self._record.analysis

    @property
    def why(self) -> str:
        """Why it was proposed."""
        return self._record.why

    @property
    def reason(self) -> str | None:
        """Why it failed."""
        return self._record.reason

    @property
    def earlier(self) -> list[dict[str, Any]]:
        """What it held before each correction, and the results of other attempts that came second."""
        return deepcopy(self._record.earlier or [])

    @property
    def asked_at(self) -> datetime | None:
        return _time(self._record.asked_at)

    @property
    def told_at(self) -> datetime | None:
        return _time(self._record.told_at)

    @property
    def reports(self) -> dict[int, float]:
        """The values reported so far by step, those of earlier attempts too."""
        return dict(sorted(self._link.reports(self.number).items()))

    def report(self, step: int, value: float) -> None:
        """Record how the trial stands at `step`, such as its validation loss after an epoch."""
        self._link.report(
            self.number, self.attempt, results.whole(step, "step", 0), float(results.number(value, "value"))
        )

    def should_stop(self) -> bool:
        """Whether its reports make it not worth finishing. After True, its result is recorded as pruned."""
        return self._link.should_stop(self.number, self.attempt)

    def to_dict(self) -> dict[str, Any]:
        """As JSON, without the reports."""
        names = "number state params value stderr constraints notes analysis reason why attempt earlier".split()  # noqa: SIM905
        times = {"asked_at": self.asked_at, "told_at": self.told_at}
        return {name: getattr(self, name) for name in names} | {
            name: at and at.isoformat() for name, at in times.items()
        }

    def linked(self, link: Link) -> Trial:
        return Trial(self._record, link)

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (self._record, Detached(self.reports if self._record.step is not None else {}))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trial) and self._record == other._record

    def __hash__(self) -> int:
        return hash((self.number, self.attempt))

    def __repr__(self) -> str:
        return f"Trial(number={self.number}, state={self.state!r}, value={self.value!r}, params={self.params!r})"


class Detached:
    """The link of a trial that went where its study cannot be reached."""

    def __init__(self, reports: dict[int, float]) -> None:
        self._reports = reports

    def reports(self, number: int) -> dict[int, float]:
        return self._reports

    def report(self, number: int, attempt: int, step: int, value: float) -> None:
        self.should_stop(number, attempt)

    def should_stop(self, number: int, attempt: int) -> bool:
        raise LikelierError(
            "`report` and `should_stop` cannot reach the study from this executor. "
            "They work with optimize(workers=...), and with a Dask executor."
        )


def _time(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
