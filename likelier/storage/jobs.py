"""The service's uploaded series, and its queue of analyses to run on them.

A server holds a job by a claim that it renews. One that is not renewed is taken up by any server on the store.
"""

import json
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from likelier.errors import LikelierError, NotFoundError
from likelier.storage.schema import Now, check_name, jobs, uploads
from likelier.storage.store import Store

LEASE = 8.0  # seconds
MAX_ATTEMPTS = 4  # a job that keeps losing its server may be what kills it
KEPT_UPLOADS = 50  # the latest, beside those that a job still needs
KEPT_JOBS = 500  # that have ended

PENDING = ("queued", "running")


class QueueFull(LikelierError):
    """Too many jobs are waiting."""


class Job(NamedTuple):
    id: str
    kind: str
    name: str
    upload_id: str
    settings: dict[str, Any]
    state: str  # queued, running, done, failed or cancelled
    progress: float  # from 0 to 1
    message: str
    version: int | None
    created_at: float


_pending = jobs.c.state.in_(PENDING)


def save_upload(store: Store, upload_id: str, document: dict[str, Any], data: bytes) -> None:
    def work(connection: Connection) -> None:
        connection.execute(delete(uploads).where(uploads.c.id == upload_id))
        row = {"id": upload_id, "document": json.dumps(document), "data": data}
        connection.execute(insert(uploads).values(uploaded_at=Now(), **row))
        latest = select(uploads.c.id).order_by(uploads.c.uploaded_at.desc()).limit(KEPT_UPLOADS)
        needed = select(jobs.c.upload_id).where(_pending)
        connection.execute(delete(uploads).where(uploads.c.id.not_in(latest), uploads.c.id.not_in(needed)))

    store.write_alone(work)


def upload_document(store: Store, upload_id: str) -> dict[str, Any]:
    return json.loads(store.read(lambda connection: _uploaded(connection, upload_id, "document")))


def upload_data(store: Store, upload_id: str) -> bytes:
    return store.read(lambda connection: _uploaded(connection, upload_id, "data"))


def _uploaded(connection: Connection, upload_id: str, column: str) -> Any:
    query = select(uploads.c[column]).where(uploads.c.id == upload_id)
    if not upload_id.isalnum() or (found := connection.scalar(query)) is None:
        raise NotFoundError(f"There is no series {upload_id!r:.80}. The last {KEPT_UPLOADS} are kept: upload it again.")
    return found


def submit(
    store: Store, job_id: str, kind: str, name: str, upload_id: str, settings: dict[str, Any], most_pending: int
) -> Job:
    """Queue a job, unless one has this id already."""
    row = {"id": job_id, "kind": kind, "name": check_name(name, "an analysis"), "upload_id": upload_id}
    fresh = {"state": "queued", "progress": 0.0, "message": "Waiting for its turn", "attempt": 0, "renewed_at": 0.0}

    def work(connection: Connection) -> Job:
        if not _jobs(connection, jobs.c.id == job_id):
            _uploaded(connection, upload_id, "id")
            if connection.execute(select(func.count()).where(_pending)).scalar_one() >= most_pending:
                raise QueueFull(f"{most_pending} jobs are waiting, which is the limit. Try again when one has ended.")
            connection.execute(insert(jobs).values(settings=json.dumps(settings), created_at=Now(), **row, **fresh))
            latest = select(jobs.c.id).order_by(jobs.c.created_at.desc()).limit(KEPT_JOBS)
            connection.execute(delete(jobs).where(~_pending, jobs.c.id.not_in(latest)))
        return _job(connection, job_id)

    return store.write_alone(work)


def claim(store: Store, claim: str) -> Job | None:
    """Take the oldest job that waits, or whose server is gone. `claim` is new for each call."""
    due = _pending & ((jobs.c.renewed_at < Now() - LEASE) | (jobs.c.claim == claim))

    def work(connection: Connection) -> Job | None:
        lost = {"state": "failed", "message": f"Its server was lost {MAX_ATTEMPTS} times while it ran."}
        connection.execute(update(jobs).where(due, jobs.c.attempt >= MAX_ATTEMPTS, jobs.c.claim != claim).values(lost))
        if not (found := _jobs(connection, due)):
            return None
        held = {"state": "running", "claim": claim, "attempt": jobs.c.attempt + 1, "renewed_at": Now()}
        connection.execute(update(jobs).where(jobs.c.id == found[0].id).values(message="Starting", progress=0, **held))
        return _job(connection, found[0].id)

    return store.write_alone(work) if store.read(lambda connection: _jobs(connection, due)) else None


def advance(store: Store, claim: str, **changes: Any) -> bool:
    """Renew a claim, and change its job. False means that it was cancelled, or that another server has it."""
    changed = (
        update(jobs).where(jobs.c.claim == claim, jobs.c.state == "running").values({"renewed_at": Now()} | changes)
    )
    return store.write(lambda connection: connection.execute(changed).rowcount > 0)


def release(store: Store, claim: str) -> None:
    """Put a job back in the queue, with no mark against it."""
    waiting = {"state": "queued", "progress": 0.0, "message": "Waiting for the server to come back"}
    advance(store, claim, attempt=jobs.c.attempt - 1, renewed_at=0.0, **waiting)


def cancel(store: Store, job_id: str) -> Job:
    """A job that has ended stays as it is."""

    def work(connection: Connection) -> Job:
        this = jobs.c.id == _job(connection, job_id).id
        connection.execute(update(jobs).where(this, _pending).values(state="cancelled", message="Cancelled"))
        return _job(connection, job_id)

    return store.write_alone(work)


def load_job(store: Store, job_id: str) -> Job:
    return store.read(lambda connection: _job(connection, job_id))


def list_jobs(store: Store) -> list[Job]:
    """Oldest first."""
    return store.read(_jobs)


def _job(connection: Connection, job_id: str) -> Job:
    if not job_id.isalnum() or not (found := _jobs(connection, jobs.c.id == job_id)):
        raise NotFoundError(f"There is no job {job_id!r:.80}.")
    return found[0]


def _jobs(connection: Connection, *conditions: ColumnElement[bool]) -> list[Job]:
    query = select(*(jobs.c[field] for field in Job._fields)).where(*conditions).order_by(jobs.c.created_at, jobs.c.id)
    return [Job(*row)._replace(settings=json.loads(row.settings)) for row in connection.execute(query)]
