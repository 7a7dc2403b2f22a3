"""Puts the API and the dashboard together behind the guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from anyio import to_thread
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.utils import get_openapi
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from likelier import __version__
from likelier.errors import LikelierError
from likelier.service.api import analyses, studies, sync
from likelier.service.backend import Backend
from likelier.service.dashboard import analyses as analysis_pages
from likelier.service.dashboard import home, new_study, trials
from likelier.service.dashboard import studies as study_pages
from likelier.service.dashboard.rendering import STATIC, page
from likelier.service.guard import Guard
from likelier.service.problems import problem_of
from likelier.service.shortcut import Shortcut

THREADS = 256  # requests in progress; most are waiting for a study, and must not keep others from theirs

DESCRIPTION = """\
What to try next, and whether it worked. A name in a path is percent-encoded, and may then hold a slash.
Every call is safe to repeat; send an Idempotency-Key with those that take one."""


def create_app(backend: Backend) -> ASGIApp:
    @asynccontextmanager
    async def running(_: FastAPI) -> AsyncIterator[None]:
        to_thread.current_default_thread_limiter().total_tokens = THREADS
        backend.start()
        yield
        backend.stop()

    # FastAPI's own documentation pages load their scripts from the internet.
    app = FastAPI(lifespan=running, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.backend = backend
    for part in (studies, sync, analyses, home, new_study, study_pages, trials, analysis_pages):
        app.router.routes += part.router.routes
    app.mount("/static", StaticFiles(directory=STATIC))
    app.get("/healthz", tags=["server"], openapi_extra={"security": []})(health)
    for kind in (LikelierError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer_error)
    app.add_exception_handler(ClientDisconnect, lambda request, error: Response(status_code=400))
    app.openapi = lambda: _schema(app)  # type: ignore[method-assign]
    return Guard(Shortcut(app, [studies.ask, studies.tell, sync.sync_ask, sync.sync_edit]), backend.access)


async def health() -> dict[str, str]:
    """Whether the server is up. It needs no token, and says nothing of the store."""
    return {"status": "ok"}


async def _answer_error(request: Request, error: Exception) -> Response:
    problem = problem_of(error)
    if "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/"):
        return page("problem", problem.status, problem=problem)
    return problem.as_json()


def _schema(app: FastAPI) -> dict[str, Any]:
    if app.openapi_schema is None:
        schema = get_openapi(title="Likelier", version=__version__, description=DESCRIPTION, routes=app.routes)
        for operation in (each for methods in schema["paths"].values() for each in methods.values()):
            operation["operationId"] = operation["summary"].lower().replace(" ", "_")
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        app.openapi_schema = schema | {"security": [{"token": []}]}
    return app.openapi_schema
