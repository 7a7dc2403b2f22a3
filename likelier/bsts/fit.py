"""A fitted model: its forecasts, its components, its checks, and new rows."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts import wording
from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.components import check_count
from likelier.bsts.defaults import choose
from likelier.bsts.intervals import band
from likelier.bsts.model import DEFAULT, Model
from likelier.bsts.posterior import MAX_PAST_CELLS, Posterior
from likelier.bsts.preparing import Columns, check_values, known_rows, pick_columns, prepare, with_resolved_names
from likelier.bsts.series import MAX_PERIODS_A_ROW, Table, in_order, numbers, resolve, tidy, with_time_index
from likelier.bsts.timeline import show
from likelier.bsts.updating import Particles
from likelier.errors import InputError
from likelier.threads import one_thread

if TYPE_CHECKING:
    from likelier.bsts.forecast import Forecast

MAX_HORIZON = 100_000
MAX_PATH_CELLS = 200_000_000
BAND = ["expected", "lower", "upper"]
AHEAD, PAST, UPDATE = range(3)  # streams of random numbers, so that no result depends on what was asked before it


@dataclass(frozen=True)
class Sampling:
    level: float
    draws: int
    chains: int
    seed: int

    def __post_init__(self) -> None:
        check_level(self.level)
        check_count("chains", self.chains, 1, 64)
        check_count("draws", self.draws, 10 * self.chains, 1_000_000)
        check_count("seed", self.seed, 0)


@dataclass(frozen=True)
class Diagnostics:
    """Whether the chains mixed, and how well the model predicted each period from those before it."""

    r_hat: pd.Series  # by quantity; one that never changes is left out
    ess: pd.Series
    mixed: bool
    thinning: int  # sweeps for each kept draw: above 1 if the chains had to run longer
    errors: pd.Series  # one-step errors in standard deviations


class Fit:
    """What `Model.fit` returns. `model` is the model that was fitted, with nothing left open."""

    def __init__(
        self, model: Model | None, table: Table, columns: Columns, rows: int, sampling: Sampling, stop: int
    ) -> None:
        self.asked, self.columns, self.sampling, self.timeline = model, columns, sampling, table.timeline
        self._learn(with_resolved_names(model or DEFAULT, columns.controls), table, rows, stop)

    @one_thread()
    def _learn(self, model: Model, table: Table, rows: int, stop: int) -> None:
        series, self.warnings = prepare(model, table, self.columns, rows, stop)
        design, sampler = choose(model, series, self.sampling.seed)
        sample = sampler.sample(self.sampling.draws, self.sampling.chains)
        self.model, self.controls, self.rows = design.model, series.names, rows
        self.assumptions = table.notes + wording.model_assumptions(model, design, table.index[0], table.index[rows - 1])
        if not sample.mixed:
            self.warnings.append(wording.unmixed(sample))
        self._table, self._posterior, self._draws = table, Posterior(design, sampler.problem, sample), sample.draws
        self._ahead = np.column_stack([series.controls[rows:], series.exposure[rows:]])
        self._unrest = self._posterior.unrest
        self._latest = series.controls[rows - 1]
        self._particles: Particles | None = None
        self._added: tuple[tuple[int, Matrix], ...] = ()  # rows from `update`, each block with its first row's number

    @property
    def data(self) -> pd.DataFrame:
        """The columns that were used, on regular periods."""
        return self._whole_table().frame

    @property
    def observed(self) -> Vector:
        """The response, in every row of `data`."""
        return self._whole_table().columns(self.columns.responses).sum(axis=1)

    @property
    def inclusion(self) -> pd.Series:
        """The probability that each control is in the model; zero for one that was set aside."""
        shares = (self._draws.coefficients[:, self._posterior.problem.prior.first_control :] != 0).mean(axis=0)
        by_name = dict(zip(self.controls, shares, strict=True))
        names = self.columns.controls
        return pd.Series([by_name.get(name, 0.0) for name in names], names, float, "inclusion")

    @cached_property
    def posterior(self) -> Posterior:
        """The draws for every row learnt from. After `update`, looking back needs a fit of its own."""
        if self._particles is None:
            return self._posterior
        return Fit(self.model, self._whole_table(), self.columns, self.rows, self.sampling, self.rows).posterior

    @cached_property
    @one_thread()
    def components(self) -> dict[str, pd.DataFrame]:
        """Each component's `expected`, `lower` and `upper`. They add up on the model's scale, such as logs."""
        picks = self.posterior.evenly(int(np.clip(MAX_PAST_CELLS // self.rows, 40, 250)))
        parts = self.posterior.past(picks, self._rng(PAST))
        index = self.data.index[: self.rows]
        return {name: pd.DataFrame(band(paths, self.sampling.level).T, index, BAND) for name, paths in parts.items()}

    @cached_property
    def diagnostics(self) -> Diagnostics:
        sample, design = self.posterior.sample, self.posterior.design
        names = [f"log {name} variance" for name in ("noise", *design.shocks)]
        names += [f"partial correlation {lag + 1}" for lag in range(design.dynamics.order)]
        names += ["model size", "counterfactual mean"]
        r_hat, ess = (pd.Series(values, names).dropna() for values in (sample.r_hat, sample.ess))
        errors = pd.Series(self.posterior.one_step.errors, self.data.index[: self.rows])
        return Diagnostics(r_hat, ess, sample.mixed, sample.thinning, errors)

    @cached_property
    def one_step_band(self) -> Matrix:
        """(3, rows): each period's `expected`, `lower` and `upper`, predicted from the periods before it."""
        return self.posterior.one_step_band(self.sampling.level, self._rng(PAST))

    @one_thread()
    def fill(self) -> pd.DataFrame:
        """The response with its gaps filled: `expected`, `lower` and `upper`, all equal where it is known."""
        values, rng = self.observed[: self.rows], self._rng(PAST)
        filled, gaps = np.tile(values, (3, 1)), np.flatnonzero(np.isnan(values))
        if len(gaps):
            picks = self.posterior.evenly(max(MAX_PAST_CELLS // self.rows, 40))
            links = np.sum([paths[:, gaps] for paths in self.posterior.past(picks, rng).values()], axis=0)
            filled[:, gaps] = band(self.posterior.observe(picks, links, gaps, rng), self.sampling.level)
        return pd.DataFrame(filled.T, self.data.index[: self.rows], BAND)

    def forecast(self, horizon: int | None = None, *, level: float | None = None) -> Forecast:
        """The periods after the last one learnt from; by default, those for which there are rows already, or one.

        Controls must be known for them: in the data, or from `update` with rows that have no response.
        """
        from likelier.bsts.forecast import Forecast

        horizon = max(len(self._ahead), 1) if horizon is None else horizon
        check_count("horizon", horizon, 1, MAX_HORIZON)
        return Forecast.of(copy(self), horizon, self.sampling.level if level is None else check_level(level))

    @one_thread()
    def paths(self, horizon: int) -> Matrix:
        """(draws, horizon) futures of the response. The same horizon gives the same ones."""
        if horizon * self.sampling.draws > MAX_PATH_CELLS:
            raise InputError(
                f"{self.sampling.draws:,} draws of {horizon:,} periods are too many. Ask for fewer of either."
            )
        ahead = self._ahead[:horizon]
        if len(ahead) < horizon:
            if needed := [*self.controls, *[self.columns.exposure] * (self.columns.exposure is not None)]:
                raise InputError(
                    f"The forecast needs {needed[0]!r} for {show(self.labels_ahead(len(ahead) + 1)[-1])}, "
                    "where the data has no row. Add rows that have it and no response, or fit without it."
                )
            ahead = np.ones((horizon, 1))
        blank = np.isnan(ahead[:, -1])
        if blank.any() and np.isnan(self.observed[self.rows :]).all():
            raise InputError(
                f"The forecast needs {self.columns.exposure!r} for {show(self.labels_ahead(horizon)[blank.argmax()])}."
            )
        return self._posterior.paths(
            self._draws, self._unrest, self.rows, ahead[:, :-1], np.nan_to_num(ahead[:, -1]), self._rng(AHEAD)
        )

    def labels_ahead(self, horizon: int) -> pd.Index:
        return self._table.labels(self.rows, self.rows + horizon)

    @one_thread()
    def update(self, rows: pd.DataFrame) -> Fit:
        """Take in later rows, in place, at a cost that does not grow with the history. Returns this fit.

        It refits when too few of the old draws explain the new rows. Rows without a response supply the controls.
        """
        values = self._placed(rows)
        table = Table(values, self._table.names, self.labels_ahead(len(values)), self.timeline)
        response, controls = table.columns(self.columns.responses).sum(axis=1), table.columns(self.controls)
        exposure = np.ones(len(values)) if self.columns.exposure is None else table.column(self.columns.exposure)
        known = known_rows(response)
        check_values(self.asked or DEFAULT, self.columns, response, exposure, table.index)
        # A scale or family that was chosen, not asked for, gives way when the new values rule it out.
        fits = not (response <= 0).any() if self.model.scale == "log" and not self.model.counts else True
        fits &= not (self.model.counts and ((response < 0) | (response % 1 > 0)).any())
        blank = np.isnan(controls).any(axis=1)
        unneeded = blank & np.isnan(response) & (np.arange(len(values)) < known)
        controls[unneeded] = self._latest
        for name in ("posterior", "components", "diagnostics", "one_step_band"):
            self.__dict__.pop(name, None)
        self._added += ((self.rows, values),)
        if fits and not (blank & ~unneeded).any():
            particles = self._particles = self._particles or Particles(self._posterior)
            particles.take_in(self.rows, response[:known], controls[:known], exposure[:known], self._rng(UPDATE))
            if particles.still_serve:
                self.rows, self._unrest = self.rows + known, particles.unrest
                self._draws, self._ahead = particles.resampled(), np.column_stack([controls, exposure])[known:]
                return self
        whole = self._whole_table()
        self._learn(
            with_resolved_names(self.asked or DEFAULT, self.columns.controls),
            whole,
            self.rows + known,
            len(whole.index),
        )
        return self

    def to_arviz(self) -> Any:
        """The draws, the data and pointwise log likelihoods, for ArviZ."""
        from likelier.bsts.export import to_arviz

        return to_arviz(self, 0)

    def __repr__(self) -> str:
        return f"<Fit of {self.columns.title} on {self.rows:,} periods: {self.model}>"

    def _placed(self, rows: pd.DataFrame) -> Matrix:
        """Every period after those learnt from, with these rows laid over what was known of them."""
        frame, names = with_time_index(rows), self._table.names
        if isinstance(frame.index, pd.DatetimeIndex) == (self.timeline.unit == "row") or not len(frame):
            raise InputError("update needs at least one row, with the same kind of index as the data that was fitted.")
        required = [*self.controls, self.columns.exposure]
        if not (self.controls or self.columns.exposure):  # the rows can bring nothing but the response
            required += self.columns.responses
        needed = [name for name in names if name in frame.columns or name in required]
        given = numbers(frame, [resolve(name, frame.columns) for name in needed])
        given, index, _ = in_order(given, frame.index, needed)
        places = self.timeline.positions(index) - self.rows
        if places[0] < 0:
            raise InputError(
                f"The fit has already learnt up to {show(self._table.labels(self.rows - 1, self.rows)[0])}, and "
                f"update takes only later rows, not {show(index[0])}. To change the past, fit again."
            )
        if (np.diff(places) < 1).any() or places[-1] > MAX_PERIODS_A_ROW * (self.rows + len(places)):
            raise InputError(f"The rows from {show(index[0])} to {show(index[-1])} do not follow the data's periods.")
        first, block = self._added[-1] if self._added else (0, self._table.values)
        earlier = block[self.rows - first :]
        values = np.full((max(places[-1] + 1, len(earlier)), len(names)), np.nan)
        values[: len(earlier)] = earlier
        values[:, [names.index(name) for name in self.columns.responses]] = np.nan  # none of them has been learnt from
        values[np.ix_(places, [names.index(name) for name in needed])] = given
        return values

    def _whole_table(self) -> Table:
        if self._added:
            table, stop = self._table, self._added[-1][0] + len(self._added[-1][1])
            values = np.full((stop, len(table.names)), np.nan)
            for first, block in [(0, table.values), *self._added]:
                values[first : first + len(block)] = block
            self._table, self._added = Table(values, table.names, table.labels(0, stop), self.timeline, table.notes), ()
        return self._table

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.sampling.seed, purpose, self.rows])


def fit_model(
    model: Model,
    data: pd.DataFrame,
    response: Hashable | list[Hashable],
    controls: object,
    fit_end: object,
    sampling: Sampling,
) -> Fit:
    frame, columns = pick_columns(data, response, controls, model)
    table = tidy(frame, columns.all)
    rows = known_rows(table.columns(columns.responses).sum(axis=1))
    if fit_end is not None:
        rows = table.locate(fit_end, "fit_end", last=True)[0] + 1
    return Fit(model, table, columns, rows, sampling, len(table.index))


def check_level(level: float) -> float:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    return level
