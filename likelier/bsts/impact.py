"""Did it work? What was observed, against what the model expected had nothing been done."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts import wording
from likelier.bsts.arrays import Flags, Matrix, Vector
from likelier.bsts.fit import Fit, Sampling
from likelier.bsts.intervals import band, estimate, records
from likelier.bsts.model import Model
from likelier.bsts.preparing import pick_columns
from likelier.bsts.series import Table, count, tidy
from likelier.bsts.timeline import show
from likelier.bsts.unfinished import last_period_is_unfinished
from likelier.errors import InputError
from likelier.estimate import Estimate

if TYPE_CHECKING:
    import altair as alt


@dataclass(eq=False, repr=False)
class Impact:
    """The effect of an intervention, summed over the affected periods. `causal_impact` makes it.

    `fit`, `series`, `inclusion` and `each` are made on first use, from `data` and `settings` if need be.
    """

    response: str  # as shown; several treated series are joined by " + "
    start: Any  # the labels of the first and last affected periods, and of the last one learnt from
    end: Any
    fit_end: Any
    periods: int  # affected periods with a known response, which every sum covers
    period: str  # "day", "week", ...
    level: float
    observed: float
    expected: Estimate
    effect: Estimate
    average_effect: Estimate
    relative_effect: Estimate | None
    significant: bool
    probability: float
    warnings: list[str]
    assumptions: list[str]
    data: pd.DataFrame  # the columns that were used, on regular periods
    settings: dict[str, Any] = field(default_factory=dict)  # causal_impact(data, **settings) gives this again

    @cached_property
    def fit(self) -> Fit:
        return causal_impact(self.data, **self.settings).fit

    @cached_property
    def inclusion(self) -> pd.Series:
        """The probability that each control is in the model."""
        return self.fit.inclusion

    @cached_property
    def each(self) -> dict[Hashable, Impact]:
        """The treated series one by one."""
        names = self.settings["response"]
        if not isinstance(names, list):
            return {names: self}
        return {name: causal_impact(self.data, **self.settings | {"response": name, "end": self.end}) for name in names}

    @cached_property
    def series(self) -> pd.DataFrame:
        """Each period up to `end`. Up to `fit_end`, `expected` is the prediction from one period before."""
        fit = self.fit
        first, last = (self.data.index.get_loc(label) for label in (self.start, self.end))
        observed = fit.observed[: last + 1]
        paths = fit.paths(last + 1 - fit.rows)
        expected, lower, upper = np.hstack([fit.one_step_band, band(paths, self.level)])
        running = np.zeros((3, last + 1))
        running[:, first:] = band(np.nancumsum(observed[first:] - paths[:, first - fit.rows :], axis=1), self.level)
        columns = {"observed": observed, "expected": expected, "lower": lower, "upper": upper}
        columns |= {"effect": observed - expected, "effect_lower": observed - upper, "effect_upper": observed - lower}
        columns |= dict(zip(("cumulative_effect", "cumulative_lower", "cumulative_upper"), running, strict=True))
        return pd.DataFrame(columns, self.data.index[: last + 1])

    @property
    def headline(self) -> str:
        """The answer, in two sentences."""
        return wording.impact_headline(self)

    def summary(self) -> str:
        """The answer, its figures, any warnings and what was assumed, in plain words."""
        return wording.impact_summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON."""
        estimates = {name: getattr(self, name) for name in ("expected", "effect", "average_effect", "relative_effect")}
        several = isinstance(self.settings["response"], list)
        return {
            "response": self.response,
            **{name: show(getattr(self, name)) for name in ("start", "end", "fit_end")},
            "periods": self.periods,
            "period": self.period,
            "level": self.level,
            "observed": self.observed,
            **{name: value and asdict(value) for name, value in estimates.items()},
            "significant": self.significant,
            "probability": self.probability,
            "headline": self.headline,
            "warnings": self.warnings,
            "assumptions": self.assumptions,
            "inclusion": {str(name): float(chance) for name, chance in self.inclusion.items()},
            **({"each": {str(name): one.to_dict() for name, one in self.each.items()}} if several else {}),
            "series": records(self.series),
        }

    def to_arviz(self) -> Any:
        """The draws for ArviZ, with the counterfactual under `predictions`."""
        from likelier.bsts.export import to_arviz

        return to_arviz(self.fit, self.data.index.get_loc(self.end) + 1 - self.fit.rows)

    def plot(self) -> alt.TopLevelMixin:
        """Three panels: observed against expected, the effect in each period, and its running sum."""
        from likelier.reports.series_charts import impact_chart

        return impact_chart(self)

    def report(self, path: str | Path) -> Path:
        """Write one HTML file that works offline."""
        from likelier.reports.pages import write_report

        return write_report(self, path)

    def placebos(self) -> Any:
        """The same analysis where nothing was done: at earlier dates, and on untreated series."""
        from likelier.bsts.placebos import placebos

        return placebos(self)

    def save(self, name: str, store: Any = None) -> Any:
        """Keep this analysis, with its data and settings, as the latest version under `name`."""
        from likelier.bsts.saving import save

        return save(self, name, store)

    @staticmethod
    def open(name: str, store: Any = None, version: int | None = None) -> Impact:
        """A saved analysis, by default its latest version."""
        from likelier.bsts.saving import load

        return load(name, store, version)

    def rerun(self, rows: pd.DataFrame) -> Impact:
        """The same analysis with new rows added."""
        from likelier.bsts.saving import rerun

        return rerun(self, rows)

    def __repr__(self) -> str:
        return " ".join([f"<Impact: {self.headline}", *(f"Warning: {each}" for each in self.warnings)]) + ">"

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from likelier.reports.pages import notebook_html

        return notebook_html(self)


