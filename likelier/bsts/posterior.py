"""The draws for one stretch of data, and what they say about that stretch."""

from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri, stdtrit

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.components import Volatility
from likelier.bsts.design import Design
from likelier.bsts.families import add_noise, degrees
from likelier.bsts.intervals import band
from likelier.bsts.kalman import LAG, LEVEL
from likelier.bsts.mcmc import Draws
from likelier.bsts.prediction import OneStep, one_step, past_states, project, with_signals
from likelier.bsts.problem import Problem, variances_of_each
from likelier.bsts.sampling import Sample
from likelier.bsts.volatility import Unrest

MAX_PAST_CELLS = 5_000_000
ONE_STEP_DRAWS = 24


class Posterior:
    def __init__(self, design: Design, problem: Problem, sample: Sample) -> None:
        self.design, self.problem, self.sample, self.draws = design, problem, sample, sample.draws
        self.family = design.model.family

    def noise_sd(self, draws: Draws) -> Vector:
        """On the model's scale."""
        return self.design.unit * draws.scale * np.sqrt(variances_of_each(self.design.dynamics, draws.theta)[0])

    def paths(
        self, draws: Draws, unrest: Unrest | None, first: int, controls: Matrix, exposure: Vector, rng: Generator
    ) -> Matrix:
        """(draws, periods) futures of the response from row `first`, where the states of `draws` stand."""
        design, factors = self.design, 1.0 if unrest is None else unrest.factors(len(draws.scale), rng)
        columns = design.columns(first, controls)
        signals = project(design.dynamics, draws, factors * draws.scale, design.loadings(columns), rng)
        signals += draws.coefficients @ columns
        link, sd = design.centre + design.unit * signals, factors * self.noise_sd(draws)
        return design.natural(add_noise(self.family, link, sd, draws.shape, exposure, rng))

    @cached_property
    def unrest(self) -> Unrest | None:
        """None unless the model has `Volatility`."""
        if not self.design.model.one(Volatility):
            return None
        problem, draws = self.problem, self.draws
        errors = one_step(problem, draws.theta.mean(axis=0), draws.coefficients.mean(axis=0), problem.spread).errors
        return Unrest.of(errors)

    @cached_property
    def one_step(self) -> OneStep:
        """Averaged over draws, with the variance in the signal's units and the errors of unit variance."""
        draws, spread = self.draws, self.problem.spread
        if self.family == "student":  # each period's expected weight
            squares = ((self.problem.columns[-1] - draws.signals) ** 2).mean(axis=0)
            free, noise = np.median(degrees(draws.shape)), np.median(self.noise_sd(draws)) / self.design.unit
            spread = spread * (free + squares / noise**2) / (free + 1)
        picks = np.linspace(0, len(draws.scale) - 1, ONE_STEP_DRAWS).astype(int)
        each = [one_step(self.problem, draws.theta[i], draws.coefficients[i], spread) for i in picks]
        means, variances, errors = np.array(each).transpose(1, 0, 2)
        scales = draws.scale[picks, None]
        variance = (variances * scales**2).mean(axis=0) + means.var(axis=0)
        if self.family == "student":  # an outlier's low weight must not hide it
            errors, scales = (self.problem.columns[-1] - means) + 0 * errors, np.sqrt(variance + noise**2)
        return OneStep(means.mean(axis=0), variance, (errors / scales).mean(axis=0))

    def one_step_band(self, level: float, rng: Generator) -> Matrix:
        """The median, lower and upper ends of each period's prediction from the periods before it."""
        design, draws = self.design, self.draws
        mean, sd = design.centre + design.unit * self.one_step.mean, design.unit * np.sqrt(self.one_step.variance)
        if not design.model.counts:
            tail = (1 + level) / 2
            reach = ndtri(tail) if self.family == "gaussian" else stdtrit(np.median(degrees(draws.shape)), tail)
            half = np.hypot(ndtri(tail) * sd, reach * np.sqrt(np.mean(self.noise_sd(draws) ** 2)))
            return design.natural(np.array([mean, mean - half, mean + half]))
        picks = np.linspace(0, len(draws.scale) - 1, np.clip(MAX_PAST_CELLS // len(mean), 50, 400)).astype(int)
        links = mean + sd * rng.standard_normal((len(picks), 1))
        return band(self.observe(picks, links, slice(design.rows), rng), level)

    def observe(self, picks: Indices, links: Matrix, rows: slice | Indices, rng: Generator) -> Matrix:
        """Fresh observations of these rows, from these draws and their values of the link."""
        exposure = np.nan_to_num(self.design.series.exposure[rows])
        sd, shape = self.noise_sd(self.draws)[picks], self.draws.shape[picks]
        return self.design.natural(add_noise(self.family, links, sd, shape, exposure, rng))

    def evenly(self, most: int) -> Indices:
        """Up to `most` of the draws that `past` can take."""
        usable = with_signals(self.draws, self.sample.lengths)
        return usable[np.linspace(0, len(usable) - 1, min(most, len(usable))).round().astype(int)]

    def past(self, picks: Indices, rng: Generator) -> dict[str, Matrix]:
        """Each component's (picks, rows) paths on the model's scale."""
        design, problem = self.design, self.problem
        first_walk = len(design.dynamics.drivers) - problem.loadings.shape[1]
        levels, lingering = [], []
        drifts: dict[str, list[Vector]] = {name: [] for name in design.walks}
        for states in past_states(problem, self.draws, self.sample.lengths, picks, rng):
            levels.append(states[:, LEVEL].copy())
            lingering.append(states[:, LAG].copy())
            for name, walks in design.walks.items():
                drifts[name].append((problem.loadings * states[:, first_walk:])[:, walks].sum(axis=1))
        parts = {"level": np.array(levels) + design.centre / design.unit}
        for name, part in design.parts.items():
            fixed = self.draws.coefficients[picks, part] @ problem.columns[part]
            parts[name] = parts.get(name, 0) + fixed + np.array(drifts.get(name, 0))
        if design.dynamics.order:
            parts["autoregression"] = np.array(lingering)
        return {name: design.unit * paths for name, paths in parts.items()}
