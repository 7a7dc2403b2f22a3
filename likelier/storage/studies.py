"""The rows of studies, their trials and their reports.

Every write to a study starts with `lock`, which raises its revision, and stamps that revision on the rows it writes.
Revisions therefore commit in order, and a reader is up to date once it has the rows above the last that it saw.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from likelier.errors import NotFoundError, suggest
from likelier.storage.schema import Now, Started, check_name, reports, studies, trials, version
from likelier.storage.statement import Statement, upsert
from likelier.storage.store import Store


class Head(NamedTuple):
    """A study's row at one moment."""

    revision: int
    edition: int
    recovered_at: float
    started_at: float
    now: float
    version: str


type TrialRow = tuple[int, str, dict[str, Any], Any, dict[str, Any]]  # number, state, params, value, details


class Listed(NamedTuple):
    name: str
    created_at: float
    settings: dict[str, Any]
    counts: dict[str, int]  # of trials, by state


_this = studies.c.id == bindparam("study")
_head = (
    studies.c.revision,
    studies.c.edition,
    studies.c.recovered_at,
    Started(),
    Now(),
    select(version.c.version_num).scalar_subquery(),
)
_peek = Statement(select(*_head).where(_this))
_lock = Statement(update(studies).where(_this).values(revision=studies.c.revision + 1).returning(*_head))
_trials_since = Statement(
    select(trials.c.number, trials.c.state, trials.c.params, trials.c.value, trials.c.details).where(
        trials.c.study_id == bindparam("study"), trials.c.revision > bindparam("seen")
    )
)
_reports_since = Statement(
    select(reports.c.revision, reports.c.number, reports.c.step, reports.c.value).where(
        reports.c.study_id == bindparam("study"), reports.c.revision > bindparam("seen")
    )
)
_put_trials, _put_reports = upsert(trials), upsert(reports)

_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class StudyRows:
    """One study's rows. Methods that take a connection run inside the caller's read or write."""

    def __init__(self, store: Store, name: str, study_id: int) -> None:
        self.store, self.name, self.id = store, name, study_id

    @classmethod
    def find(cls, store: Store, name: str) -> StudyRows | None:
        check_name(name, "a study")
        found = store.read(lambda connection: id_of(connection, name)) if store.exists() else None
        return None if found is None else cls(store, name, found)

    @classmethod
    def open(cls, store: Store, name: str) -> StudyRows:
        if (rows := cls.find(store, name)) is None:
            names = [study.name for study in list_studies(store)]
            raise NotFoundError(f"There is no study {name!r} in {store.where}. {suggest(name, names)}")
        return rows

    @classmethod
    def create(
        cls,
        store: Store,
        name: str,
        settings: dict[str, Any],
        trial_rows: Sequence[TrialRow] = (),
        report_rows: Sequence[tuple[int, int, float]] = (),
    ) -> StudyRows | None:
        """The new study, or None if the name is taken."""
        check_name(name, "a study")

        def work(connection: Connection) -> StudyRows | None:
            if id_of(connection, name) is not None:
                return None
            revision = 1 if trial_rows else 0
            counters = {"edition": 0, "revision": revision, "streams": 0, "recovered_at": 0.0}
            new = insert(studies).values(name=name, settings=_dumps(settings), created_at=Now(), **counters)
            created = cls(store, name, connection.execute(new.returning(studies.c.id)).scalar_one())
            created.put_trials(connection, revision, trial_rows)
            created.put_reports(connection, revision, report_rows)
            return created

        return store.write_alone(work)

    def peek(self, connection: Connection) -> Head:
        return self._checked(_peek.rows(connection, study=self.id))

    def lock(self, connection: Connection) -> Head:
        return self._checked(_lock.rows(connection, study=self.id))

    def _checked(self, found: list[tuple[Any, ...]]) -> Head:
        if not found:
            raise NotFoundError(f"The study {self.name!r} has been deleted from {self.store.where}.")
        head = Head(*found[0])
        self.store.check_version(head.version)
        return head

    def settings(self, connection: Connection) -> tuple[int, dict[str, Any]]:
        """The edition, and the settings of that edition."""
        self.peek(connection)
        row = connection.execute(select(studies.c.edition, studies.c.settings).where(_this), {"study": self.id}).one()
        return row.edition, json.loads(row.settings)

    def created_at(self, connection: Connection) -> float | None:
        """Tells this study from another of its name, in this store or in a copy. None once it is deleted."""
        return connection.scalar(select(studies.c.created_at).where(_this), {"study": self.id})

    def put_settings(self, connection: Connection, settings: dict[str, Any]) -> None:
        self._update(connection, settings=_dumps(settings), edition=studies.c.edition + 1)

    def take_stream(self, connection: Connection) -> int:
        """A number that no other opening of this study has had."""
        self.lock(connection)
        return int(self._update(connection, streams=studies.c.streams + 1).streams) - 1

    def note_recovery(self, connection: Connection, now: float) -> None:
        self._update(connection, recovered_at=now)

    def _update(self, connection: Connection, **values: Any) -> Any:
        changed = update(studies).where(studies.c.id == self.id).values(values)
        return connection.execute(changed.returning(studies.c.streams)).one()

    def trials_since(self, connection: Connection, revision: int) -> list[TrialRow]:
        found = sorted(_trials_since.rows(connection, study=self.id, seen=revision))
        # One call to the parser for all rows is twice as fast as three for each.
        parsed = json.loads(
            "[" + ",".join(f"[{params},{value},{details}]" for _, _, params, value, details in found) + "]"
        )
        return [(row[0], row[1], *rest) for row, rest in zip(found, parsed, strict=True)]

    def put_trials(self, connection: Connection, revision: int, rows: Iterable[TrialRow]) -> None:
        _put_trials.run(
            connection,
            [
                {
                    "study_id": self.id,
                    "number": number,
                    "revision": revision,
                    "state": state,
                    "params": _dumps(params),
                    "value": _dumps(value),
                    "details": _dumps(details),
                }
                for number, state, params, value, details in rows
            ],
        )

    def reports_since(self, connection: Connection, revision: int) -> list[tuple[int, int, int, float]]:
        """(revision, number, step, value), oldest first."""
        found = sorted(_reports_since.rows(connection, study=self.id, seen=revision))
        return [(stamp, number, step, float(value)) for stamp, number, step, value in found]

    def put_reports(self, connection: Connection, revision: int, rows: Iterable[tuple[int, int, float]]) -> None:
        stamp = {"study_id": self.id, "revision": revision}
        _put_reports.run(connection, [{**stamp, "number": n, "step": step, "value": repr(v)} for n, step, v in rows])

    def delete(self) -> None:
        def work(connection: Connection) -> None:
            _lock.rows(connection, study=self.id)
            for column in (reports.c.study_id, trials.c.study_id, studies.c.id):
                connection.execute(delete(column.table).where(column == self.id))

        self.store.write_alone(work)


def id_of(connection: Connection, name: str) -> int | None:
    return connection.scalar(select(studies.c.id).where(studies.c.name == name))


def list_studies(store: Store) -> list[Listed]:
    def work(connection: Connection) -> list[Listed]:
        listed = {
            row.id: Listed(row.name, row.created_at, json.loads(row.settings), {})
            for row in connection.execute(select(studies).order_by(studies.c.id))
        }
        groups = trials.c.study_id, trials.c.state
        for study_id, state, count in connection.execute(select(*groups, func.count()).group_by(*groups)):
            listed[study_id].counts[state] = count
        return list(listed.values())

    return store.read(work, snapshot=True) if store.exists() else []
