"""Checks what users tell a study, and turns it into plain JSON."""

import json
import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, SupportsFloat

from likelier.bo.parameters import plain
from likelier.bo.settings import Settings
from likelier.errors import InputError, LikelierError
from likelier.estimate import Estimate

type Result = dict[str, Any]  # some of FIELDS; or, for a failure, `reason` in place of the numbers

FIELDS = ("value", "stderr", "constraints", "notes", "analysis")
MAX_CONSTRAINTS = 100
MAX_NOTES = 1_000_000  # characters of JSON
MAX_NESTING = 50
MAX_REASON = 20_000


def checked_result(
    settings: Settings,
    value: object = None,
    stderr: object = None,
    constraints: object = None,
    notes: object = None,
    analysis: object = None,
) -> Result:
    """The fields that were given. A value or a constraint that is not finite makes it a failure."""
    result: Result = {}
    measured: list[float] = []
    if value is not None:
        values = _by_objective(settings, value, "value")
        if stderr is None and any(isinstance(each, Estimate) for each in values):
            sds = [each.sd if isinstance(each, Estimate) else 0.0 for each in values]
            stderr = _shaped(settings, sds)
        measured = [number(each.value if isinstance(each, Estimate) else each, "value") for each in values]
        result["value"] = _shaped(settings, measured)
    if constraints is not None:
        result["constraints"] = _constraints(constraints)
    if not all(map(math.isfinite, measured + result.get("constraints", []))):
        result = {"reason": " and ".join(f"{name} was {told}" for name, told in result.items())}
    elif stderr is not None:
        errors = [number(each, "stderr") for each in _by_objective(settings, stderr, "stderr", missing=0.0)]
        if not all(0 <= each < math.inf for each in errors):
            raise InputError(f"stderr must be finite and not below zero, but is {stderr!r:.60}.")
        result["stderr"] = _shaped(settings, errors)
    if notes is not None:
        result["notes"] = checked_notes(notes)
    if analysis is not None:
        if not isinstance(analysis, str):
            raise InputError(f"analysis is the name under which one was saved, not {analysis!r:.60}.")
        result["analysis"] = analysis
    return result


def number(value: Any, name: str) -> float:
    if type(value) is float:
        return value
    value = plain(value)
    if isinstance(value, SupportsFloat) and not isinstance(value, bool) and not getattr(value, "shape", ()):
        try:
            # An integer that a float cannot hold stays as it is.
            return value if isinstance(value, int) and float(value) != value else float(value)
        except OverflowError, TypeError, ValueError:
            pass
    raise InputError(f"{name} must be a number, not {value!r:.60}.")


def whole(value: Any, name: str, least: int, most: int = 2**62) -> int:
    if type(value) is not int:
        value = plain(value)
    if not isinstance(value, int | Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        upper = f"to {most:,}" if most < 2**62 else "up"
        raise InputError(f"{name} is a whole number from {least} {upper}, not {value!r:.60}.")
    return int(value)


def seconds(value: Any, name: str) -> float:
    if not 0 < (checked := number(value, name)) < math.inf:
        raise InputError(f"{name} is a number of seconds above zero, not {value!r}.")
    return float(checked)


def checked_reason(reason: object) -> str:
    foreign = isinstance(reason, BaseException) and not isinstance(reason, LikelierError)
    text = f"{type(reason).__name__}: {reason}" if foreign else str(reason)
    return text if len(text) <= MAX_REASON else f"{text[: MAX_REASON // 2]} … {text[-MAX_REASON // 2 :]}"


def _by_objective(settings: Settings, told: object, name: str, missing: float | None = None) -> list[Any]:
    if not settings.named or (len(settings.objectives) == 1 and not isinstance(told, Mapping)):
        return [told]
    if not isinstance(told, Mapping) or told.keys() - settings.objectives:
        raise InputError(f"{name} is a dict with the objectives {settings.objectives} as keys, not {told!r:.80}.")
    values = [told.get(objective, missing) for objective in settings.objectives]
    for objective, each in zip(settings.objectives, values, strict=True):
        if each is None:
            raise InputError(f"{name} has nothing for the objective {objective!r}.")
    return values


def _shaped(settings: Settings, numbers: list[float]) -> float | dict[str, float]:
    return dict(zip(settings.objectives, numbers, strict=True)) if settings.named else numbers[0]


def _constraints(constraints: object) -> list[float]:
    if isinstance(constraints, str | bytes | Mapping) or not isinstance(plain_list := _listed(constraints), Iterable):
        raise InputError(f"constraints is a list of numbers, feasible when all are ≤ 0, not {constraints!r:.60}.")
    checked = [number(each, "A constraint") for each in plain_list]
    if len(checked) > MAX_CONSTRAINTS:
        raise InputError(f"A trial has at most {MAX_CONSTRAINTS} constraints, not {len(checked):,}.")
    return checked


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def checked_notes(notes: object) -> Any:
    def convert(value: object) -> Any:
        if not hasattr(value, "tolist"):
            raise TypeError(f"they hold a {type(value).__name__}")
        return _listed(value)

    try:
        text = json.dumps(notes, default=convert)
        copy = json.loads(text)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"notes must be JSON (text, numbers, lists and dicts), but {error}.") from None
    level = [copy]
    for _ in range(MAX_NESTING + 1):
        nested = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        level = [child for children in nested for child in children]
    if level or len(text) > MAX_NOTES:
        raise InputError(f"notes hold at most {MAX_NOTES:,} characters of JSON, nested at most {MAX_NESTING} deep.")
    return copy
