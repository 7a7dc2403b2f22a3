"""The keeper of a `Study` whose store is a server. The server samples and applies the rules; this holds a replica."""

import json
import os
import secrets
import threading
import weakref
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx

from likelier.bo.keeper import Edit, Request
from likelier.bo.ledger import log_opening
from likelier.bo.record import Record
from likelier.bo.replica import Replica
from likelier.bo.sampler import Sampler
from likelier.bo.settings import Settings
from likelier.errors import ConflictError, InputError, NotFoundError, SpaceExhausted, StoreError
from likelier.service.access import TOKEN_VARIABLE, is_loopback, token_from_environment
from likelier.service.limits import MAX_BATCH, MAX_PAGE
from likelier.storage.outage import FIRST_PATIENCE, Outage
from likelier.storage.schema import check_name

if TYPE_CHECKING:
    from likelier.storage import analyses, studies

AWAY = (502, 503, 504)  # from a proxy without its server, or a server without its database

_ERRORS = {kind.__name__: kind for kind in (InputError, NotFoundError, ConflictError, SpaceExhausted)}
_parsed = lru_cache(httpx.URL)  # parsing an address takes as long as sending to it


class Server:
    """Calls that outlast an outage. Each is sent again until it is answered, so each must be safe to repeat."""

    def __init__(self, address: str) -> None:
        try:
            url = httpx.URL(address)
        except httpx.InvalidURL:
            url = httpx.URL()
        # The address is not repeated, since it may hold a secret.
        if not url.host or url.userinfo or url.query or url.fragment:
            raise InputError(
                f"A server's address is like http://127.0.0.1:8750, and its token goes in ${TOKEN_VARIABLE}."
            )
        self.where = str(url).rstrip("/")
        if (token := token_from_environment()) is None:
            raise StoreError(f"The server {self.where} needs its token. Put it in ${TOKEN_VARIABLE}.")
        self._url, self._reached = url, False
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self.connect()

    def connect(self) -> None:
        self._http = httpx.Client(
            timeout=httpx.Timeout(300, connect=FIRST_PATIENCE),
            trust_env=not is_loopback(self._url.host),  # a proxy would be shown the token, and cannot reach us
        )
        weakref.finalize(self, self._http.close)

    def call(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        content = None if body is None else json.dumps(body, separators=(",", ":"))
        request = httpx.Request(method, _parsed(f"{self.where}/api{path}"), headers=self._headers, content=content)
        outage = Outage("server", self.where)
        while True:
            try:
                response = self._http.send(request)
            except httpx.TransportError as error:
                reason = str(error) or type(error).__name__
            else:
                if response.status_code not in AWAY:
                    self._reached = True
                    return self._read(response)
                reason = _problem(response).get("detail", f"status {response.status_code}")
            reason = reason.rstrip(".")
            if not self._reached and outage.seconds() > FIRST_PATIENCE:
                raise StoreError(f"Cannot use the server {self.where}: {reason}. Is `likelier serve` running there?")
            outage.pause(reason)

    def _read(self, response: httpx.Response) -> Any:
        if response.is_success and response.headers.get("Content-Type") == "application/json":
            return json.loads(response.content)
        if response.status_code == 401:
            raise StoreError(f"The server {self.where} refused the token in ${TOKEN_VARIABLE}.")
        if not (problem := _problem(response)):
            raise StoreError(f"{self.where} answered with status {response.status_code}, and not as Likelier does.")
        raise _ERRORS.get(problem["error"], StoreError)(problem["detail"])


def _problem(response: httpx.Response) -> dict[str, str]:
    try:
        body = response.json()
        return {"error": body["error"], "detail": body["detail"]}
    except ValueError, KeyError, TypeError:
        return {}


class Client:
    def __init__(self, url: str, name: str, given: dict[str, Any] | None, sampler: Sampler | None) -> None:
        if sampler is not None:
            raise InputError("The server does the sampling, and takes no sampler object. Name one: sampler='tpe'.")
        self._server, self._path = Server(url), f"/studies/{quote(check_name(name, 'a study'), safe='')}/sync"
        self.lock = threading.RLock()
        _clients.add(self)

        opened = self._server.call("POST", f"{self._path}/open", {"given": given})
        # A program's objective was written for its own space, so it keeps to that, whatever others store later.
        own = None if given is None else opened["settings"] | {"space": given["space"]}
        self.replica = Replica(Settings(own or opened["settings"]))
        self._cursor = {
            "created_at": opened["created_at"],
            "edition": opened["edition"],
            "revision": 0,
            "settings": own,
        }
        self._reports_seen = 0
        if given is not None:
            self.read()
            log_opening(name, self._server.where, opened["created"], len(self.replica.records), opened["changes"])

    def read(self, *, reports: bool = False) -> None:
        with self.lock:
            self._sync("read", reports_revision=self._reports_seen if reports else None)

    def ask(self, request: Request) -> list[Record]:
        token = request.token or secrets.token_urlsafe(9)
        given: list[Record] = []
        while (count := min(request.count - len(given), MAX_BATCH)) > 0:
            part = request._replace(count=count, token=f"{token}+{len(given)}" if given else token)
            try:
                rows = self._sync("ask", **part._asdict())
            except SpaceExhausted:
                self.read()  # the caller may look whether a running trial can yet come back
                if given:
                    break
                raise
            given += [Record.from_row(*row) for row in rows]
            if len(rows) < count:
                break
        return given

    def edit(self, edits: Sequence[Edit]) -> list[Record]:
        return [Record.from_row(*row) for row in self._sync("edit", edits=[edit._asdict() for edit in edits])]

    def should_stop(self, number: int, attempt: int | None) -> bool:
        return bool(self._sync("should-stop", number=number, attempt=attempt))

    def delete(self) -> None:
        self._server.call("POST", f"{self._path}/delete", {"cursor": self._cursor})

    def _sync(self, action: str, **arguments: Any) -> Any:
        """Make a call, and take in all that has changed since the last."""
        with self.lock:
            answer = self._server.call("POST", f"{self._path}/{action}", {"cursor": self._cursor, **arguments})
            if answer["afresh"]:
                self.replica.clear()
                self._reports_seen = 0
            if answer["settings"] is not None:
                self.replica.use(Settings(answer["settings"]))
            self.replica.take([Record.from_row(*row) for row in answer["trials"]])
            if answer["reports"]:
                self.replica.take_reports(report[1:] for report in answer["reports"])
                self._reports_seen = answer["reports"][-1][0]
            self._cursor |= {"revision": answer["revision"], "edition": answer["edition"]}
            return answer["result"]


def listing(url: str) -> tuple[list[studies.Listed], list[analyses.Listed]]:
    """What a server holds, as a store lists it."""
    from likelier.storage import analyses, studies

    server = Server(url)

    def every(kind: str, moment: str) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        while page := server.call("GET", f"/{kind}?offset={len(found)}&limit={MAX_PAGE}")[kind]:
            found += [each | {moment: datetime.fromisoformat(each[moment]).timestamp()} for each in page]
        return found

    return (
        [studies.Listed(**each) for each in every("studies", "created_at")],
        [analyses.Listed(**each) for each in every("analyses", "saved_at")],
    )


_clients: weakref.WeakSet[Client] = weakref.WeakSet()


def _after_fork() -> None:
    # The child must not read answers from its parent's connection, or wait on a lock that the parent held.
    for client in _clients:
        client.lock = threading.RLock()
        client._server.connect()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
