"""Core statements that are compiled once and then run on the driver's own cursor.

Asks and tells use these: SQLAlchemy's work for each execution takes longer than SQLite's. Every column that they touch
is text or a plain number, which needs no conversion.
"""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

from sqlalchemy import ClauseElement, Connection, Table
from sqlalchemy.dialects import registry


class Statement:
    def __init__(self, build: ClauseElement | Callable[[str], ClauseElement]) -> None:
        """`build` is a statement, or makes one from the dialect's name."""
        self._build = build
        self._compiled: dict[str, tuple[str, dict[str, Any]]] = {}

    def rows(self, connection: Connection, **values: Any) -> list[tuple[Any, ...]]:
        sql, constants = self._for(connection)
        return _driver(connection).execute(sql, constants | values).fetchall()

    def run(self, connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
        sql, _ = self._for(connection)
        if len(rows) == 1:  # psycopg's executemany costs a round trip more
            _driver(connection).execute(sql, rows[0])
        elif rows:
            _driver(connection).cursor().executemany(sql, rows)

    def _for(self, connection: Connection) -> tuple[str, dict[str, Any]]:
        name = connection.dialect.name
        if name not in self._compiled:
            statement = self._build if isinstance(self._build, ClauseElement) else self._build(name)
            dialect = registry.load(name)(paramstyle="named") if name == "sqlite" else connection.dialect
            compiled = statement.compile(dialect=dialect)
            self._compiled[name] = str(compiled), dict(compiled.params or {})
        return self._compiled[name]


def upsert(table: Table) -> Statement:
    """Insert whole rows, or replace those that have the same key."""

    def build(dialect: str) -> ClauseElement:
        insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
        rest = {column.name: insert.excluded[column.name] for column in table.c if not column.primary_key}
        return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=rest)

    return Statement(build)


def _driver(connection: Connection) -> Any:
    return connection.connection.driver_connection
