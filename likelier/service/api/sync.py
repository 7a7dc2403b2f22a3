"""The calls of the Python client, which keeps a replica of a study.

Each says how far the replica has come, and its answer brings all that has changed since. Records travel whole and
exact, as the store holds them. The client has checked what it sends, and the library checks it again here.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field
from pydantic import SkipValidation as Checked
from sqlalchemy import Connection

from likelier.bo import keeper, results
from likelier.bo.record import Record
from likelier.bo.study import Study
from likelier.errors import InputError, NotFoundError
from likelier.service.answers import exact_answer
from likelier.service.api import shapes
from likelier.service.api.studies import STUDY, checked_request
from likelier.service.limits import MAX_KEY
from likelier.service.routing import JsonRoute, backend
from likelier.service.studies import Opened
from likelier.storage.studies import StudyRows, TrialRow

router = APIRouter(route_class=JsonRoute, responses=shapes.ERRORS, tags=["replicas"])

SYNC = STUDY + "/sync"

Count = Annotated[int, Field(ge=0, lt=2**62)]
Token = Annotated[str, Field(min_length=1, max_length=MAX_KEY)]


class Cursor(shapes.Body):
    created_at: float
    """Tells the study from a later one of the same name."""
    edition: Count
    revision: Count
    settings: dict[str, Any] | None = None
    """Those that the program began with and keeps to. Null follows the stored ones."""


class Open(shapes.Body):
    given: shapes.Given | None = None
    """Creates or resumes the study. Without it, the study must exist."""


class Head(shapes.Answer):
    created_at: float
    edition: int
    settings: shapes.Settings
    created: bool
    changes: list[str]


class Call(shapes.Body):
    cursor: Cursor


class Read(Call):
    reports_revision: Count | None = None


class Asking(Call):
    count: Checked[int] = 1
    lease: Checked[float | None] = None
    budget: Checked[int | None] = None
    holder: Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,32}(:[0-9]{1,9}:[0-9a-z]{1,32})?$")] | None = None
    token: Token | None = None


class Edit(shapes.Body):
    action: Literal["tell", "correct", "discard", "renew", "release", "report", "stop", "add"]
    number: Count | None
    attempt: Count | None
    arguments: dict[str, Any]


class Editing(Call):
    edits: list[Edit]


class Stopping(Call):
    number: Count
    attempt: Count | None


class Changes(shapes.Answer):
    """Unlike other answers, this may hold NaN and Infinity, written as Python's `json` writes them."""

    result: Any
    revision: int
    edition: int
    afresh: bool
    """The store has gone back to a backup, so the replica must start again."""
    settings: shapes.Settings | None
    trials: list[tuple[int, str, dict[str, Any], Any, dict[str, Any]]]
    """Number, state, params, value and details."""
    reports: list[tuple[int, int, int, float]]
    """Revision, number, step and value."""


@router.post(SYNC + "/ask", response_model=Changes)
async def sync_ask(request: Request, name: str, body: Asking) -> Response:
    """Ask for trials. The result is their records."""
    asked = checked_request(body.count, body.lease, body.budget, holder=body.holder, token=body.token)
    work = _syncing(body.cursor, lambda study: _rows(study._keeper.ask(asked)))
    return await backend(request).studies.promptly(name, work, body.cursor.settings, asked.count)


@router.post(SYNC + "/edit", response_model=Changes)
async def sync_edit(request: Request, name: str, body: Editing) -> Response:
    """Apply all of the edits or none. The result is each one's record."""

    def edit(study: Study) -> list[TrialRow]:
        return _rows(study._keeper.edit([_checked(study, each) for each in body.edits]))

    return await backend(request).studies.promptly(name, _syncing(body.cursor, edit), body.cursor.settings)


@router.post(SYNC + "/read", response_model=Changes)
def sync_read(request: Request, name: str, body: Read) -> Response:
    """Only what has changed: the reports too, if their revision is given."""
    work = _syncing(body.cursor, lambda study: None, body.reports_revision)
    return backend(request).studies.use_opened(name, work, body.cursor.settings)


