"""The structural model in PyMC, with the same priors, for users who want terms or priors of their own.

It follows `bsts.problem` and `bsts.spike_slab`, and works in their units. The states are non-centred.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from likelier.bsts import priors
from likelier.bsts.counts import SIZE_CENTRE, SIZE_WIDTH
from likelier.bsts.defaults import choose
from likelier.bsts.design import Design
from likelier.bsts.mcmc import DEGREES_CENTRE, DEGREES_WIDTH, FEWEST_DEGREES
from likelier.bsts.model import DEFAULT, Model
from likelier.bsts.preparing import known_rows, pick_columns, prepare, with_resolved_names
from likelier.bsts.series import tidy
from likelier.bsts.spike_slab import CONTROLS, POOL
from likelier.errors import needs_extra

with needs_extra("pymc"):
    import pymc as pm
    import pytensor.tensor as pt


def to_pymc(
    model: Model | None, data: pd.DataFrame, response: Hashable, *, controls: Sequence[Hashable] | None = None
) -> pm.Model:
    """The model that `model.fit(data, response)` samples, with what it leaves open chosen in the same way.

    Its variables have the names of `to_arviz()`. `signal` is the response without its noise, on the model's scale.
    """
    design, index = design_of(model, data, response, controls)
    with pm.Model(coords={"time": index}) as built:
        scale, sds, lags = dynamics(design)
        signal = regression(design, scale) + _states(design, scale, sds, lags)
        link = pm.Deterministic("signal", design.centre + design.unit * signal, dims="time")
        _observe(design, link[np.flatnonzero(design.known)], design.unit * sds["noise"])
    return built


def design_of(model: Model | None, data: object, response: object, controls: object) -> tuple[Design, pd.Index]:
    frame, columns = pick_columns(data, response, controls, model)
    table, model = tidy(frame, columns.all), with_resolved_names(model or DEFAULT, columns.controls)
    rows = known_rows(table.columns(columns.responses).sum(axis=1))
    series, _ = prepare(model, table, columns, rows, rows)
    return choose(model, series, seed=0).design, table.index[:rows]


def dynamics(design: Design) -> tuple[Any, dict[str, Any], list[Any]]:
    """σ, the standard deviation of the noise and of each shock, and the autoregression's partial correlations."""
    settings, counts = design.dynamics, design.model.counts
    theta = pm.Normal("theta", settings.centre, settings.width) if len(settings.centre) else pt.zeros(0)
    variances = {"noise": pt.ones(())} | {name: pt.exp(theta[i]) for i, name in enumerate(design.shocks)}
    if "slope" in variances:
        variances["slope"] *= variances["level"]
    scale = pt.ones(())
    if not counts:
        if settings.order:
            variances["noise"] = 1 / (1 + variances["autoregression"])
            variances["autoregression"] *= variances["noise"]
        total = sum(variances.values())
        variances = {name: variance / total for name, variance in variances.items()}
        scale = pt.sqrt(pm.InverseGamma("total_variance", *priors.SCALE, initval=1.0))
    sds = {name: scale * pt.sqrt(variance) for name, variance in variances.items()}
    for name, sd in list(sds.items())[counts:]:
        pm.Deterministic(f"{name.replace(' ', '_')}_sd", design.unit * sd)
    lowest = [settings.least, *[-1.0] * settings.order][: settings.order]
    partials = [low + (1 - low) * pt.sigmoid(theta[len(design.shocks) + lag]) for lag, low in enumerate(lowest)]
    return scale, sds, partials


def regression(design: Design, scale: Any) -> Any:
    """What the steady slope, the seasons, the holidays and the controls add to each period."""
    prior, columns, total = design.prior, design.columns(0, design.series.controls), pt.zeros(design.rows)

    def sd_of(group: int, name: str) -> Any:
        shape, rate = prior.group_shapes[group], prior.group_rates[group]
        return scale * pt.sqrt(pm.InverseGamma(f"{name}_variance", shape, rate, initval=max(rate, 1.0)))

    for name, part in design.parts.items():
        label, group = "slope" if name == "level" else name.replace(" ", "_"), prior.groups[part.start]
        included, mean = _included(design) if group == CONTROLS else np.ones(1), 0.0
        if group == CONTROLS:
            mean = pm.Normal("pool", 0, sd_of(POOL, "pool")) / pt.maximum(included.sum(), 1)
        weights = included * pm.Normal(f"{label}_weights", mean, sd_of(group, label) * np.sqrt(prior.variances[part]))
        if group == CONTROLS:
            pm.modelcontext(None).add_coord("control", [str(each) for each in design.series.names])
            pm.Deterministic("coefficient", weights * design.unit / design.control_units, dims="control")
        elif name == "level":
            pm.Deterministic("steady_slope", design.unit * weights[0])
        total += weights @ columns[part]
    return total


