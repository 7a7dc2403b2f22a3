"""The parts that a model adds up. They only describe; `design` turns them into arrays."""

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real

from likelier.errors import InputError

MAX_ORDER = 24
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_DAY_RULE = re.compile(
    rf"easter([+-]\d\d?)?|(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01]|({'|'.join(WEEKDAYS)})-([1-5]|last)(\+\d\d?)?)"
)


def check_count(name: str, value: object, least: int, most: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


@dataclass(frozen=True)
class Level:
    """A level that wanders as a random walk."""

    def __str__(self) -> str:
        return "a wandering level"


@dataclass(frozen=True)
class Trend:
    """A wandering level with a slope: a steady rate, plus a departure from it that fades by `damping` a period.

    With `damping=0` there is only the steady rate.
    """

    damping: float = 0.9

    def __post_init__(self) -> None:
        if not _within(self.damping, 0, 0.999):
            raise InputError(f"A Trend's damping must be from 0 to 0.999, not {self.damping!r}.")

    def __str__(self) -> str:
        return "a wandering level with " + ("a damped trend" if self.damping else "a steady drift")


@dataclass(frozen=True)
class Seasonal:
    """A pattern that repeats every `period` rows, which need not be whole: a sum of `harmonics` waves."""

    period: float
    _: KW_ONLY
    harmonics: int | None = None
    drift: bool = False

    def __post_init__(self) -> None:
        if not _within(self.period, 2, 1e9):
            raise InputError(f"A season's period must be a number of rows, at least 2, not {self.period!r}.")
        if self.harmonics is not None:
            check_count(f"harmonics, for a period of {self.period:g},", self.harmonics, 1, int(self.period // 2))

    @property
    def waves(self) -> int:
        """Short seasons can take any shape; long ones are smooth."""
        return self.harmonics or (int(self.period // 2) if self.period < 54 else 12)

    def __str__(self) -> str:
        return f"a {'drifting' if self.drift else 'fixed'} season of {self.period:.5g} periods"


@dataclass(frozen=True)
class AutoRegressive:
    """Departures that linger and then fade: a stationary autoregression.

    `least` is the lowest correlation between neighbours. Near zero, the data cannot tell these departures from noise.
    """

    order: int = 1
    _: KW_ONLY
    least: float = -1.0

    def __post_init__(self) -> None:
        check_count("An autoregression's order", self.order, 1, MAX_ORDER)
        if not _within(self.least, -1, 0.95):
            raise InputError(f"An autoregression's least correlation must be from -1 to 0.95, not {self.least!r}.")

    def __str__(self) -> str:
        return f"lingering departures (AR({self.order}))"


@dataclass(frozen=True)
class Holidays:
    """An effect for each public holiday of a country ("US", "DE"), and for `before` and `after` days round it.

    `days` adds days of one's own, as rules: "12-24", "05-Mon-last", "11-Thu-4+1" or "easter-2".
    """

    country: str | None = None
    _: KW_ONLY
    subdivision: str | None = None
    days: Sequence[str] = ()
    before: int = 0
    after: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "days", (self.days,) if isinstance(self.days, str) else tuple(self.days))
        if not (isinstance(self.country, str) and self.country) and (self.country or not self.days):
            raise InputError("Holidays needs a country's code, such as 'US', or days of its own.")
        for rule in self.days:
            if not _DAY_RULE.fullmatch(str(rule)):
                raise InputError(f"{rule!r} is not a rule for a day, such as '12-24', '05-Mon-last' or 'easter-2'.")
        check_count("The days before a holiday", self.before, 0, 14)
        check_count("The days after a holiday", self.after, 0, 14)

    def __str__(self) -> str:
        place = f"{self.country} ({self.subdivision})" if self.subdivision else self.country
        kinds = [
            self.country and f"the public holidays of {place}",
            self.days and f"yearly special days ({', '.join(self.days)})",
        ]
        return " and ".join(str(kind) for kind in kinds if kind)


@dataclass(frozen=True, kw_only=True)
class Regression:
    """The controls, each of which may be in or out (spike and slab).

    `inclusion` is the prior probability that a control is in: one number, or a dict by control. Left out, the share
    is learnt. `forced` controls are always in; `True` forces all. With `drift` the coefficients wander as random
    walks, and every control is in.
    """

    inclusion: float | Mapping[Hashable, float] | None = None
    forced: Sequence[Hashable] | bool = ()
    drift: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.forced, bool):
            object.__setattr__(self, "forced", (self.forced,) if isinstance(self.forced, str) else tuple(self.forced))
        chances = self.inclusion.values() if isinstance(self.inclusion, Mapping) else [self.inclusion]
        if self.inclusion is not None and not all(_within(chance, 0, 1) for chance in chances):
            raise InputError(f"A prior inclusion probability must be from 0 to 1, not {self.inclusion!r}.")

    def __str__(self) -> str:
        return "a regression on the controls" + (" with drifting coefficients" if self.drift else "")


@dataclass(frozen=True)
class Volatility:
    """The shocks and the noise to come have a size that is uncertain, and leans to that of the latest errors."""

    def __str__(self) -> str:
        return "changing volatility"


Component = Level | Trend | Seasonal | AutoRegressive | Holidays | Regression | Volatility
