"""How well a model would have forecast: fit up to an origin, predict what followed, move on."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.components import AutoRegressive, Level, Regression, Seasonal, Trend, check_count
from likelier.bsts.fit import Sampling
from likelier.bsts.intervals import band
from likelier.bsts.model import DEFAULT, Model
from likelier.bsts.preparing import known_rows, pick_columns
from likelier.bsts.refits import cuts, fewest_rows, track
from likelier.bsts.series import Table, count, tidy
from likelier.bsts.showing import Shown, aligned, json_rows
from likelier.bsts.wording import number
from likelier.errors import InputError

if TYPE_CHECKING:
    import altair as alt

NAIVE = "naive"
ORIGINS = 10


@dataclass(eq=False, repr=False)
class Backtest(Shown):
    """`forecasts` has a row for each model, origin and step ahead. An origin is the last period learnt from."""

    response: str
    horizon: int
    period: str
    level: float
    forecasts: pd.DataFrame
    notes: list[str]

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model. An error is the forecast less what was observed, and rmse² = bias² + variance."""
        return self._scores("model")

    @property
    def by_step(self) -> pd.DataFrame:
        """The same scores for each number of periods ahead."""
        return self._scores("model", "step")

    @property
    def best(self) -> str:
        """The model with the lowest interval score, which punishes both misses and width."""
        return str(self.scores["interval_score"].idxmin())

    @property
    def headline(self) -> str:
        scores = self.scores
        name = scores["interval_score"].drop(NAIVE).idxmin()
        own, subject = scores.loc[name], "the model" if len(scores) == 2 else f"the best model, {name},"
        ratio = own["against_naive"]
        standing = f"{abs(1 - ratio):.0%} {'below' if ratio <= 1 else 'above'} a naive forecast's"
        return (
            f"In {count(self.forecasts['origin'].nunique(), 'past forecast')} of {self.response}, each for "
            f"{count(self.horizon, self.period)}, {subject} was off by {number(own['mae'])} on average, "
            f"{standing if np.isfinite(ratio) else 'and a naive forecast was exact'}. "
            f"Its {100 * self.level:g}% intervals held {own['coverage']:.0%} of the values."
        )

    def rows(self) -> list[list[str]]:
        """The scores as text, under their titles."""
        rows = [["Model", "Coverage", "Mean error", "Bias", "Spread", "RMSE", "Interval score"]]
        precision = self.scores["mae"].min() / 10
        for name, own in self.scores.iterrows():
            sizes = own["mae"], own["bias"], np.sqrt(own["variance"]), own["rmse"], own["interval_score"]
            rows.append([str(name), f"{own['coverage']:.0%}", *(number(each, precision) for each in sizes)])
        return rows

    def summary(self) -> str:
        return "\n\n".join([self.headline, aligned(self.rows()), "\n".join(f"- {note}" for note in self.notes)])

    def to_dict(self) -> dict[str, Any]:
        names = ("response", "horizon", "period", "level", "headline", "best", "notes")
        return {name: getattr(self, name) for name in names} | {
            "scores": json_rows(self.scores.reset_index()),
            "forecasts": json_rows(self.forecasts),
        }

    def plot(self) -> alt.TopLevelMixin:
        from likelier.reports.evidence_charts import backtest_chart

        return backtest_chart(self)

    def _scores(self, *keys: str) -> pd.DataFrame:
        rows = self.forecasts.dropna(subset="observed")
        error = rows["expected"] - rows["observed"]
        miss = (rows["lower"] - rows["observed"]).clip(lower=0) + (rows["observed"] - rows["upper"]).clip(lower=0)
        winkler = rows["upper"] - rows["lower"] + 2 / (1 - self.level) * miss
        parts = {"coverage": miss == 0, "mae": error.abs(), "bias": error, "interval_score": winkler}
        groups = pd.DataFrame(parts).groupby([rows[key] for key in keys], sort=False)
        scores = groups.mean()
        scores.insert(3, "variance", groups["bias"].var(ddof=0))
        scores.insert(4, "rmse", np.sqrt(scores["bias"] ** 2 + scores["variance"]))
        naive = scores["mae"].loc[NAIVE]
        scores["against_naive"] = scores["mae"].div(naive, level="step") if "step" in keys else scores["mae"] / naive
        return scores


