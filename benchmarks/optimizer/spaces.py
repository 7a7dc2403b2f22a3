"""Spaces in the form of a space file, which is plain data and so can be translated for any optimizer."""

from collections.abc import Callable
from typing import Any

Space = dict[str, dict[str, Any]]
Objective = Callable[[dict[str, Any]], float]


def real(low: float, high: float, log: bool = False) -> dict[str, Any]:
    return {"type": "float", "low": float(low), "high": float(high), "log": log}


def integer(low: int, high: int, log: bool = False) -> dict[str, Any]:
    return {"type": "int", "low": low, "high": high, "log": log}


def choice(*values: str) -> dict[str, Any]:
    return {"type": "choice", "values": list(values)}
