"""Stands before every route: checks the host, the origin, the token and the size, and marks every answer as inert."""

from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import cookie_parser
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from likelier.service import limits
from likelier.service.access import Access, cookie_name
from likelier.service.problems import refusal

SIGN_IN = "/sign-in"
READS = ("GET", "HEAD")

# Charts are inline SVG with inline styles. No script runs but the dashboard's own file.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"
)
_JSON = (b"content-type", b"application/json")
_MARKS = [(b"x-content-type-options", b"nosniff")]
_PAGE_MARKS = [*_MARKS, (b"content-security-policy", _POLICY.encode()), (b"referrer-policy", b"same-origin")]
_NOT_KEPT = (b"cache-control", b"no-store")
_KEPT = (b"cache-control", b"public, max-age=31536000, immutable")  # a static file's address holds its digest


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # Routes match the path as it was sent, so that a name may hold a slash. They decode each name themselves.
        scope["path"] = path = scope["raw_path"].decode("latin-1")
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        limit, received = _size_limit(path), 0

        async def measured() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise HTTPException(413, _too_large(limit))
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                own, kept = list(message.get("headers", ())), path.startswith("/static/") and message["status"] < 400
                marks = _MARKS if _JSON in own else _PAGE_MARKS
                message["headers"] = [*own, *marks, _KEPT if kept else _NOT_KEPT]
            await send(message)

        answer = self._stranger(scope, headers)
        if answer is None and int(headers.get("content-length", 0)) > limit:
            answer = refusal(413, _too_large(limit))
        return await (answer or self.app)(scope, measured, marked)

    def _stranger(self, scope: Scope, headers: dict[str, str]) -> Response | None:
        """The answer for a request that may not pass."""
        path, host, origin = scope["path"], headers.get("host", ""), headers.get("origin")
        if not self.access.answers_to(host):
            return refusal(400, f"This server does not answer to the name {host!r:.100}. Start it with --allow-host.")
        if origin is not None and origin.lower() not in (f"http://{host.lower()}", f"https://{host.lower()}"):
            return refusal(403, "This server takes no requests from the pages of another site.")

        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.access.is_token(token):
            return None
        if path in ("/healthz", SIGN_IN) or path.startswith("/static/"):
            return None
        if not path.startswith("/api/"):
            if self.access.is_session(cookie_parser(headers.get("cookie", "")).get(cookie_name(host), "")):
                from_our_page = origin is not None or scope["method"] in READS
                return None if from_our_page else refusal(403, "A form must be sent with an Origin header.")
            if "text/html" in headers.get("accept", ""):
                back = f"?next={quote(path, safe='')}" if scope["method"] in READS and path != "/" else ""
                return RedirectResponse(SIGN_IN + back, 303)
        wanted = {"WWW-Authenticate": "Bearer"}
        return refusal(401, "Send the server's token in the header `Authorization: Bearer TOKEN`.", wanted)


def _size_limit(path: str) -> int:
    if path == SIGN_IN:
        return limits.MAX_SIGN_IN
    return limits.MAX_UPLOAD if path in ("/api/series", "/series") else limits.MAX_BODY


def _too_large(limit: int) -> str:
    return f"The request is larger than the limit of {limit / 1e6:g} MB."
