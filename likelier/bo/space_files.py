"""Reads a space from a TOML, YAML or JSON file."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from likelier.bo.space import Space
from likelier.errors import InputError

MAX_BYTES = 2_000_000


def read_space(path: Path) -> Space:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _PARSERS:
        raise InputError(f"A space file's name ends in .toml, .yaml or .json, but this is {path.name!r}.")
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        return parse_space(content, kind)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None


def parse_space(content: bytes, kind: str) -> Space:
    if len(content) > MAX_BYTES:
        raise InputError(f"A space is at most {MAX_BYTES:,} bytes long.")
    try:
        parameters = _PARSERS[kind](content.decode("utf-8-sig"))
    except RecursionError:
        raise InputError("The space is nested too deeply.") from None
    except UnicodeDecodeError:
        raise InputError("The text is not UTF-8. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"This is not valid {kind.upper()}: {' '.join(str(error).split())[:400]}") from None
    return Space(parameters)


def _json(text: str) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for name, value in pairs:
            if name in table:
                raise ValueError(f"{name!r} is given twice.")
            table[name] = value
        return table

    return json.loads(text, object_pairs_hook=once_each)


def _yaml(text: str) -> Any:
    # YAML 1.2, where 1e-5 is a number, and `no` and `on` are text.
    from ruamel.yaml import YAML, YAMLError

    try:
        return _measured(YAML(typ="safe", pure=True).load(text))
    except (YAMLError, TypeError, KeyError, AssertionError, IndexError) as error:
        raise ValueError(error) from None


def _measured(document: Any) -> Any:
    """Aliases let a short file stand for a vast one."""
    waiting, size = [document], 0
    while waiting:
        if (size := size + 1) + len(waiting) > MAX_BYTES:
            raise ValueError("its aliases make it too large.")
        item = waiting.pop()
        waiting += item.values() if isinstance(item, dict) else item if isinstance(item, list) else ()
    return document


_PARSERS: dict[str, Callable[[str], Any]] = {"toml": tomllib.loads, "yaml": _yaml, "yml": _yaml, "json": _json}
