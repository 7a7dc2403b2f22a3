"""Before an experiment: the smallest effect that the data would show, and which market to treat.

The analysis is rehearsed on the past, where nothing was done. In each rehearsal the interval says exactly how large
a rise, or a fall, would have been found. The smallest effect is the one that enough of the rehearsals find. So the
promise rests on the errors that the model really makes on this data, and not on those that it expects to make.
"""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.components import check_count
from likelier.bsts.fit import Sampling
from likelier.bsts.intervals import band
from likelier.bsts.model import DEFAULT, Model
from likelier.bsts.preparing import Columns, known_rows, pick_columns
from likelier.bsts.refits import fewest_rows, restricted, track
from likelier.bsts.series import MIN_ROWS, Table, count, resolve_all, tidy, with_time_index
from likelier.bsts.showing import Shown, aligned, json_rows
from likelier.bsts.wording import number, percent
from likelier.errors import InputError

if TYPE_CHECKING:
    import altair as alt

DURATIONS = {"hour": (24, 72, 168, 336), "day": (7, 14, 28, 56), "month": (1, 3, 6, 12), "week": (2, 4, 8, 13)}
REHEARSALS = 150  # in all, shared among the markets
FEWEST_REHEARSALS, MOST_REHEARSALS = 3, 30  # for one market
DRAWS, CHAINS = 200, 2
PRIOR_REHEARSALS = 4  # the weight of the model's own claim, which steadies the answer where there is little history
MOST_SHOWN = 20


@dataclass(eq=False, repr=False)
class Power(Shown):
    """`table` has a row for each market and duration, the best market first.

    Its `relative_effect` is the smallest rise, as a fraction, that is found with probability `power`; NaN for a series
    that goes below zero. `average_effect` is that rise for one period, at the series' recent level.
    """

    table: pd.DataFrame
    power: float
    level: float
    period: str
    notes: list[str]

    @property
    def ranking(self) -> pd.DataFrame:
        """The smallest relative effect, by market and duration. The first market is the best one to treat."""
        wide = self.table.pivot(index="market", columns="duration", values="relative_effect")
        return wide.loc[self.table["market"].unique()]

    @property
    def headline(self) -> str:
        markets = self.table["market"].unique()
        own = self.table[self.table["market"] == markets[0]]
        ends = [
            f"{self._size(row)} in {count(row['duration'], self.period)}" for _, row in own.iloc[[0, -1]].iterrows()
        ]
        best = f"Of {len(markets):,} markets, {markets[0]} is the best one to treat. " if len(markets) > 1 else ""
        return (
            f"{best}An experiment on {markets[0]} has a chance of {self.power:.0%} to show an effect of "
            f"{', or of '.join(dict.fromkeys(ends))}."
        )

    def rows(self) -> list[list[str]]:
        """The best markets as text, under their titles."""
        rows = [["Smallest effect", *(count(int(each), self.period) for each in self.table["duration"].unique())]]
        for market, own in list(self.table.groupby("market", sort=False))[:MOST_SHOWN]:
            rows.append([str(market), *(self._size(row) for _, row in own.iterrows())])
        return rows

    def summary(self) -> str:
        hidden = self.table["market"].nunique() - MOST_SHOWN
        table = aligned(self.rows()) + (f"\nand {hidden:,} more" if hidden > 0 else "")
        return "\n\n".join([self.headline, table, "\n".join(f"- {note}" for note in self.notes)])

    def to_dict(self) -> dict[str, Any]:
        names = ("power", "level", "period", "headline", "notes")
        return {name: getattr(self, name) for name in names} | {"table": json_rows(self.table)}

    def plot(self) -> alt.TopLevelMixin:
        from likelier.reports.evidence_charts import power_chart

        return power_chart(self)

    def _size(self, row: pd.Series) -> str:
        if np.isnan(row["relative_effect"]):
            return f"{number(row['average_effect'])} per {self.period}"
        return percent(row["relative_effect"]).lstrip("+")


