"""Taking in new rows without refitting: each draw's filter moves on, and the draws are reweighed."""

import numpy as np
from numpy.random import Generator

from likelier.bsts.arrays import Indices, Matrix, Vector
from likelier.bsts.families import degrees, log_density
from likelier.bsts.kalman import System, gains, signal, whiten
from likelier.bsts.mcmc import Draws
from likelier.bsts.posterior import Posterior
from likelier.bsts.prediction import NO_NOISE, NO_WEIGHT
from likelier.bsts.problem import Dynamics, system_at, variances_of_each
from likelier.compiling import compiled

FEWEST_EFFECTIVE = 0.3  # the share of the draws that must still count
TRIES = 16  # of each draw's latent value, where the noise is not Gaussian


class Particles:
    """The draws as a weighted sample, whose states stand after the newest row."""

    def __init__(self, posterior: Posterior) -> None:
        draws = posterior.draws
        self.posterior, self.log_weights = posterior, np.zeros(len(draws.scale))
        self.unrest, self._spread = posterior.unrest, np.median(posterior.problem.spread[posterior.design.known])
        self.draws = draws._replace(
            state=draws.state.copy(), covariance=draws.covariance.copy(), signals=np.empty((0, 0))
        )

    @property
    def still_serve(self) -> bool:
        weights = np.exp(self.log_weights - self.log_weights.max())
        return bool(weights.sum() ** 2 > FEWEST_EFFECTIVE * len(weights) * (weights @ weights))

    def resampled(self) -> Draws:
        """Equally weighted draws, by systematic resampling."""
        totals = np.cumsum(np.exp(self.log_weights - self.log_weights.max()))
        picks = totals.searchsorted((np.arange(len(totals)) + 0.5) / len(totals) * totals[-1])
        return Draws._make([*(field[picks] for field in self.draws[:-1]), self.draws.signals])

    def take_in(self, first: int, response: Vector, controls: Matrix, exposure: Vector, rng: Generator) -> None:
        design, draws = self.posterior.design, self.draws
        columns = design.columns(first, controls)
        loadings, regression = design.loadings(columns), draws.coefficients @ columns
        for t, value in enumerate(response):
            here = loadings[t : t + 1]
            values, spreads = np.zeros(len(draws.scale)), np.full(len(draws.scale), NO_WEIGHT)
            if not np.isnan(value) and exposure[t]:
                mean, variance = _step(design.dynamics, draws, here, values, spreads, False)
                self._note_error(value, exposure[t], mean + regression[:, t], variance)
                values, spreads = self._weigh(value, exposure[t], mean + regression[:, t], variance, rng)
                values -= regression[:, t]
            _step(design.dynamics, draws, here, values, spreads, True)

    def _note_error(self, value: float, exposure: float, mean: Vector, variance: Vector) -> None:
        if self.unrest is not None:
            design = self.posterior.design
            observed = (design.link(np.array([value]), np.array([exposure])) - design.centre) / design.unit
            noise = variances_of_each(design.dynamics, self.draws.theta)[0] * self._spread
            self.unrest = self.unrest.after((observed - mean.mean()) / np.sqrt(np.mean(variance + noise)))

    def _weigh(
        self, value: float, exposure: float, mean: Vector, variance: Vector, rng: Generator
    ) -> tuple[Vector, Vector]:
        """Weigh each draw by how well it predicted the value. Returns the Gaussian observation that stands for it.

        Other noise is Gaussian given a latent value: Student t's weight, or the link of a count. Each draw tries
        several, is weighed by their mean, and keeps one of them.
        """
        posterior, draws = self.posterior, self.draws
        design, every = posterior.design, np.arange(len(mean))
        sd = posterior.noise_sd(draws)
        if design.model.counts:
            signals = mean[:, None] + np.sqrt(variance)[:, None] * rng.standard_normal((len(mean), TRIES))
            links = design.centre + design.unit * signals
            densities = log_density(posterior.family, np.array(value), links, sd, draws.shape, np.array(exposure))
            return signals[every, self._keep_one(densities, rng)], np.full(len(mean), NO_NOISE)
        observed = (design.link(np.array(value), np.array(exposure)) - design.centre) / design.unit
        spreads = np.ones((len(mean), 1))
        if posterior.family == "student":
            free = degrees(draws.shape)[:, None]
            spreads = free / rng.chisquare(free, (len(mean), TRIES))
        total = (variance * draws.scale**2)[:, None] + spreads * (sd[:, None] / design.unit) ** 2
        densities = -((observed - mean[:, None]) ** 2 / total + np.log(total)) / 2
        return np.full(len(mean), observed), spreads[every, self._keep_one(densities, rng)]

    def _keep_one(self, log_densities: Matrix, rng: Generator) -> Indices:
        self.log_weights += np.logaddexp.reduce(log_densities, axis=1)
        return (log_densities + rng.gumbel(size=log_densities.shape)).argmax(axis=1)


@compiled
def _step(
    dynamics: Dynamics, draws: Draws, loadings: Matrix, values: Vector, spreads: Vector, move: bool
) -> tuple[Vector, Vector]:
    """Each draw's mean and variance of the states' signal for one period. With `move`, filter that period in place."""
    means, variances, only = np.empty(len(values)), np.empty(len(values)), np.zeros(1, np.int64)
    for draw in range(len(values)):
        damping, lags, shocks, _, _, noise, spread = system_at(
            dynamics, draws.theta[draw], loadings, spreads[draw : draw + 1]
        )
        system = System(damping, lags, shocks, draws.covariance[draw], loadings, noise, spread)
        gain, m = gains(system), len(shocks)
        means[draw] = signal(loadings, draws.state[draw : draw + 1])[0]
        variances[draw] = max(signal(loadings, gain.gain)[0], 0.0) / gain.scale[0] ** 2
        if move:
            state = draws.state[draw].reshape(m, 1)
            whiten(system, gain, values[draw : draw + 1].reshape(1, 1), only, state, np.int64(0), np.int64(1))  # type: ignore[arg-type]
            for i in range(m):
                for j in range(m):
                    draws.covariance[draw, i, j] = gain.covariance[i, j]
    return means, variances
