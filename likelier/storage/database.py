"""What differs between the kinds of database, and which one a location names."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from sqlalchemy import Connection, Engine, make_url
from sqlalchemy.exc import ArgumentError

from likelier.errors import InputError


class Database(Protocol):
    """Its connections are in autocommit mode, so a read is one statement and a write says `begin` itself."""

    engine: Engine
    where: str  # for messages: it holds no password
    begin: str  # opens a transaction that writes
    begin_snapshot: str  # opens one that reads from a single moment

    def exists(self) -> bool:
        """False only if connecting would create it."""

    def using(self, *, write: bool) -> AbstractContextManager[object]:
        """Held around each use of a connection."""

    def adopt(self, connection: Connection) -> None:
        """Make the lasting settings, once the database is known to be ours to write."""

    def lock_all(self, connection: Connection) -> None:
        """Inside a write, shut out every other that takes this lock, before any table need exist."""

    def will_pass(self, error: Exception) -> bool:
        """Whether trying again later may succeed."""

    def explain(self, error: Exception) -> str: ...

    def close(self) -> None: ...


def database_at(location: str) -> Database:
    if ":/" in location[2:] or location.startswith(("host=", "dbname=", "user=", "password=")):
        try:
            url = make_url(location)
        except ArgumentError, ValueError:
            # The text is not repeated, since it may hold a password.
            raise InputError("Cannot read the store's URL. Write it like postgresql://user@host:5432/name.") from None
        if url.get_backend_name() in ("postgresql", "postgres"):
            from likelier.storage.postgres import Postgres

            return Postgres(url)
        if url.get_backend_name() in ("http", "https"):
            raise InputError("This needs the database itself, and not a server's address. Run it where the store is.")
        if url.get_backend_name() != "sqlite":
            raise InputError(f"A store is a SQLite file or a PostgreSQL database, not {url.get_backend_name()}.")
        location = url.database or ":memory:"
    if location == ":memory:":
        raise InputError("A store is a file. For a study that lives in memory, leave out its name and store.")

    from likelier.storage.sqlite import SQLite

    return SQLite(Path(location).expanduser().resolve())
