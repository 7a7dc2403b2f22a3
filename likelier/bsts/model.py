"""A structural model: its components, the family of its noise and its scale."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, asdict, dataclass
from typing import TYPE_CHECKING, Any, get_args

from likelier.bsts.components import Component, Seasonal
from likelier.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

    from likelier.bsts.fit import Fit

FAMILIES = {
    "gaussian": "Gaussian noise",
    "student": "heavy-tailed (Student t) noise",
    "poisson": "Poisson counts",
    "negative_binomial": "negative binomial counts",
    "binomial": "binomial counts",
}
COUNT_FAMILIES = ("poisson", "negative_binomial", "binomial")
SCALES = ("auto", "linear", "log")
_SPELLINGS = {"normal": "gaussian", "t": "student", "student_t": "student", "negbin": "negative_binomial"}
_KINDS = {kind.__name__: kind for kind in get_args(Component)}


@dataclass(frozen=True)
class Model:
    """What is assumed of a series. Whatever is left open is chosen from the rows that the model learns from.

    That is `components=None`, `family="auto"` and `scale="auto"`; the default model leaves all three open.
    `exposure` names the column that a count is out of.
    """

    components: Sequence[Component] | None = None
    _: KW_ONLY
    family: str = "gaussian"
    scale: str = "auto"
    exposure: Hashable | None = None

    def __post_init__(self) -> None:
        family = str(self.family).lower().replace("-", "_").replace(" ", "_")
        object.__setattr__(self, "family", _SPELLINGS.get(family, family))
        if self.family not in (*FAMILIES, "auto"):
            raise InputError(f"There is no family {self.family!r}. {suggest(self.family, FAMILIES)}")
        if self.scale not in SCALES:
            raise InputError(f"There is no scale {self.scale!r}. {suggest(self.scale, SCALES)}")
        if self.counts and self.scale == "linear":
            raise InputError(f"The family {self.family!r} has its own link, so it cannot take scale='linear'.")
        if self.family == "binomial" and self.exposure is None:
            raise InputError("The family 'binomial' needs exposure=, the column that holds the number of tries.")
        if self.exposure is not None and not self.counts:
            raise InputError(f"exposure is for counts: set family to one of {', '.join(map(repr, COUNT_FAMILIES))}.")
        if self.components is not None:
            object.__setattr__(self, "components", _checked(self.components))

    @property
    def counts(self) -> bool:
        return self.family in COUNT_FAMILIES

    def all[Kind](self, kind: type[Kind]) -> list[Kind]:
        return [each for each in self.components or () if isinstance(each, kind)]

    def one[Kind](self, kind: type[Kind]) -> Kind | None:
        return next(iter(self.all(kind)), None)

    def fit(
        self,
        data: pd.DataFrame,
        response: Hashable | list[Hashable],
        *,
        controls: Sequence[Hashable] | None = None,
        fit_end: object = None,
        level: float = 0.95,
        draws: int = 1000,
        chains: int = 4,
        seed: int = 0,
    ) -> Fit:
        """Learn `response` up to `fit_end`, by default its last known value. Later rows supply the controls."""
        from likelier.bsts.fit import Sampling, fit_model

        return fit_model(self, data, response, controls, fit_end, Sampling(level, draws, chains, seed))

    def to_dict(self) -> dict[str, Any]:
        """As JSON, for `from_dict`."""
        described = [{"type": type(each).__name__, **asdict(each)} for each in self.components or ()]
        parts = None if self.components is None else described
        return {"components": parts, "family": self.family, "scale": self.scale, "exposure": self.exposure}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Model:
        parts = stored["components"] and [
            _KINDS[part["type"]](**{name: value for name, value in part.items() if name != "type"})
            for part in stored["components"]
        ]
        return cls(parts, family=stored["family"], scale=stored["scale"], exposure=stored["exposure"])


def _checked(components: object) -> tuple[Component, ...]:
    parts = tuple(components) if isinstance(components, list | tuple) else (components,)
    seen = set()
    for part in parts:
        if not isinstance(part, Component):
            raise InputError(f"{part!r} is not a component. Pass a list such as [Level(), Seasonal(7), Regression()].")
        key = f"Seasonal({part.period:g})" if isinstance(part, Seasonal) else type(part).__name__
        if key in seen:
            raise InputError(f"The model has {key} twice. Keep one.")
        seen.add(key)
    return parts


DEFAULT = Model(family="auto")