def power(
    data: pd.DataFrame,
    response: Hashable | Sequence[Hashable] | None = None,
    durations: int | Sequence[int] | None = None,
    *,
    markets: Sequence[Hashable] | None = None,
    controls: Sequence[Hashable] | None = None,
    model: Model | None = None,
    power: float = 0.8,
    level: float = 0.95,
    seed: int = 0,
) -> Power:
    """The smallest effect that an experiment of each duration, begun after the last row, would show.

    `response` is the series to treat, or a list to treat together. Without it, each of `markets` (by default every
    column) is tried alone, with the others as its controls, and they are ranked.
    """
    Sampling(level, DRAWS, CHAINS, seed)
    if not isinstance(power, Real) or not 0.5 <= power <= 0.99:
        raise InputError(f"power must be from 0.5 to 0.99, such as 0.8, not {power!r}.")
    frame = with_time_index(data)
    plans = _plans(frame, response, markets, controls, model)
    table = tidy(frame, list(dict.fromkeys(name for plan in plans for name in plan.all)))
    lengths = _durations(durations, table)

    each = int(np.clip(REHEARSALS // len(plans), FEWEST_REHEARSALS, MOST_REHEARSALS))
    tried = [_Market(table, plan, model, lengths, level, seed) for plan in plans]
    # The markets take turns through the history, so that no one date weighs on them all.
    jobs = [(market, row) for turn, market in enumerate(tried) for row in market.origins(each, turn / len(tried))]
    for market, row in track(jobs, "Rehearsing the experiment"):
        market.rehearse(row)
    usable = [market for market in tried if market.usable]
    if not usable:
        raise InputError(tried[0].problem)

    needs, margins = [np.array(market.needs) for market in usable], [market.typical_margin() for market in usable]
    pooled = np.concatenate([need / margin for need, margin in zip(needs, margins, strict=True)])
    multiples = np.array([_quantile(column, power, level) for column in pooled.T])
    ranked = sorted(
        (market.rows(multiples * margin) for market, margin in zip(usable, margins, strict=True)),
        key=lambda rows: np.nan_to_num(np.log(rows["relative_effect"]).mean(), nan=np.inf),
    )
    rehearsals, alarms = len(pooled) // 2, 2 * np.mean(pooled[~np.isnan(pooled)] < 0)
    notes = [
        f"The analysis was rehearsed {rehearsals:,} times on the past, where {alarms:.0%} of its {100 * level:g}% "
        "intervals gave a false alarm.",
        "The effect is taken to be steady from the first period on, and not to touch the controls.",
    ]
    notes += [f"Left out {market.plan.title}: {market.problem}" for market in tried if not market.usable][:MOST_SHOWN]
    return Power(pd.concat(ranked, ignore_index=True), power, level, table.timeline.name, notes)


class _Market:
    """The rehearsals of one choice of what to treat. Sizes are log ratios or, if it goes below zero, amounts."""

    def __init__(self, table: Table, plan: Columns, model: Model | None, lengths: list[int], level: float, seed: int):
        self.table, self.plan, self.lengths, self.level, self.seed = table, plan, np.array(lengths), level, seed
        self.model = restricted(model, plan.controls) or DEFAULT
        observed = table.columns(plan.responses).sum(axis=1)
        self.observed = observed[: known_rows(observed)]
        self.relative = not (observed < 0).any()
        self.needs: list[Vector] = []  # by duration: the size of a rise, and then of a fall, that would have been found
        self.margins: list[Vector] = []
        self.problem = (
            f"{plan.title!r} has too little history to rehearse {count(int(lengths[-1]), table.timeline.name)}. "
            "Ask for shorter durations."
        )

    @property
    def usable(self) -> bool:
        return bool(self.margins) and bool((np.array(self.margins) > 0).any(axis=0).all())

    def origins(self, most: int, phase: float) -> list[int]:
        longest = int(self.lengths[-1])
        last = len(self.observed) - longest
        first = max(fewest_rows(self.observed, self.model, share=0.5), last - 30 * longest)
        places = (np.arange(most) + phase) / most
        return sorted({round(last - place * (last - first)) for place in places}) if first <= last else []

    def rehearse(self, origin: int) -> None:
        stop = origin + self.lengths[-1]
        try:
            paths = self.model.fit(
                self.table.frame.iloc[:stop],
                self.plan.response,
                controls=self.plan.controls,
                fit_end=self.table.index[origin - 1],
                draws=DRAWS,
                chains=CHAINS,
                seed=self.seed,
            ).paths(stop - origin)
        except InputError as error:
            self.problem = str(error)
            return
        known, ends = ~np.isnan(self.observed[origin:stop]), self.lengths - 1
        sums: Matrix = np.vstack([np.nan_to_num(self.observed[origin:stop]), paths * known]).cumsum(axis=1)[:, ends]
        with np.errstate(divide="ignore", invalid="ignore"):
            means = np.vstack([sums[0], band(sums[1:], self.level)]) / known.cumsum()[ends]
            observed, median, lower, upper = np.log(means.clip(0)) if self.relative else means
            self.needs += [upper - observed, observed - lower]
            self.margins.append(np.where(np.isfinite(upper - median), upper - median, np.nan))

    def typical_margin(self) -> Vector:
        return np.asarray(np.nanmedian(np.where(np.array(self.margins) > 0, self.margins, np.nan), axis=0))

    def rows(self, sizes: Vector) -> pd.DataFrame:
        relative = np.expm1(sizes) if self.relative else np.nan
        recent = np.nanmean(self.observed[-self.lengths[-1] :])
        effects = {"relative_effect": relative, "average_effect": relative * recent if self.relative else sizes}
        return pd.DataFrame({"market": self.plan.title, "duration": self.lengths, **effects})


def _quantile(needs: Vector, power: float, level: float) -> float:
    """In margins of error. If the model is right, a need is one margin plus a normal error."""
    normal = NormalDist(1, 1 / NormalDist().inv_cdf((1 + level) / 2))
    claimed = [normal.inv_cdf(share) for share in np.arange(0.5, 200) / 200]
    needs = needs[~np.isnan(needs)].clip(-50, 50)
    weights = np.r_[np.full(len(needs), 0.5), np.full(len(claimed), PRIOR_REHEARSALS / len(claimed))]
    return float(np.quantile(np.r_[needs, claimed], power, weights=weights, method="inverted_cdf"))


def _plans(frame: pd.DataFrame, response: Any, markets: Any, controls: Any, model: Model | None) -> list[Columns]:
    if response is not None:
        if markets is not None:
            raise InputError("Give response, to plan one experiment, or markets, to rank them; not both.")
        return [pick_columns(frame, response, controls, model)[1]]
    names = frame.columns.tolist()
    exposure = resolve_all(model.exposure, names) if isinstance(model, Model) and model.exposure is not None else []
    candidates = [name for name in names if name not in exposure] if markets is None else resolve_all(markets, names)
    if not candidates:
        raise InputError("There is no market to rank.")
    pool = None if controls is None else resolve_all(controls, names)
    return [
        pick_columns(frame, [name], pool and [other for other in pool if other != name], model)[1]
        for name in candidates
    ]


def _durations(durations: Any, table: Table) -> list[int]:
    if durations is None:
        usual = DURATIONS.get(table.timeline.name, (1, 2, 4, 8))
        return [each for each in usual if each <= (len(table.index) - MIN_ROWS) / 3] or [1]
    chosen = list(durations) if np.ndim(durations) else [durations]
    for each in chosen or [chosen]:
        check_count("A duration", each, 1)
    return sorted({int(each) for each in chosen})
