"""Takes asks and tells straight to their routes, past FastAPI's layers, which cost a third of such a request.

The routes are ordinary ones: FastAPI describes them, and serves them too whenever a path is at all unusual.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, get_type_hints
from urllib.parse import unquote

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from likelier.service.problems import problem_of
from likelier.service.routing import JsonRequest


class Shortcut:
    def __init__(self, app: FastAPI, endpoints: Iterable[Callable[..., Any]]) -> None:
        """Each endpoint is async, and takes only `request`, `name`, `body` and perhaps `number`."""
        paths = {route.endpoint: route.path for route in app.routes if isinstance(route, APIRoute)}
        self._app = app
        self._routes = [
            (_pattern(paths[endpoint]), endpoint, TypeAdapter(get_type_hints(endpoint)["body"]))
            for endpoint in endpoints
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        for pattern, endpoint, shape in self._routes if scope.get("method") == "POST" else ():
            if found := pattern.fullmatch(scope["path"]):
                request = JsonRequest({**scope, "app": self._app}, receive)
                try:
                    answer = await _call(endpoint, shape, request, found.groupdict())
                except ClientDisconnect:
                    return None
                except Exception as error:
                    await (problem := problem_of(error)).as_json()(scope, receive, send)
                    if problem.status == 500:
                        raise
                    return None
                return await answer(scope, receive, send)
        return await self._app(scope, receive, send)


def _pattern(path: str) -> re.Pattern[str]:
    return re.compile(path.replace("{name:text}", "(?P<name>[^/]+)").replace("{number}", "(?P<number>[0-9]{1,18})"))


async def _call(endpoint: Any, shape: TypeAdapter[Any], request: JsonRequest, parts: dict[str, str]) -> Response:
    try:
        body = shape.validate_python(await request.json() if await request.body() else None)
    except ValidationError as error:
        raise RequestValidationError([each | {"loc": ("body", *each["loc"])} for each in error.errors()]) from None
    numbered = {"number": int(parts["number"])} if "number" in parts else {}
    return await endpoint(request, unquote(parts["name"]), body=body, **numbered)
