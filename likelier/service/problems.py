"""Errors as HTTP tells them: a fitting status, and JSON with the library's message."""

from collections.abc import Mapping
from typing import NamedTuple

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from likelier.errors import ConflictError, InputError, LikelierError, NotFoundError, SpaceExhausted, StoreError
from likelier.service.answers import json_answer
from likelier.storage.jobs import QueueFull

_STATUSES = {
    NotFoundError: 404,
    ConflictError: 409,
    SpaceExhausted: 409,
    InputError: 422,
    QueueFull: 429,
    StoreError: 503,
    LikelierError: 409,
}
_NAMES = {401: "AccessError", 403: "AccessError", 404: "NotFoundError", 500: "ServerError"}


class Problem(NamedTuple):
    status: int
    error: str
    detail: str
    headers: Mapping[str, str] | None = None

    def as_json(self) -> Response:
        return json_answer({"error": self.error, "detail": self.detail}, self.status, self.headers)


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return problem_of(HTTPException(status, detail, headers)).as_json()


def problem_of(error: Exception) -> Problem:
    if isinstance(error, HTTPException):
        return Problem(error.status_code, _NAMES.get(error.status_code, "InputError"), error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        faults = (
            f"{'.'.join(map(str, each['loc'][1:] or each['loc'])):.100}: {each['msg']}" for each in error.errors()
        )
        return Problem(422, "InputError", "; ".join(fault for _, fault in zip(range(5), faults, strict=False)) + ".")
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return Problem(status, kind.__name__, str(error), {"Retry-After": "1"} if status in (429, 503) else None)
    return Problem(500, _NAMES[500], "The server met a fault of its own. Its log has the details.")