def causal_impact(
    data: pd.DataFrame,
    response: Hashable | Sequence[Hashable],
    start: Any,
    *,
    end: Any = None,
    fit_end: Any = None,
    controls: Sequence[Hashable] | None = None,
    model: Model | None = None,
    level: float = 0.95,
    draws: int = 1000,
    chains: int = 4,
    seed: int = 0,
) -> Impact:
    """Measure what an intervention did to `response` from `start` to `end`, both included.

    The model learns the response up to `fit_end`, by default the period before `start`, and predicts the rest from
    the controls, which the intervention must not have touched. They default to every other column. With a list of
    responses the result is for their sum.
    """
    sampling = Sampling(level, draws, chains, seed)
    frame, columns = pick_columns(data, response, controls, model)
    table = tidy(frame, columns.all)
    observed = table.columns(columns.responses).sum(axis=1)
    rows, first, last, warnings = _spans(table, start, end, fit_end)
    period = table.timeline.name
    if end is None and last_period_is_unfinished(table, observed, table.columns(columns.controls), first):
        warnings.append(
            f"The last {period}, {show(table.index[last])}, looks unfinished and was left out. "
            "If it is complete, give it as the end."
        )
        last -= 1
    known = ~np.isnan(observed[first : last + 1])
    if not known.any():
        raise InputError(f"{columns.title!r} has no values from {show(table.index[first])} on, so nothing to compare.")
    if not known.all():
        warnings.append(
            f"{columns.title} is missing for {count(int((~known).sum()), period)} after the start. "
            "The observed and expected sums both leave them out."
        )

    fit = Fit(model, table, columns, rows, sampling, stop=last + 1)
    total = float(observed[first : last + 1][known].sum())
    totals = _sums(fit.paths(last + 1 - rows)[:, first - rows :], known)
    expected = estimate(totals, level)
    effect = Estimate(total - expected.value, total - expected.upper, total - expected.lower, expected.sd)
    relative = _relative(total, expected, totals)
    if relative is None:
        warnings.append(
            "There is no percentage: the expected total may be zero or below, so a ratio to it means nothing."
        )
    periods = int(known.sum())
    significant = effect.lower > 0 or effect.upper < 0
    impact = Impact(
        response=columns.title,
        start=table.index[first],
        end=table.index[last],
        fit_end=table.index[rows - 1],
        periods=periods,
        period=period,
        level=level,
        observed=total,
        expected=expected,
        effect=effect,
        average_effect=Estimate(
            effect.value / periods, effect.lower / periods, effect.upper / periods, effect.sd / periods
        ),
        relative_effect=relative,
        significant=significant,
        probability=_probability(total, totals, significant, level),
        warnings=warnings + fit.warnings,
        assumptions=fit.assumptions + wording.impact_assumptions(table, rows, first, bool(fit.controls)),
        data=table.frame,
        settings={"response": columns.response, "start": start, "end": end, "fit_end": fit_end}
        | {"controls": columns.controls, "model": model, **vars(sampling)},
    )
    impact.fit = fit
    return impact


def _spans(table: Table, start: Any, end: Any, fit_end: Any) -> tuple[int, int, int, list[str]]:
    """How many rows to learn from, the first and last affected rows, and any warning about them."""
    first, exact = table.locate(start, "start")
    last = len(table.index) - 1 if end is None else table.locate(end, "end", last=True)[0]
    rows = first if fit_end is None else table.locate(fit_end, "fit_end", last=True)[0] + 1
    if last < first:
        raise InputError(f"end={show(end)} is before start={show(start)}.")
    if rows > first:
        raise InputError(f"fit_end={show(fit_end)} must be in a period before start={show(start)}.")
    if exact:
        return rows, first, last, []
    inside = f"The start, {show(start)}, falls inside the {table.timeline.name} labelled {show(table.index[first])}"
    return rows, first, last, [f"{inside}. All of it counts as affected."]


def _sums(paths: Matrix, known: Flags) -> Vector:
    return (paths if known.all() else paths[:, known]).sum(axis=1)


def _relative(total: float, expected: Estimate, totals: Vector) -> Estimate | None:
    """The effect as a fraction. Its ends come from those of `expected`, so the two intervals always agree."""
    if expected.lower <= 0 or np.mean(totals <= 0) > 0.005:
        return None
    lower, upper = sorted((total / expected.upper - 1, total / expected.lower - 1))
    return Estimate(total / expected.value - 1, lower, upper, estimate(total / totals[totals > 0], 0.5).sd)


def _probability(total: float, totals: Vector, significant: bool, level: float) -> float:
    """That the effect is above zero. Counts can tie with what was observed; ties never tip the verdict."""
    above, tied = float(np.mean(totals < total)), float(np.mean(totals == total))
    tail = (1 - level) / 2
    return above if significant or not tied else min(max(above + tied / 2, tail), 1 - tail)
