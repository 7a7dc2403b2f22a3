"""Saved analyses. Saving under a name again adds a version, and the earlier ones stay."""

import json
import secrets
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, insert, select

from likelier.errors import NotFoundError, suggest
from likelier.storage.schema import Now, analyses, check_name
from likelier.storage.store import Store


class Saved(NamedTuple):
    name: str
    version: int  # from 1
    kind: str
    saved_at: float
    document: dict[str, Any]
    data: bytes


class Listed(NamedTuple):
    name: str
    version: int  # the latest
    kind: str
    saved_at: float


def save_analysis(store: Store, name: str, kind: str, document: dict[str, Any], data: bytes, token: str = "") -> int:
    """Returns the new version. A second save with the same `token` returns the first one's."""
    check_name(name, "an analysis")
    row = {"name": name, "kind": kind, "document": json.dumps(document), "data": data}
    token = token or secrets.token_hex(16)

    def work(connection: Connection) -> int:
        if done := connection.scalar(select(analyses.c.version).where(analyses.c.token == token)):
            return int(done)
        version = 1 + (connection.scalar(select(func.max(analyses.c.version)).where(analyses.c.name == name)) or 0)
        connection.execute(insert(analyses).values(version=version, token=token, saved_at=Now(), **row))
        return version

    return store.write_alone(work)


def latest_version(store: Store, name: str) -> int:
    check_name(name, "an analysis")
    latest = {each.name: each.version for each in list_analyses(store)}
    if name not in latest:
        raise NotFoundError(f"There is no analysis {name!r} in {store.where}. {suggest(name, latest)}")
    return latest[name]


def load_analysis(store: Store, name: str, version: int | None = None) -> Saved:
    latest = latest_version(store, name)
    if version is not None and version not in range(1, latest + 1):
        raise NotFoundError(f"The analysis {name!r} has versions 1 to {latest}, and no version {version!r}.")
    query = select(analyses).where(analyses.c.name == name, analyses.c.version == int(version or latest))
    row = store.read(lambda connection: connection.execute(query).one())
    return Saved(row.name, row.version, row.kind, row.saved_at, json.loads(row.document), row.data)


def list_analyses(store: Store) -> list[Listed]:
    query = select(*(analyses.c[field] for field in Listed._fields)).order_by(analyses.c.name, analyses.c.version)
    rows = store.read(lambda connection: connection.execute(query).all()) if store.exists() else []
    return list({row.name: Listed(*row) for row in rows}.values())
