"""A fit as a `DataTree` of ArviZ's groups."""

from typing import Any

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Indices, Matrix
from likelier.bsts.families import degrees, log_density
from likelier.bsts.fit import Fit
from likelier.bsts.posterior import Posterior
from likelier.bsts.prediction import leave_one_out, with_signals
from likelier.bsts.problem import system_at, variances_of_each

MAX_CELLS = 20_000_000  # draws × periods; longer series are exported with fewer draws


def to_arviz(fit: Fit, horizon: int) -> Any:
    """Standard deviations and coefficients are on the model's scale; everything by time is in the response's units."""
    import xarray

    posterior, name = fit.posterior, fit.columns.title.replace("/", "_")
    design, known = posterior.design, posterior.design.known
    picks, chains = _exported(posterior)

    def group(variables: dict[str, tuple[tuple[str, ...], np.ndarray]], **coords: Any) -> xarray.Dataset:
        shaped = {
            title: (("chain", "draw", *dims), values.reshape(chains, len(picks) // chains, *values.shape[1:]))
            for title, (dims, values) in variables.items()
        }
        coords |= {"chain": np.arange(chains), "draw": np.arange(len(picks) // chains)}
        return xarray.Dataset(shaped, coords, {"inference_library": "likelier"})

    rng = np.random.default_rng(fit.sampling.seed)
    links = np.sum(list(posterior.past(picks, rng).values()), axis=0)
    time, controls = _plain(fit.data.index[: fit.rows][known]), [str(each) for each in fit.controls]
    parameters = {title: (dims, values[picks]) for title, (dims, values) in _parameters(posterior).items()}
    labels = {"control": controls, "lag": 1 + np.arange(design.dynamics.order)}
    replicas = posterior.observe(picks, links[:, known], np.flatnonzero(known), rng)
    groups: dict[str, Any] = {
        "posterior": group(parameters, **{dim: labels[dim] for dims, _ in parameters.values() for dim in dims}),
        "posterior_predictive": group({name: (("time",), replicas)}, time=time),
        "log_likelihood": group({name: (("time",), _log_likelihood(posterior, picks, links))}, time=time),
        "observed_data": xarray.Dataset({name: ("time", design.series.response[known])}, {"time": time}),
    }
    if controls:
        values = {"controls": (("time", "control"), design.series.controls[: fit.rows][known])}
        groups["constant_data"] = xarray.Dataset(values, {"time": time, "control": controls})
    if horizon:
        paths = fit.paths(horizon)[picks]
        groups["predictions"] = group({name: (("time",), paths)}, time=_plain(fit.labels_ahead(horizon)))
    return xarray.DataTree.from_dict(groups)


def _exported(posterior: Posterior) -> tuple[Indices, int]:
    """The draws to export, as many from each chain."""
    lengths = posterior.sample.lengths
    usable = with_signals(posterior.draws, lengths)
    each = np.split(usable, usable.searchsorted(np.cumsum(lengths[:-1])))
    shortest = min(map(len, each))
    stride = -(-len(usable) * posterior.design.rows // MAX_CELLS)
    return np.concatenate([chain[:shortest:stride] for chain in each]), len(lengths)


def _parameters(posterior: Posterior) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    design, draws, problem = posterior.design, posterior.draws, posterior.problem
    sds = design.unit * draws.scale * np.sqrt(variances_of_each(design.dynamics, draws.theta))
    scalars = {f"{name.replace(' ', '_')}_sd": sd for name, sd in zip(("noise", *design.shocks), sds, strict=True)}
    if design.model.counts:
        del scalars["noise_sd"]
    if posterior.family == "student":
        scalars["degrees_of_freedom"] = degrees(draws.shape)
    if posterior.family == "negative_binomial":
        scalars["size"] = np.exp(draws.shape)
    if "level" in design.parts:
        scalars["steady_slope"] = design.unit * draws.coefficients[:, design.parts["level"].start]
    variables: dict[str, tuple[tuple[str, ...], np.ndarray]] = {name: ((), values) for name, values in scalars.items()}
    if design.dynamics.order:
        lags = [system_at(design.dynamics, theta, problem.loadings, problem.spread).lags for theta in draws.theta]
        variables["autoregression"] = ("lag",), np.array(lags)
    if "regression" in design.parts:
        standard = draws.coefficients[:, design.parts["regression"]]
        variables["coefficient"] = ("control",), standard * design.unit / design.control_units
    return variables


def _log_likelihood(posterior: Posterior, picks: Indices, links: Matrix) -> Matrix:
    """Of each known value given all the others, in the response's own units so that scales can be compared."""
    design, draws, known = posterior.design, posterior.draws, posterior.design.known
    values, exposure = design.series.response[known], design.series.exposure[: design.rows][known]
    sd, shape = posterior.noise_sd(draws)[picks], draws.shape[picks]
    if design.model.counts:
        return log_density(posterior.family, values, links[:, known], sd, shape, exposure)
    if posterior.family == "gaussian":  # the states integrate out, which steadies the importance weights of `loo`
        densities = leave_one_out(posterior.problem, draws, picks) - np.log(design.unit)
    else:
        densities = log_density(posterior.family, design.link(values, exposure), links[:, known], sd, shape, exposure)
    return densities - np.log(values) if design.logs else densities


def _plain(index: pd.Index) -> np.ndarray:
    """netCDF has no time zones."""
    return (index.tz_convert(None) if getattr(index, "tz", None) else index).to_numpy()
