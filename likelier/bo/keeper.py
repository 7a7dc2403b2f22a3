"""What a `Study` needs from whatever keeps its trials: a `Ledger` in this process, or a client of a server."""

from collections.abc import Sequence
from threading import RLock
from typing import Any, NamedTuple, Protocol

from likelier.bo.record import Record
from likelier.bo.replica import Replica


class Request(NamedTuple):
    """An ask."""

    count: int = 1  # type: ignore[assignment]
    lease: float | None = None
    budget: int | None = None  # admit it only while counted and leased trials are fewer than this
    holder: str | None = None
    token: str | None = None  # a second request with the same one is given the same trials


class Edit(NamedTuple):
    """One of `rules.RULES`, or "add", with arguments that have been checked and are plain JSON."""

    action: str
    number: int | None
    attempt: int | None
    arguments: dict[str, Any]


class Keeper(Protocol):
    replica: Replica
    lock: RLock  # held while the replica is read

    def read(self, *, reports: bool = False) -> None:
        """Bring the replica up to date."""

    def ask(self, request: Request) -> list[Record]:
        """Fewer than were asked for if the budget or the space runs out. Raises if the space has none at all."""

    def edit(self, edits: Sequence[Edit]) -> list[Record]:
        """Apply all of the edits or none. Returns each one's record as it now stands."""

    def should_stop(self, number: int, attempt: int | None) -> bool: ...

    def delete(self) -> None: ...