def _included(design: Design) -> Any:
    log_odds = design.prior.log_odds[design.prior.first_control :]
    if not len(free := np.flatnonzero(log_odds < np.inf)):
        return np.ones(len(log_odds))
    included = pt.ones(len(log_odds))[free].set(pm.Bernoulli("included", logit_p=log_odds[free]))
    pm.Potential("model_size", pt.as_tensor(design.prior.log_size)[included.sum().astype(int)])
    return included


def _states(design: Design, scale: Any, sds: dict[str, Any], partials: list[Any]) -> Any:
    n, settings = design.rows, design.dynamics
    steps = sds["level"] * pm.Normal("level_shocks", shape=n - 1) if "level" in sds else pt.zeros(n - 1)
    if "slope" in sds:
        steps += _fading(sds["slope"] * pm.Normal("slope_shocks", shape=n - 1), settings.damping, n - 1)
    first = pm.Normal("first_level", 0, scale * np.sqrt(settings.first_level))
    total = first + pt.concatenate([pt.zeros(1), steps.cumsum()])
    if partials:
        total += _autoregression(sds["autoregression"], partials, n)
    columns = design.columns(0, design.series.controls)
    for name in design.walks:
        variances, loadings = design.prior.variances[design.parts[name]], columns[design.parts[name], 1:]
        shocks = pm.Normal(f"{name.replace(' ', '_')}_shocks", shape=loadings.shape)
        walks = sds[name] * np.sqrt(variances / variances.sum())[:, None] * shocks.cumsum(axis=1)
        total = total[1:].inc((walks * loadings).sum(axis=0))
    return total


def _autoregression(sd: Any, partials: list[Any], n: int) -> Any:
    lags: list[Any] = []
    for partial in partials:  # Durbin and Levinson
        lags = [near - partial * far for near, far in zip(lags, reversed(lags), strict=True)] + [partial]
    pm.modelcontext(None).add_coord("lag", 1 + np.arange(len(lags)))
    weights = pm.Deterministic("autoregression", pt.stack(lags), dims="lag")
    if len(lags) == 1:
        return _fading(sd * pm.Normal("autoregression_shocks", shape=n), lags[0], n)
    start = pm.Normal.dist(0, sd / pt.sqrt(pt.prod(1 - pt.stack(partials) ** 2)), shape=len(lags))
    return pm.AR("lingering", weights, sd, init_dist=start, ar_order=len(lags), steps=n - 1)[len(lags) - 1 :]


def _fading(shocks: Any, rate: Any, n: int) -> Any:
    """The stationary x[t] = rate × x[t - 1] + shocks[t]. Doubling takes log n vector steps, where a scan takes n."""
    path = shocks[0].set(shocks[0] / pt.sqrt(1 - rate**2))
    for reach in (2**power for power in range((n - 1).bit_length())):
        path = path[reach:].inc(rate**reach * path[:-reach])
    return path


def _observe(design: Design, link: Any, noise_sd: Any) -> None:
    family = design.model.family
    values, exposure = design.series.response[design.known], design.series.exposure[design.known]
    if family == "binomial":
        pm.Binomial("observed", exposure, logit_p=link, observed=values)
    elif family == "poisson":
        pm.Poisson("observed", exposure * pt.exp(link), observed=values)
    elif family == "negative_binomial":
        size = pm.LogNormal("size", SIZE_CENTRE, SIZE_WIDTH)
        pm.NegativeBinomial("observed", mu=exposure * pt.exp(link), alpha=size, observed=values)
    elif family == "student":
        extra = pm.LogNormal("extra_degrees", DEGREES_CENTRE, DEGREES_WIDTH)
        degrees = pm.Deterministic("degrees_of_freedom", FEWEST_DEGREES + extra)
        pm.StudentT("observed", degrees, mu=link, sigma=noise_sd, observed=design.link(values, exposure))
    else:
        pm.Normal("observed", link, noise_sd, observed=design.link(values, exposure))
