"""From a model and its data to the sampler's arrays, and from its draws back to the response's own units."""

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, logit

from likelier.bsts import priors
from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.components import AutoRegressive, Holidays, Level, Regression, Seasonal, Trend
from likelier.bsts.counts import Counts
from likelier.bsts.families import CODES, score
from likelier.bsts.holidays import HolidayColumns
from likelier.bsts.model import Model
from likelier.bsts.problem import Dynamics, Problem
from likelier.bsts.spike_slab import CONTROLS, Prior
from likelier.bsts.timeline import Timeline
from likelier.errors import InputError

MAX_STATES = 150


class Series(NamedTuple):
    """The numbers of one analysis. The response stops where learning does; the rest run on."""

    timeline: Timeline
    response: Vector  # (rows,)
    controls: Matrix  # (periods, controls) without gaps
    names: list[Hashable]  # of the controls
    exposure: Vector  # (periods,) ones if there is none


def waves(season: Seasonal, clock: Vector) -> tuple[Matrix, Vector]:
    """A season's cosines and sines, a row each, and the harmonic that each belongs to."""
    harmonics = np.repeat(np.arange(1, season.waves + 1), 2)[: -1 if 2 * season.waves == season.period else None]
    angles: Matrix = np.outer(harmonics, clock % season.period * (2 * np.pi / season.period))
    angles[1::2] -= np.pi / 2
    return np.cos(angles), harmonics


def typical_change(values: Matrix) -> Vector:
    """The root mean square of the steps down each column."""
    steps = values[1:] - values[:-1]
    return np.sqrt((steps * steps).sum(axis=0) / len(steps))


