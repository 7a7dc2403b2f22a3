"""A store in PostgreSQL, through psycopg 3."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, func, select

from likelier.errors import InputError, needs_extra

SCHEMA_LOCK = int.from_bytes(b"likelier")

# A frozen worker loses its transaction before those who wait for it give up.
SESSION = """
SET idle_in_transaction_session_timeout = '10s';
SET lock_timeout = '15s';
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""

# Without these, a server that vanishes from the network is waited for during two hours.
CONNECTION = {
    "connect_timeout": "10",
    "keepalives_idle": "20",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "40000",
    "client_encoding": "utf8",
    "application_name": "likelier",
}

# Lost connections, deadlocks, shutdowns, too many connections, our own timeouts, and a standby during a failover.
PASSING_STATES = ("08", "40", "57P", "53300", "55P03", "25P03", "25006")
PASSING_REFUSALS = ("database system is", "too many", "connection slots", "terminating connection")


class Postgres:
    begin = "BEGIN ISOLATION LEVEL READ COMMITTED"
    begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"

    def __init__(self, url: URL) -> None:
        # With a bare @ in the password, part of it is read as the host or the database, which messages show.
        if "@" in f"{url.host}{url.database}":
            raise InputError("The store's URL has more than one @. In a password, write @ as %40.")
        self.where = URL.create("postgresql", url.username, None, url.host, url.port, url.database).render_as_string()
        self._process = os.getpid()
        with needs_extra("postgres"):
            self.engine = create_engine(
                url.set(drivername="postgresql+psycopg", query={**CONNECTION, **url.query}),
                isolation_level="AUTOCOMMIT",
                use_native_hstore=False,
                max_overflow=15,
                pool_timeout=None,
            )
        event.listen(self.engine, "connect", _start_session)

    def exists(self) -> bool:
        return True

    def using(self, *, write: bool) -> AbstractContextManager[object]:
        if self._process != os.getpid():
            self.close()
            self._process = os.getpid()
        return nullcontext()

    def adopt(self, connection: Connection) -> None:
        """Nothing of the database is ours to set."""

    def lock_all(self, connection: Connection) -> None:
        connection.execute(select(func.pg_advisory_xact_lock(SCHEMA_LOCK)))

    def will_pass(self, error: Exception) -> bool:
        import psycopg

        if state := getattr(error, "sqlstate", None):
            return bool(state.startswith(PASSING_STATES))
        # A failure to connect has no SQLSTATE. A FATAL one is the server's own refusal, such as of a wrong password.
        refused = "FATAL" in str(error) and not any(reason in str(error) for reason in PASSING_REFUSALS)
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError) and not refused

    def explain(self, error: Exception) -> str:
        return " ".join(str(error).partition("\n")[0].split()).rstrip(".")

    def close(self) -> None:
        self.engine.dispose(close=self._process == os.getpid())  # a child leaves its parent's connections open


def _start_session(connection: Any, _: object) -> None:
    connection.execute(SESSION)
    connection.commit()