@router.post(SYNC + "/should-stop", response_model=Changes)
def sync_should_stop(request: Request, name: str, body: Stopping) -> Response:
    """The result is whether the trial's reports make it not worth finishing."""
    work = _syncing(body.cursor, lambda study: study._keeper.should_stop(body.number, body.attempt))
    return backend(request).studies.use_opened(name, work, body.cursor.settings)


@router.post(SYNC + "/open", response_model=Head)
def sync_open(request: Request, name: str, body: Open) -> Response:
    """Begin a replica."""
    studies = backend(request).studies
    created, changes = (False, []) if body.given is None else studies.create(name, dict(body.given))
    rows = StudyRows.open(studies.store, name)
    created_at, (edition, settings) = studies.store.read(lambda db: (rows.created_at(db), rows.settings(db)))
    head = {"created_at": created_at, "edition": edition, "settings": settings}
    return exact_answer(head | {"created": created, "changes": changes})


@router.post(SYNC + "/delete", response_model=dict[str, Any])
def sync_delete(request: Request, name: str, body: Call) -> Response:
    """Delete the study if it is still there, and never a later one of the same name."""
    studies = backend(request).studies
    with suppress(NotFoundError):
        studies.use_opened(name, lambda opened: _same(opened, body.cursor).rows.delete())
        studies.forget(name)
    return exact_answer({})


def _syncing(
    cursor: Cursor, act: Callable[[Study], Any], reports_seen: int | None = None
) -> Callable[[Opened], Response]:
    def work(opened: Opened) -> Response:
        result = act(_same(opened, cursor).study)
        changes = opened.rows.store.read(lambda connection: _changes(connection, opened.rows, cursor, reports_seen))
        return exact_answer(changes | {"result": result})

    return work


def _same(opened: Opened, cursor: Cursor) -> Opened:
    if opened.created_at != cursor.created_at:
        raise NotFoundError(f"The study {opened.rows.name!r} has been deleted, and another has its name.")
    return opened


def _changes(connection: Connection, rows: StudyRows, cursor: Cursor, reports_seen: int | None) -> dict[str, Any]:
    head = rows.peek(connection)
    afresh = head.revision < cursor.revision
    edition, settings = cursor.edition, None
    if cursor.settings is None and head.edition != edition:
        edition, settings = rows.settings(connection)
    return {
        "revision": head.revision,
        "edition": edition,
        "afresh": afresh,
        "settings": settings,
        "trials": rows.trials_since(connection, 0 if afresh else cursor.revision),
        "reports": [] if reports_seen is None else rows.reports_since(connection, 0 if afresh else reports_seen),
    }


def _rows(records: list[Record]) -> list[TrialRow]:
    return [record.row() for record in records]


def _checked(study: Study, edit: Edit) -> keeper.Edit:
    told, action = edit.arguments, edit.action
    if action == "add":
        if not isinstance(token := told.get("token"), str) or not 0 < len(token) <= MAX_KEY:
            raise InputError(f"An addition needs a token of up to {MAX_KEY} characters.")
        return study._addition(told.get("params"), _result(study, told), token)

    arguments: dict[str, Any] = {}
    if action in ("tell", "correct"):
        arguments = _result(study, told)
        if action == "correct" and "params" in told:
            arguments["params"] = study.space.checked(told["params"], strict=False)
        if action == "tell" and not arguments.keys() & {"value", "reason"}:
            raise InputError("A result needs a value or, if it is a failure, a reason.")
    elif action == "discard" and told.get("reason") is not None:
        arguments["reason"] = results.checked_reason(told["reason"])
    elif action == "release":
        arguments["lost"] = bool(told.get("lost"))
    elif action == "report":
        step, value = results.whole(told.get("step"), "step", 0), results.number(told.get("value"), "value")
        arguments = {"step": step, "value": float(value)}
    return keeper.Edit(action, results.whole(edit.number, "A trial's number", 0), edit.attempt, arguments)


def _result(study: Study, told: dict[str, Any]) -> results.Result:
    if told.get("reason") is None:
        return results.checked_result(study._settings, *map(told.get, results.FIELDS))
    kept = results.checked_result(study._settings, notes=told.get("notes"), analysis=told.get("analysis"))
    return kept | {"reason": results.checked_reason(told["reason"])}
