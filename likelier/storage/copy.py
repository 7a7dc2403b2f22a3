"""Copies studies and analyses from one store to another, row for row, while they may be in use."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, insert, select, true

from likelier.errors import ConflictError, InputError, NotFoundError
from likelier.storage.schema import analyses, reports, studies, trials
from likelier.storage.store import Store
from likelier.storage.studies import StudyRows

type Row = dict[str, Any]


class _Study(NamedTuple):
    head: Row
    children: dict[Table, list[Row]]


def copy_store(source: Store, target: Store, names: Sequence[str] = ()) -> tuple[list[str], list[str]]:
    """Copy the named studies with the analyses that measured them, or else everything. Returns both lists of names.

    The copy shows the source at one moment, is made whole or not at all, and overwrites nothing.
    """
    if not source.exists():
        raise NotFoundError(f"There is no store at {source.where}.")
    if source.where == target.where:
        raise InputError(f"The source and the target are the same store, {source.where}.")
    chosen = [StudyRows.open(source, name).id for name in names]

    def read(connection: Connection) -> tuple[list[_Study], list[Row]]:
        found = []
        for head in _rows(connection, studies, studies.c.id.in_(chosen) if names else true()):
            study_id = head.pop("id")
            children = {table: _rows(connection, table, table.c.study_id == study_id) for table in (trials, reports)}
            found.append(_Study(head, children))
        linked = {json.loads(row["details"]).get("analysis") for study in found for row in study.children[trials]}
        return found, _rows(connection, analyses, analyses.c.name.in_(linked - {None}) if names else true())

    found, saved = source.read(read, snapshot=True)

    def is_new(connection: Connection, table: Table, row: Row, key: list[str], mark: list[str]) -> bool:
        """False if the very same is there already, as it is when a commit is retried."""
        same_key = [table.c[column] == row[column] for column in key]
        there = connection.execute(select(*(table.c[column] for column in mark)).where(*same_key)).first()
        if there is not None and list(there) != [row[column] for column in mark]:
            raise ConflictError(
                f"{target.where} already has {'a study' if table is studies else 'an analysis'} {row['name']!r} that "
                "differs. Nothing was copied. Copy to a new store, or delete it there first."
            )
        return there is None

    def write(connection: Connection) -> None:
        for head, children in found:
            if is_new(connection, studies, head, ["name"], ["created_at", "revision"]):
                copied = connection.scalar(insert(studies).values(head).returning(studies.c.id))
                for table, rows in children.items():
                    if rows:
                        connection.execute(insert(table), [{**row, "study_id": copied} for row in rows])
        for row in saved:
            if is_new(connection, analyses, row, ["name", "version"], ["token"]):
                connection.execute(insert(analyses), row)

    target.write_alone(write)
    return [study.head["name"] for study in found], list(dict.fromkeys(row["name"] for row in saved))


def _rows(connection: Connection, table: Table, condition: ColumnElement[bool]) -> list[Row]:
    found = connection.execute(select(table).where(condition).order_by(*table.primary_key))
    return [dict(row) for row in found.mappings()]
