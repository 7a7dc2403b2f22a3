"""Which store the user means."""

import os

from likelier.errors import InputError

DEFAULT = "likelier.db"


def locate(location: object) -> str:
    """The one given, else $LIKELIER_STORE, else ./likelier.db."""
    if location is None:
        return os.environ.get("LIKELIER_STORE") or DEFAULT
    if hasattr(location, "render_as_string"):
        return str(location.render_as_string(hide_password=False))
    if not isinstance(location, str | os.PathLike) or not str(location).strip() or "\0" in str(location):
        raise InputError(f"store is a path or a URL, not {type(location).__name__ if location else repr(location)}.")
    return os.fspath(location)


def server_url(location: object) -> str | None:
    """The address, if the store is a Likelier server and not a database."""
    named = locate(location) if location is None else location
    return named if isinstance(named, str) and named.lower().startswith(("http://", "https://")) else None