def backtest(
    data: pd.DataFrame,
    response: Hashable | Sequence[Hashable],
    horizon: int,
    *,
    origins: int = ORIGINS,
    controls: Sequence[Hashable] | None = None,
    model: Model | None = None,
    compare: bool | Mapping[str, Model] = False,
    level: float = 0.95,
    draws: int = 1000,
    seed: int = 0,
) -> Backtest:
    """Forecast `horizon` periods from each of the latest `origins` origins, with a naive forecast beside.

    Each fit sees the response only up to its origin. It is given the controls' real values, as an impact analysis is;
    they default to every other column, and `[]` tests a plain forecast. `compare` names more models to try, or is
    True for a few simpler ones.
    """
    check_count("horizon", horizon, 1)
    check_count("origins", origins, 1, 10_000)
    Sampling(level, draws, 4, seed)
    frame, columns = pick_columns(data, response, controls, model)
    table = tidy(frame, columns.all)
    observed = table.columns(columns.responses).sum(axis=1)
    observed = observed[: known_rows(observed)]
    others = _other_models(compare, table, len(observed) // 2, bool(columns.controls))
    models = {"default" if model is None else "model": model or DEFAULT, **others}
    least = max(fewest_rows(observed, each, share=0.5) for each in models.values())
    starts = [
        row for row in cuts(least, len(observed) - horizon, origins, horizon) if known_rows(observed[row:][:horizon])
    ]
    if not starts:
        raise InputError(
            f"{columns.title!r} has {count(len(observed), table.timeline.name)}, and the first {least:,} are needed to "
            f"learn from. That leaves too few to test a horizon of {horizon:,}: shorten it, or bring more history."
        )

    def predict(each: Model, start: int) -> Matrix:
        regresses = each.components is None or bool(each.all(Regression))
        fit = each.fit(
            frame if each.exposure else table.frame.iloc[: start + horizon],
            columns.response,
            controls=columns.controls if regresses else [],
            fit_end=table.index[start - 1],
            draws=draws,
            seed=seed,
        )
        return band(fit.paths(horizon), level)

    jobs = [(name, start) for name in models for start in starts]
    bands = {(name, start): predict(models[name], start) for name, start in track(jobs, "Backtest")}
    lag = _naive_lag(observed[: starts[0]], table)
    bands |= {(NAIVE, start): _naive(observed[:start], lag, horizon, level) for start in starts}
    forecasts = pd.concat([_rows(table, observed, *job, values) for job, values in bands.items()], ignore_index=True)
    period = table.timeline.name
    notes = [
        f"The naive forecast repeats the last {period if lag == 1 else count(lag, period)}.",
        "Bias is the mean of forecast minus observed, and spread is the rest of the error: RMSE² = bias² + spread².",
    ]
    if columns.controls:
        notes.append("The forecasts were given the controls' real values, which a forecast of the future would lack.")
    return Backtest(columns.title, horizon, period, level, forecasts, notes)


def _other_models(compare: object, table: Table, rows: int, has_controls: bool) -> dict[str, Model]:
    if isinstance(compare, Mapping) and all(isinstance(each, Model) for each in compare.values()):
        if taken := {NAIVE, "default", "model"} & set(compare):
            raise InputError(f"The name {taken.pop()!r} is taken. Give that model another.")
        return {str(name): each for name, each in compare.items()}
    if not isinstance(compare, bool):
        raise InputError("compare must be True, or a dict of models by name, such as {'level': Model([Level()])}.")
    if not compare:
        return {}
    seasons = [Seasonal(period) for period in table.timeline.seasons.values() if 2 * period <= rows]
    simpler = {"level": Model([Level()])}
    if seasons:
        simpler["level, seasons"] = Model([Level(), *seasons])
    simpler["trend, seasons" if seasons else "trend"] = Model([Trend(), AutoRegressive(), *seasons])
    if has_controls:
        simpler["level, controls"] = Model([Level(), Regression()])
    return simpler


def _naive_lag(history: Vector, table: Table) -> int:
    """The last value or the last season, whichever has been the better guess."""
    lags = [1, *(round(period) for period in table.timeline.seasons.values() if 1.5 * period <= len(history))]
    series = pd.Series(history)
    # The last value is judged half a season ahead, since it has to serve for more than the next period.
    errors = [series.diff(lag if lag > 1 else max(min(lags[1:], default=1) // 2, 1)).abs().mean() for lag in lags]
    return lags[int(np.argmin(np.nan_to_num(errors, nan=np.inf)))]


def _naive(history: Vector, lag: int, horizon: int, level: float) -> Matrix:
    """With the interval of a random walk whose steps are `lag` periods long."""
    series, steps = pd.Series(history), np.arange(horizon)
    latest = series.groupby(np.arange(len(series)) % lag).ffill().ffill().bfill().to_numpy()[-lag:]
    sd = np.sqrt((series.dropna().diff(lag) if series.diff(lag).isna().all() else series.diff(lag)).pow(2).mean())
    margin = NormalDist().inv_cdf((1 + level) / 2) * sd * np.sqrt(steps // lag + 1)
    return np.asarray(latest[steps % lag] + np.outer([0, -1, 1], margin))


def _rows(table: Table, observed: Vector, model: str, start: int, values: Matrix) -> pd.DataFrame:
    ahead = np.arange(start, start + values.shape[1])
    place = {"model": model, "origin": table.index[start - 1], "step": ahead - start + 1, "time": table.index[ahead]}
    return pd.DataFrame(
        place | {"observed": observed[ahead], "expected": values[0], "lower": values[1], "upper": values[2]}
    )
