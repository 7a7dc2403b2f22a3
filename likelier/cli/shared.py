"""Options and output that several commands share."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from likelier.errors import InputError

StoreOption = Annotated[
    str | None,
    typer.Option("--store", metavar="STORE", help="A path or a URL. Default: $LIKELIER_STORE, else ./likelier.db."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(value: Any) -> None:
    print(json.dumps(value))


def say(message: str) -> None:
    """A message, which is no part of the result."""
    print(message, file=sys.stderr)


def write_file(path: Path, content: bytes) -> None:
    try:
        path.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
