"""Where a study's changes are kept: nowhere but the replica, or in a store that other processes write to as well."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from likelier.bo.record import Record
from likelier.bo.replica import Replica
from likelier.bo.settings import Settings

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from likelier.storage.studies import Head, StudyRows

type Report = tuple[int, int, float]  # number, step, value

STALL = 2.0  # seconds of waiting for the store that count as an outage


class Moment(NamedTuple):
    now: float
    recovered_at: float  # no lease could be renewed for a while before this


class Changes(NamedTuple):
    records: list[Record]
    reports: list[Report]


class Journal:
    """That of a study without a name."""

    def __init__(self, settings: Settings) -> None:
        self.replica = Replica(settings)
        self.follows_settings = True  # whether the replica has the settings that are stored now
        self.durable = False

    def read(self) -> Moment:
        """Bring the replica's records up to date."""
        return Moment(time.time(), 0.0)

    def write(self, decide: Callable[[Moment], Changes]) -> None:
        """Keep the changes that `decide` makes from an up-to-date replica, with no other write in between."""
        changes = decide(Moment(time.time(), 0.0))
        self.replica.take(changes.records)
        self.replica.take_reports(changes.reports)

    def read_reports(self) -> None:
        """Bring the replica's reports up to date. They are many, so they are fetched only when they are needed."""

    def take_stream(self) -> int:
        return 0


class StoredJournal(Journal):
    def __init__(self, rows: StudyRows) -> None:
        self.rows, self._store = rows, rows.store
        self._seen = self._reports_seen = 0
        self._outages = self._store.outages
        self._recovered_at = 0.0  # the end of the last outage that this process met
        self._pinned = False
        self._edition, stored = self._store.read(rows.settings)
        super().__init__(Settings(stored))
        self.durable = True

    def change_settings(self, given: dict[str, Any]) -> list[str]:
        """Store the `given` settings, and keep to them: this program's objective was written for its own space."""
        changes: dict[str, str] = {}

        def work(connection: Connection) -> None:
            self.rows.lock(connection)
            stored = Settings(self.rows.settings(connection)[1])
            changes.update(stored.changes(given))
            merged = Settings(stored.stored | {name: given[name] for name in changes})
            self.rows.put_settings(connection, merged.stored)

        if self.replica.settings.changes(given):
            self._store.write(work)
        self.read()
        self._pinned = True
        self.replica.use(Settings(self.replica.settings.stored | {"space": given["space"]}))
        return list(changes.values())

    def keep_to(self, settings: Settings) -> None:
        """Use these settings whatever is stored, now or later, as a server does for a program that began with them."""
        self._pinned, self.follows_settings = True, settings.stored == self.replica.settings.stored
        self.replica.use(settings)

    def read(self) -> Moment:
        def work(connection: Connection) -> Moment:
            head = self.rows.peek(connection)
            self._catch_up(connection, head, head.revision)
            return self._moment(head)

        return self._store.read(work)

    def write(self, decide: Callable[[Moment], Changes]) -> None:
        started = time.monotonic()

        def work(connection: Connection) -> tuple[int, Changes]:
            head = self.rows.lock(connection)
            moment = self._moment(head, stalled=time.monotonic() - started > STALL)
            if self._recovered_at > head.recovered_at:
                self.rows.note_recovery(connection, self._recovered_at)
            self._catch_up(connection, head, head.revision - 1)
            changes = decide(moment)
            self.rows.put_trials(connection, head.revision, [record.row() for record in changes.records])
            self.rows.put_reports(connection, head.revision, changes.reports)
            return head.revision, changes

        revision, changes = self._store.write(work)
        self.replica.take(changes.records)
        self._seen = revision

    def note_outage(self) -> None:
        """Give every lease its full time again, as when a server that was down comes back."""
        self._outages = -1

    def read_reports(self) -> None:
        found = self._store.read(lambda connection: self.rows.reports_since(connection, self._reports_seen))
        if found:
            self.replica.take_reports(report[1:] for report in found)
            self._reports_seen = found[-1][0]

    def take_stream(self) -> int:
        return self._store.write(self.rows.take_stream)

    def _moment(self, head: Head, stalled: bool = False) -> Moment:
        if stalled or self._outages != self._store.outages:
            self._outages, self._recovered_at = self._store.outages, head.now
        return Moment(head.now, max(self._recovered_at, head.recovered_at, head.started_at))

    def _catch_up(self, connection: Connection, head: Head, revision: int) -> None:
        if revision < self._seen:  # the database was restored from a backup
            self.replica.clear()
            self._seen = self._reports_seen = 0
        if head.edition != self._edition:
            edition, stored = self.rows.settings(connection)
            if not self._pinned:
                self.replica.use(Settings(stored))
            self.follows_settings = stored == self.replica.settings.stored
            self._edition = edition
        if revision != self._seen:
            self.replica.take([Record.from_row(*row) for row in self.rows.trials_since(connection, self._seen)])
            self._seen = revision
