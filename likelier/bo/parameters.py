"""The kinds of parameter, and their form in JSON.

A space does its arithmetic on *positions*: a number is its own position, and a choice's is its index.
"""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import KW_ONLY, MISSING, dataclass, fields
from decimal import Decimal
from functools import cached_property
from numbers import Integral, Real
from typing import Any, ClassVar, TypeGuard

from likelier.errors import InputError, suggest

Scalar = str | int | float | bool | None
type Params = dict[str, Any]

MAX_CHOICES = 10_000
MAX_BOUND = 1e300


def is_number(value: object) -> TypeGuard[float]:
    return type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))


def plain(value: Any) -> Any:
    """A NumPy or PyTorch scalar as Python's own; anything else as it is."""
    return value.item() if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1 else value


def _identity(value: object) -> tuple[bool, object]:
    # Python holds that True == 1, but they are different choices.
    return isinstance(value, bool), value


@dataclass(frozen=True)
class _Range:
    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None
    when: Mapping[str, Any] | None = None

    _number: ClassVar[type]

    def __post_init__(self) -> None:
        for name in ("low", "high") if self.step is None else ("low", "high", "step"):
            value = plain(getattr(self, name))
            if not is_number(value) or not abs(value) <= MAX_BOUND:
                raise InputError(f"{name} must be a finite number, not {value!r:.60}.")
            if self._number is int and value != int(value):
                raise InputError(f"{name} of an Int must be a whole number, not {value!r}. Use Float for fractions.")
            object.__setattr__(self, name, self._number(value))
        if not isinstance(self.log, bool):
            raise InputError(f"log must be true or false, not {self.log!r:.60}.")
        if self.low > self.high:
            raise InputError(f"The bounds are reversed: low ({self.low}) is above high ({self.high}). Swap them.")
        if self.log and self.low <= 0:
            raise InputError(f"A log scale needs low above zero, not {self.low}. Raise low, or leave out log.")
        if self.step is not None and not self.step > (self.high - self.low) * 1e-100:
            raise InputError(f"step must be above zero and not vanishingly small, but is {self.step}.")

    @cached_property
    def levels(self) -> int:
        """How many values there are, or 0 for a continuum."""
        if self.step is None:
            return int(self.low == self.high)
        return int((Decimal(repr(self.high)) - Decimal(repr(self.low))) / Decimal(repr(self.step))) + 1

    def value_at(self, position: float) -> Any:
        if self.step is None:
            return float(min(max(position, self.low), self.high))
        # Whole division keeps an integer exact where a float could not hold it.
        index = min(max(int((2 * (position - self.low) + self.step) // (2 * self.step)), 0), self.levels - 1)
        if self._number is int:
            return self.low + index * self.step
        # In decimal, so that three steps of 0.1 are 0.3.
        return float(Decimal(repr(self.low)) + index * Decimal(repr(self.step)))

    def position_of(self, value: object) -> float:
        return float(value) if is_number(value) and abs(value) <= MAX_BOUND else math.nan

    def __contains__(self, value: object) -> bool:
        if not is_number(value) or not self.low <= value <= self.high:
            return False
        return self.step is None or abs(self.value_at(value) - value) <= 1e-9 * self.step


@dataclass(frozen=True)
class Float(_Range):
    """A real number from `low` to `high`, both included. With `step`, only `low + k * step`."""

    _number = float


@dataclass(frozen=True)
class Int(_Range):
    """A whole number from `low` to `high`, both included."""

    _: KW_ONLY
    step: int = 1

    _number = int

    def __post_init__(self) -> None:
        if self.step is None:
            object.__setattr__(self, "step", 1)
        super().__post_init__()


@dataclass(frozen=True)
class Choice:
    """One of `values`, which are JSON scalars. If all are numbers, they are modelled as ordered."""

    values: Iterable[Scalar]
    _: KW_ONLY
    when: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.values, str | bytes | Mapping | Set) or not isinstance(self.values, Iterable):
            raise InputError(f"Choice takes a list of values, not {self.values!r:.60}.")
        values = tuple(value for _, value in zip(range(MAX_CHOICES + 1), map(plain, self.values), strict=False))
        if not 0 < len(values) <= MAX_CHOICES:
            raise InputError(f"Choice takes from 1 to {MAX_CHOICES:,} values.")
        seen = set()
        for value in values:
            finite = isinstance(value, float) and math.isfinite(value)
            if not (finite or value is None or isinstance(value, str | Integral)):
                raise InputError(
                    f"A choice is text, a finite number, a boolean or None, not {value!r:.60}. "
                    "Give other objects a name each, and look them up in the objective."
                )
            if _identity(value) in seen:
                raise InputError(f"Choice lists {value!r} twice.")
            seen.add(_identity(value))
        object.__setattr__(self, "values", values)

    @cached_property
    def ordered(self) -> bool:
        return all(map(is_number, self.values))

    @cached_property
    def options(self) -> list[Any]:
        """The values in order of position."""
        options: list[Any] = list(self.values)
        return sorted(options) if self.ordered else options

    @cached_property
    def levels(self) -> int:
        return len(self.options)

    @cached_property
    def _positions(self) -> dict[tuple[bool, object], float]:
        return {_identity(value): float(index) for index, value in enumerate(self.options)}

    def value_at(self, position: float) -> Any:
        return self.options[int(position)]

    def position_of(self, value: object) -> float:
        return self._positions.get(_identity(value), math.nan) if isinstance(value, Scalar) else math.nan

    def __contains__(self, value: object) -> bool:
        return not math.isnan(self.position_of(value))


Parameter = Float | Int | Choice

_KINDS: dict[str, type[Parameter]] = {"float": Float, "int": Int, "choice": Choice}


def conditions(parameter: Parameter) -> dict[str, list[Any]]:
    """`when`, with every parent's accepted values as a list."""
    if not isinstance(parameter.when, Mapping | None):
        raise InputError(f'when is a dict such as {{"solver": "sgd"}}, not {parameter.when!r:.60}.')
    return {
        parent: [plain(value) for value in (wanted if isinstance(wanted, list | tuple | range) else [wanted])]
        for parent, wanted in (parameter.when or {}).items()
    }


def to_json(parameter: Parameter) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": type(parameter).__name__.lower()}
    if isinstance(parameter, Choice):
        entry["values"] = list(parameter.values)
    else:
        entry |= {"low": parameter.low, "high": parameter.high}
        if parameter.log:
            entry["log"] = True
        if parameter.step != type(parameter).step:
            entry["step"] = parameter.step
    if parameter.when:
        entry["when"] = conditions(parameter)
    return entry


def from_json(entry: object) -> Parameter:
    if not isinstance(entry, Mapping) or not isinstance(entry.get("type"), str) or entry["type"] not in _KINDS:
        raise InputError(
            f'A parameter is a Float, an Int or a Choice, or a table whose "type" is "float", "int" or "choice", '
            f"not {entry!r:.80}."
        )
    kind = _KINDS[entry["type"]]
    arguments = {key: value for key, value in entry.items() if key != "type"}
    known = {field.name: field for field in fields(kind)}
    for key in arguments.keys() - known.keys():
        raise InputError(f"A {entry['type']} has no setting {key!r}. {suggest(key, known)}")
    for key, field in known.items():
        if field.default is MISSING and key not in arguments:
            raise InputError(f"A {entry['type']} needs {key!r}.")
    return kind(**arguments)
