"""Today's tables. A change here needs a revision under `migrations/`, and a new VERSION.

Users' values are JSON in text columns, since neither database's own types give every value back exactly.
Times are seconds since 1970, by the database's clock.
"""

from typing import Any

from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, LargeBinary, MetaData, Table, Text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.expression import FunctionElement

from likelier.errors import InputError

VERSION = "0001"
MAX_NAME = 200

metadata = MetaData()

version = Table("likelier_version", MetaData(), Column("version_num", Text))  # Alembic's own

studies = Table(
    "likelier_studies",
    metadata,
    Column("id", Integer, primary_key=True),  # never used twice, though a name may be
    Column("name", Text, nullable=False, unique=True),
    Column("settings", Text, nullable=False),
    Column("edition", Integer, nullable=False),  # raised when the settings change
    Column("revision", BigInteger, nullable=False),  # raised by every write, and stamped on the rows that it wrote
    Column("streams", BigInteger, nullable=False),  # random streams handed out
    Column("created_at", Double, nullable=False),
    Column("recovered_at", Double, nullable=False),  # the end of the last outage: leases run from then at the earliest
    sqlite_autoincrement=True,
)

trials = Table(
    "likelier_trials",
    metadata,
    Column("study_id", ForeignKey(studies.c.id), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("state", Text, nullable=False),
    Column("params", Text, nullable=False),
    Column("value", Text, nullable=False),
    Column("details", Text, nullable=False),
    Index("likelier_trials_by_revision", "study_id", "revision"),
)

reports = Table(
    "likelier_reports",
    metadata,
    Column("study_id", ForeignKey(studies.c.id), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("step", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("value", Text, nullable=False),
    Index("likelier_reports_by_revision", "study_id", "revision"),
)

analyses = Table(
    "likelier_analyses",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("token", Text, nullable=False, unique=True),  # a save that is retried finds itself by this
    Column("kind", Text, nullable=False),
    Column("saved_at", Double, nullable=False),
    Column("document", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# Only the service uses these two. Neither holds a result: a finished job's is a saved analysis.
uploads = Table(
    "likelier_uploads",
    metadata,
    Column("id", Text, primary_key=True),
    Column("uploaded_at", Double, nullable=False),
    Column("document", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

jobs = Table(
    "likelier_jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),  # under which its analysis is saved
    Column("upload_id", Text, nullable=False),
    Column("settings", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("message", Text, nullable=False),  # what it is doing, or why it failed
    Column("version", Integer),  # of the analysis that it saved
    Column("created_at", Double, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("claim", Text),  # of the server that runs it
    Column("renewed_at", Double, nullable=False),
)


class Now(FunctionElement[float]):
    """The database's clock. Unlike PostgreSQL's now(), it moves on while a statement waits for a lock."""

    type = Double()
    inherit_cache = True


class Started(Now):
    """When the database server last started."""

    inherit_cache = True


@compiles(Now)
def _now(element: Now, compiler: Any, **_: Any) -> str:
    if compiler.dialect.name == "sqlite":
        return "0.0" if isinstance(element, Started) else "(julianday('now') - 2440587.5) * 86400.0"
    return f"date_part('epoch', {'pg_postmaster_start_time' if isinstance(element, Started) else 'clock_timestamp'}())"


def check_name(name: object, of: str) -> str:
    if not isinstance(name, str) or not name.strip(" .") or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"The name of {of} is one line of text, of up to {MAX_NAME} characters, not {name!r:.60}.")
    return name
