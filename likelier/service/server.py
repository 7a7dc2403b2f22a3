"""Runs the service until it is stopped."""

import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from likelier.errors import InputError
from likelier.log import log
from likelier.service.access import TOKEN_VARIABLE, Access, is_loopback, token_from_environment
from likelier.service.app import create_app
from likelier.service.backend import Backend
from likelier.service.guard import SIGN_IN


def serve(location: object, host: str, port: int, other_names: Sequence[str] = ()) -> None:
    given = token_from_environment()
    token = given or secrets.token_urlsafe(32)
    access = Access(token, host, other_names if is_loopback(host) else [*other_names, *_own_names()])
    with listen(host, port) as listener:
        backend = Backend(location, access)
        app = create_app(backend)
        shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
        url = f"http://{shown}:{listener.getsockname()[1]}"
        lines = [f"Serving {backend.store.where} at {url}"]
        if given is None:
            # A browser never sends what follows the #, so no proxy can log it.
            lines += [f"Token: {token}", f"Dashboard: {url}{SIGN_IN}#{token}"]
            log.info("The token lasts until the server stops. For one that stays, set $%s.", TOKEN_VARIABLE)
        if not is_loopback(host):
            log.warning("Other machines can connect, and the token travels unencrypted. Put a TLS proxy in front.")
        print(*lines, sep="\n", flush=True)
        run(app, listener)


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host or "?", port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms between head and body
    return listener


def run(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        http="h11",  # unlike httptools, it limits the size of a request's head
        ws="none",
        access_log=False,  # an address may hold what somebody pasted into it
        log_level="warning",
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=10,
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _own_names() -> list[str]:
    return [name for name in (socket.gethostname(), socket.getfqdn()) if name.isascii()]
