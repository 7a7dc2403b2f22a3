"""From an uploaded file to a queued job, for the API and the dashboard alike."""

import json
import secrets
from hashlib import sha256
from typing import Any

from likelier.service import series_tasks
from likelier.service.backend import Backend
from likelier.service.limits import MAX_WAITING_JOBS
from likelier.storage import jobs


def upload(backend: Backend, content: bytes, title: str, options: dict[str, Any]) -> dict[str, Any]:
    """Read a file and keep its series. The same file, read the same way, gets the same id."""
    digest = sha256(json.dumps([title, options], sort_keys=True).encode())
    digest.update(content)
    document, data = backend.drawer.run(series_tasks.read_upload, content, options)
    document |= {"id": digest.hexdigest()[:24], "title": title}
    jobs.save_upload(backend.store, document["id"], document, data)
    return document


def submit(
    backend: Backend, kind: str, name: str, upload_id: str, settings: dict[str, Any], key: str | None
) -> jobs.Job:
    job = jobs.submit(backend.store, job_id(key), kind, name, upload_id, settings, MAX_WAITING_JOBS)
    backend.jobs.wake()
    return job


def job_id(key: str | None) -> str:
    return sha256((key or secrets.token_hex(16)).encode(errors="replace")).hexdigest()[:24]
