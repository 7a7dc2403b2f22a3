"""Settling what a model leaves open: its seasons, trend, scale and tails. Only the rows learnt from have a say."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from likelier.bsts.arrays import Vector
from likelier.bsts.components import AutoRegressive, Component, Holidays, Regression, Seasonal, Trend, Volatility
from likelier.bsts.design import Design, Series
from likelier.bsts.holidays import recurring_days
from likelier.bsts.kalman import gains
from likelier.bsts.model import Model
from likelier.bsts.prediction import one_step
from likelier.bsts.problem import filter_columns, system_at
from likelier.bsts.sampling import Sampler
from likelier.bsts.spike_slab import factorise

SMALL_COUNT = 10  # a median below this, or below three times it with zeros, is modelled as counts
CYCLES_NEEDED = 1.5
LOG_HEAD_START = 2.0  # in log likelihood: the linear scale has to be clearly better
HEAVY_TAILS = 3.0  # standard errors of excess kurtosis
DRIFTING_SEASON = 0.1  # the errors' correlation a season apart, but from 1 to 3 of its standard errors
LONGEST_SHORT_SEASON = 24  # a short season is always in and may drift; a long one has to earn its many columns
DAMPING_WITH_CONTROLS = 0.8
LEAST_CORRELATION = 0.3


class Candidate(NamedTuple):
    design: Design
    sampler: Sampler

    @classmethod
    def of(cls, model: Model, series: Series, seed: int) -> Candidate:
        design = Design(model, series)
        problem, counts = design.problem()
        return cls(design, Sampler(problem, seed, student=model.family == "student", counts=counts))

    def log_likelihood(self) -> float:
        """Of the response in its own units, so that scales can be compared."""
        values = self.design.series.response[self.design.known]
        log_jacobian = -len(values) * np.log(self.design.unit) - (np.log(values).sum() if self.design.logs else 0)
        return self.sampler.explore().evidence.mean() + log_jacobian

    def log_bayes_factor(self, part: str) -> float:
        """For the columns of this part, with everything else where the warm-up left it."""
        problem, chain = self.sampler.problem, self.sampler.pilot.chain
        system = system_at(problem.dynamics, chain.theta, problem.loadings, chain.spread)
        chosen = np.flatnonzero(np.append(chain.selection.included, True))
        gram = filter_columns(system, gains(system), problem.columns, chosen).gram
        without = chain.selection._replace(included=chain.selection.included.copy())
        without.included[self.design.parts[part]] = False
        return (
            factorise(problem.prior, chain.selection, gram, chosen)[1]
            - factorise(problem.prior, without, gram, chosen)[1]
        )

    def errors(self) -> Vector:
        draws, problem = self.sampler.explore(), self.sampler.problem
        return one_step(problem, draws.theta.mean(axis=0), draws.coefficients.mean(axis=0), problem.spread).errors


def choose(asked: Model, series: Series, seed: int) -> Candidate:
    """The model to fit, with its sampler, which may have done some of its warm-up already."""
    values = series.response[~np.isnan(series.response)]
    family = asked.family
    if family == "auto":
        family = "negative_binomial" if asked.scale == "auto" and _are_small_counts(values) else "gaussian"
    model = replace(
        asked, family=family, components=_components(series) if asked.components is None else asked.components
    )
    if model.counts:
        best = Candidate.of(replace(model, scale="log"), series, seed)
    elif model.scale == "auto" and values.min() > 0:
        # Compared with Gaussian noise, whose likelihood has a closed form.
        gaussian = replace(model, family="gaussian")
        logs, linear = (Candidate.of(replace(gaussian, scale=scale), series, seed) for scale in ("log", "linear"))
        best = logs if logs.log_likelihood() + LOG_HEAD_START > linear.log_likelihood() else linear
    else:
        best = Candidate.of(replace(model, scale="log" if model.scale == "log" else "linear"), series, seed)
    model = replace(model, scale=best.design.model.scale)

    if asked.components is None:
        model = replace(model, components=_refined(best))
    if asked.family == "auto" and not model.counts:
        if model.one(Holidays):
            best = Candidate.of(model, series, seed)
        if _are_heavy_tailed(best.errors()):
            model = replace(model, family="student")
    return best if model == best.design.model else Candidate.of(model, series, seed)


def _are_small_counts(values: Vector) -> bool:
    if values.min() < 0 or (values % 1).any():
        return False
    return np.median(values) < SMALL_COUNT * (1 if values.min() else 3)


def _components(series: Series) -> list[Component]:
    periods = series.timeline.seasons.values()
    seasons = [Seasonal(period) for period in periods if len(series.response) >= CYCLES_NEEDED * period]
    trend, regression = (Trend(DAMPING_WITH_CONTROLS), [Regression()]) if series.names else (Trend(), [])
    return [trend, AutoRegressive(least=LEAST_CORRELATION), *seasons, *regression, Volatility()]


def _refined(candidate: Candidate) -> list[Component]:
    """The components again, in the light of what they explain and what they fail to predict."""
    series, errors = candidate.design.series, candidate.errors()
    components: list[Component] = []
    for each in candidate.design.model.components or ():
        if not isinstance(each, Seasonal):
            components.append(each)
        elif each.period <= LONGEST_SHORT_SEASON:
            components.append(replace(each, drift=_drifts(each.period, errors)))
        elif candidate.log_bayes_factor(f"season {each.period:g}") > 0:
            components.append(each)
    timeline, rows = series.timeline, len(errors)
    a_year_of_days = timeline.name == "day" and rows > timeline.seasons["yearly"] * 0.9
    if a_year_of_days and (days := recurring_days(timeline.starts(0, rows), errors)):
        components.append(Holidays(days=days))
    return components


def _drifts(period: float, errors: Vector) -> bool:
    """A season that has changed leaves errors that resemble those of the cycles just before."""
    lag = round(period)
    if len(errors) < 4 * lag:
        return False
    limit = 3 * np.nanmedian(np.abs(errors))
    tame = np.nan_to_num(np.clip(errors, -limit, limit))
    correlation = tame[lag:] @ tame[:-lag] / (tame @ tame + 1e-300)
    bias = lag / len(errors)  # from fitting the season
    standard_error = len(errors) ** -0.5
    return bool(correlation + bias > np.clip(DRIFTING_SEASON, standard_error, 3 * standard_error))


def _are_heavy_tailed(errors: Vector) -> bool:
    squares = errors[~np.isnan(errors)] ** 2
    return np.mean(squares**2) > (3 + HEAVY_TAILS * np.sqrt(24 / len(squares))) * np.mean(squares) ** 2
