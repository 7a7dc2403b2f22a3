"""What the routes share: names in paths, JSON bodies, and the way to the running service."""

import json
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute
from starlette.convertors import Convertor, register_url_convertor

from likelier.errors import InputError
from likelier.service.limits import MAX_KEY, MAX_NESTING

if TYPE_CHECKING:
    from likelier.service.backend import Backend

# Describes the header that `idempotency_key` reads.
KEYED = {
    "parameters": [
        {
            "name": "Idempotency-Key",
            "in": "header",
            "schema": {"type": "string", "maxLength": MAX_KEY},
            "description": "Any text that is new for each request. A repeat with the same key acts only once.",
        }
    ]
}


class _Text(Convertor[str]):
    """`{name:text}` is any text, percent-encoded. The guard leaves paths encoded so that it can hold a slash."""

    regex = "[^/]+"

    def convert(self, value: str) -> str:
        return unquote(value)

    def to_string(self, value: str) -> str:
        return quote(value, safe="")


register_url_convertor("text", _Text())


def backend(request: Request) -> Backend:
    return request.app.state.backend


def idempotency_key(request: Request, action: str) -> str | None:
    if len(key := request.headers.get("idempotency-key", "")) > MAX_KEY:
        raise InputError(f"An Idempotency-Key has at most {MAX_KEY} characters.")
    return f"{action} {key}" if key else None


class JsonRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        too_deep = HTTPException(422, f"The body is nested more than {MAX_NESTING} deep.")
        try:
            level = [document := json.loads(body)]
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            raise HTTPException(400, f"The body is not JSON: {error}.") from None
        if body.count(b"[") + body.count(b"{") > MAX_NESTING:
            for _ in range(MAX_NESTING):
                nested = (each.values() if type(each) is dict else each for each in level if type(each) in (dict, list))
                level = [child for children in nested for child in children if type(child) in (dict, list)]
            if level:
                raise too_deep
        return document


class JsonRoute(APIRoute):
    """Reads the body as JSON whatever its Content-Type, which `curl -d` gets wrong. No form can send the token."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            request.scope["headers"] = [(b"content-type", b"application/json"), *request.scope["headers"]]
            return await handle(JsonRequest(request.scope, request.receive))

        return handle_as_json