class Design:
    """A model with nothing left open, laid out as columns and states."""

    def __init__(self, model: Model, series: Series) -> None:
        self.model, self.series, self.rows = model, series, len(series.response)
        self.known = ~np.isnan(series.response)
        self.logs = model.scale == "log" or model.counts
        link = self.link(series.response, series.exposure[: self.rows])[self.known]
        self.centre, self.unit = float(link.mean()), float(typical_change(link))
        if model.counts:  # σ is 1 here, so the unit itself has to be near a one-step error
            self.unit = min(max(self.unit / 2, 1e-3), 0.4)
        self.never_negative = series.response[self.known].min() == 0

        controls = series.controls
        self._logged = self.logs & (controls.min(axis=0) >= 0)
        self._floor = np.where(controls > 0, controls, np.inf).min(axis=0) / 2 if self._logged.any() else None
        learnt = self._on_scale(controls[: self.rows])
        self.control_centres, self.control_units = learnt.mean(axis=0), typical_change(learnt)

        holidays = model.one(Holidays)
        self._holidays = holidays and HolidayColumns(holidays, series.timeline, len(controls))
        self.regression = model.one(Regression) or Regression()
        self.parts: dict[str, slice] = {}  # each component's rows of `columns`
        self.walks: dict[str, slice] = {}  # and of `loadings`, where it drifts
        self.shocks: list[str] = []  # the names of θ's variances
        self.prior = self._prior()
        self.dynamics = self._dynamics()

    def link(self, values: Vector, exposure: Vector) -> Vector:
        """The response on the model's scale; for counts, roughly."""
        if self.model.family == "binomial":
            return logit((values + 0.5) / (exposure + 1))
        if self.model.counts:
            return np.log((values + 0.5) / np.where(exposure > 0, exposure, 1))
        return np.log(values) if self.logs else values

    def natural(self, observations: Matrix) -> Matrix:
        """Observations on the model's scale, in the response's own units."""
        if self.logs and not self.model.counts:
            return np.exp(np.minimum(observations, self.centre + 50))
        return np.maximum(observations, 0) if self.never_negative else observations

    def columns(self, first: int, controls: Matrix) -> Matrix:
        """The (K, periods) regressors from period `first`, for these values of the controls."""
        timeline, stop = self.series.timeline, first + len(controls)
        blocks = [np.arange(first - self.rows / 2, stop - self.rows / 2)[None]] if self.model.one(Trend) else []
        blocks += [waves(season, timeline.clock(first, stop))[0] for season in self.model.all(Seasonal)]
        if self._holidays:
            blocks.append(self._holidays.columns(first, stop))
        blocks.append(((self._on_scale(controls) - self.control_centres) / self.control_units).T)
        return np.ascontiguousarray(np.concatenate(blocks))

    def loadings(self, columns: Matrix) -> Matrix:
        """(periods, walks): a drifting coefficient is a random walk that its column loads."""
        return np.ascontiguousarray(
            np.concatenate([columns[:0], *(columns[self.parts[name]] for name in self.walks)]).T
        )

    def problem(self) -> tuple[Problem, Counts | None]:
        series, rows = self.series, self.rows
        everything = self.columns(0, series.controls)
        ahead = everything[:, min(rows, everything.shape[1] - 1) :].mean(axis=1)
        exposure = series.exposure[:rows]
        response = np.where(self.known, (self.link(series.response, exposure) - self.centre) / self.unit, 0.0)
        spread, counts = np.where(self.known, 1.0, np.inf), None
        if self.model.counts:
            offset = self.centre + np.log(np.where((exposure > 0) & (self.model.family != "binomial"), exposure, 1))
            counts = Counts(CODES[self.model.family], series.response, exposure.copy(), offset, self.unit)
            response, spread = score(counts, response[None], 3.0)
        columns = np.vstack([everything[:, :rows], response])
        return Problem(columns, self.loadings(columns), spread, ahead, self.dynamics, self.prior), counts

    def _on_scale(self, controls: Matrix) -> Matrix:
        """Beside a response in logs, a control that is never negative goes in logs too."""
        if self._floor is None:
            return controls
        return np.where(self._logged, np.log(np.maximum(controls, self._floor)), controls)

    def _prior(self) -> Prior:
        model = self.model
        blocks = [("level", np.ones(1), priors.STEADY_SLOPE)] if model.one(Trend) else []
        for season in model.all(Seasonal):
            variances = waves(season, np.empty(0))[1] ** -priors.HARMONIC_DECAY
            blocks.append((f"season {season.period:g}", variances, priors.SEASON))
        if self._holidays:
            blocks.append(("holidays", np.ones(len(self._holidays.names)), priors.HOLIDAYS))
        first, controls = sum(len(variances) for _, variances, _ in blocks), len(self.series.names)
        variances, groups, at = np.ones(first + controls), np.full(first + controls, CONTROLS), 0
        hyperpriors = [priors.CONTROLS, priors.POOL]
        for name, block, hyperprior in blocks:
            part = self.parts[name] = slice(at, at := at + len(block))
            variances[part], groups[part] = block, len(hyperpriors)
            hyperpriors.append(hyperprior)
        if controls:
            self.parts["regression"] = slice(first, first + controls)
        log_odds, log_size = _inclusion_prior(self.regression, self.series.names)
        shapes, rates = np.array(hyperpriors).T.copy()
        shape = 0.0 if model.counts else priors.SCALE[0] + np.count_nonzero(self.known) / 2
        log_odds = np.concatenate([np.full(first, np.inf), log_odds])
        return Prior(variances, groups, shapes, rates, first, log_odds, log_size, shape, priors.SCALE[1])

    def _dynamics(self) -> Dynamics:
        model, theta = self.model, []
        trend, autoregression = model.one(Trend), model.one(AutoRegressive)
        order = autoregression.order if autoregression else 0

        def driver(name: str, prior: tuple[float, float], present: object = True) -> int:
            if not present:
                return -1
            self.shocks.append(name)
            theta.append(prior)
            return len(theta) - 1

        centre = np.clip(priors.LEVEL[0] - priors.LEVEL_BY_ROWS * np.log(self.rows / 80), *priors.LEVEL_RANGE)
        centre += priors.LEVEL_WITH_CONTROLS * bool(self.series.names)
        drivers = [
            driver("level", (centre, priors.LEVEL[1]), trend or model.one(Level)),
            driver("slope", priors.SLOPE, trend and trend.damping),
            driver("autoregression", priors.AUTOREGRESSION, order),
            *[-1] * (order - 1),
        ]
        weights, first_walk = [1.0] * len(drivers), len(drivers)
        drifting = [(f"season {each.period:g}", priors.SEASON_DRIFT) for each in model.all(Seasonal) if each.drift]
        if self.regression.drift and self.series.names:
            drifting.append(("regression", priors.COEFFICIENT_DRIFT))
        for name, prior in drifting:
            variances = self.prior.variances[self.parts[name]]
            self.walks[name] = slice(len(drivers) - first_walk, len(drivers) - first_walk + len(variances))
            drivers += [driver(name, prior)] * len(variances)
            weights += list(variances / variances.sum())
        if len(drivers) > MAX_STATES:
            raise InputError(
                f"The model has {len(drivers)} states and the limit is {MAX_STATES}. Let fewer controls drift, "
                "or give a drifting season fewer harmonics."
            )
        theta += [priors.FIRST_PARTIAL, *[priors.LATER_PARTIAL] * order][:order]
        centres, widths = np.array(theta).reshape(-1, 2).T.copy()
        damping, first_level = float(trend.damping) if trend else 0.0, priors.FIRST_LEVEL
        return Dynamics(
            damping,
            int(order),
            float(autoregression.least if autoregression else -1),
            np.array(drivers),
            np.array(weights),
            first_level,
            not model.counts,
            centres,
            widths,
        )


def _inclusion_prior(regression: Regression, names: list[Hashable]) -> tuple[Vector, Vector]:
    """Each control's log odds, and a log weight for each size of model."""
    always = regression.drift or regression.forced
    forced = np.array([always if isinstance(always, bool) else name in always for name in names], bool)
    free = len(names) - int(forced.sum())
    share = min(0.5, priors.EXPECTED_CONTROLS / max(free, 1))
    if (given := regression.inclusion) is not None:
        chances = np.array([given.get(name, share) if isinstance(given, Mapping) else given for name in names], float)
        return np.where(forced, np.inf, logit(chances)), np.zeros(len(names) + 1)
    sizes = np.maximum(np.arange(len(names) + 1) - (len(names) - free), 0)  # beta-binomial
    log_size = betaln(priors.SIZE_SHAPE + sizes, priors.SIZE_SHAPE * (1 - share) / share + free - sizes)
    return np.where(forced, np.inf, 0.0), log_size
