"""What comes next: the periods after the last known response."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts import wording
from likelier.bsts.components import check_count
from likelier.bsts.fit import MAX_HORIZON, Fit, Sampling
from likelier.bsts.intervals import band, estimate, records
from likelier.bsts.model import Model
from likelier.bsts.preparing import known_rows, pick_columns
from likelier.bsts.series import tidy
from likelier.bsts.timeline import show
from likelier.bsts.unfinished import last_period_is_unfinished
from likelier.estimate import Estimate

if TYPE_CHECKING:
    import altair as alt


@dataclass(eq=False, repr=False)
class Forecast:
    """`series` has `expected` (the median), `lower` and `upper` for each period ahead; `total` is for their sum."""

    response: str
    horizon: int
    period: str  # "day", "week", ...
    level: float
    series: pd.DataFrame
    total: Estimate
    warnings: list[str]
    assumptions: list[str]
    settings: dict[str, Any] = field(default_factory=dict)  # forecast(data, **settings) gives this again

    @classmethod
    def of(cls, fit: Fit, horizon: int, level: float) -> Forecast:
        paths = fit.paths(horizon)
        result = cls(
            response=fit.columns.title,
            horizon=horizon,
            period=fit.timeline.name,
            level=level,
            series=pd.DataFrame(band(paths, level).T, fit.labels_ahead(horizon), ["expected", "lower", "upper"]),
            total=estimate(paths.sum(axis=1), level),
            warnings=list(fit.warnings),
            assumptions=list(fit.assumptions),
            settings={"response": fit.columns.response, "horizon": horizon, "controls": fit.columns.controls}
            | {"model": fit.asked, "level": level, "draws": fit.sampling.draws, "seed": fit.sampling.seed},
        )
        result.fit = fit
        return result

    @cached_property
    def data(self) -> pd.DataFrame:
        """The columns that were used, on regular periods."""
        return self.fit.data

    @cached_property
    def fit(self) -> Fit:
        return forecast(self.data, **self.settings).fit

    @cached_property
    def inclusion(self) -> pd.Series:
        """The probability that each control is in the model."""
        return self.fit.inclusion

    @property
    def headline(self) -> str:
        """The answer, in two sentences."""
        return wording.forecast_headline(self)

    def summary(self) -> str:
        """The answer, its figures, any warnings and what was assumed, in plain words."""
        return wording.forecast_summary(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as JSON."""
        return {
            "response": self.response,
            "horizon": self.horizon,
            "period": self.period,
            "level": self.level,
            "total": asdict(self.total),
            "headline": self.headline,
            "warnings": self.warnings,
            "assumptions": self.assumptions,
            "inclusion": {str(name): float(chance) for name, chance in self.inclusion.items()},
            "series": records(self.series),
        }

    def to_arviz(self) -> Any:
        """The draws for ArviZ, with the forecast under `predictions`."""
        from likelier.bsts.export import to_arviz

        return to_arviz(self.fit, self.horizon)

    def plot(self) -> alt.TopLevelMixin:
        from likelier.reports.series_charts import forecast_chart

        return forecast_chart(self)

    def report(self, path: str | Path) -> Path:
        """Write one HTML file that works offline."""
        from likelier.reports.pages import write_report

        return write_report(self, path)

    def save(self, name: str, store: Any = None) -> Any:
        """Keep this forecast, with its data and settings, as the latest version under `name`."""
        from likelier.bsts.saving import save

        return save(self, name, store)

    @staticmethod
    def open(name: str, store: Any = None, version: int | None = None) -> Forecast:
        """A saved forecast, by default its latest version."""
        from likelier.bsts.saving import load

        return load(name, store, version)

    def __repr__(self) -> str:
        return " ".join([f"<Forecast: {self.headline}", *(f"Warning: {each}" for each in self.warnings)]) + ">"

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from likelier.reports.pages import notebook_html

        return notebook_html(self)


def forecast(
    data: pd.DataFrame,
    response: Hashable,
    horizon: int,
    *,
    controls: Sequence[Hashable] | None = None,
    model: Model | None = None,
    level: float = 0.95,
    draws: int = 1000,
    seed: int = 0,
) -> Forecast:
    """Predict the `horizon` periods after the last known value of `response`.

    Rows that have controls and no response yet supply the controls' values: a nowcast. `controls` defaults to the
    columns that cover the horizon, often none.
    """
    check_count("horizon", horizon, 1, MAX_HORIZON)
    sampling = Sampling(level, draws, 4, seed)
    frame, columns = pick_columns(data, response, controls, model, numeric_only=True)
    table = tidy(frame, columns.all)
    observed = table.columns(columns.responses).sum(axis=1)
    rows = known_rows(observed)
    if controls is None:
        covers = (~np.isnan(table.columns(columns.controls)[rows : rows + horizon])).sum(axis=0) == horizon
        columns = columns._replace(controls=[name for name, kept in zip(columns.controls, covers, strict=True) if kept])
    fit = Fit(model, table, columns, rows, sampling, stop=rows + horizon)
    if rows == len(observed) and last_period_is_unfinished(table, observed, table.columns([]), 0):
        fit.warnings.append(
            f"The last {table.timeline.name}, {show(table.index[-1])}, looks unfinished. If it is, leave it blank: "
            "as it stands it may pull the forecast down."
        )
    return Forecast.of(fit, horizon, level)
