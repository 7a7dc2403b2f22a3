"""What a user of scikit-optimize, Optuna or PyMC gains by changing to our adapters. CPU time, on one thread."""

import argparse
import logging
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import optuna
from threadpoolctl import threadpool_limits

from benchmarks.optimizer import curves
from benchmarks.optimizer.optimizers import OURS, in_optuna, in_skopt
from benchmarks.optimizer.problems import problems
from benchmarks.optimizer.speed import milliseconds, optunas_step
from benchmarks.series.speed import simulated
from benchmarks.series.tables import print_table
from likelier.integrations import optuna as adapters

BUDGET = 60
SAMPLERS = {"gp": "GPSampler", "tpe": "TPESampler"}


def timed[T](call: Callable[[], T]) -> tuple[T, float]:
    started = time.process_time()
    return call(), time.process_time() - started


def beside_skopt(data: Path | None) -> list[dict[str, str]]:
    import skopt

    from likelier.integrations.skopt import gp_minimize

    recorded, rows = curves.recorded(curves.RECORDED / "skopt.csv", BUDGET), []
    for problem in (each for each in problems(data) if each.name in recorded):
        run = partial(curves.run, partial(in_skopt, gp_minimize), problem, BUDGET)
        ours = np.array([run(seed) for seed in range(21)])
        mine, theirs = (
            timed(partial(curves.run, partial(in_skopt, minimize), problem, BUDGET, 0))[1]
            for minimize in (gp_minimize, skopt.gp_minimize)
        )
        saved = curves.trials_saved(ours, np.array(list(recorded[problem.name].values())))
        rows.append(
            {"`gp_minimize`, 60 calls": problem.name, "ours, s": f"{mine:.2f}", "theirs, s": f"{theirs:.1f}"}
            | {"speed": f"{theirs / mine:.0f}×", "trials saved": f"{saved:.2f}×"}
        )
    return rows


def trials_inside_optuna(data: Path | None) -> list[dict[str, str]]:
    chosen, rows = [each for each in problems(data) if each.is_among(["lcbench", "bbob"])], []
    for name, sampler in SAMPLERS.items():
        recorded = curves.recorded(curves.RECORDED / f"optuna-{name}.csv", BUDGET)
        row = {"trials saved over Optuna's own": name}
        for where, search in {"in Optuna": partial(in_optuna, adapters, sampler), "in a `Study`": OURS[name]}.items():
            saved = [
                curves.trials_saved(
                    np.array([curves.run(search, problem, BUDGET, seed) for seed in range(11)]),
                    np.array(list(recorded[problem.name].values())),
                )
                for problem in chosen
            ]
            row[where] = f"{curves.geometric_mean(saved):.2f}×"
        rows.append(row)
    return rows


def asks_inside_optuna(_: object) -> list[dict[str, str]]:
    rows = []
    for name, sampler in SAMPLERS.items():
        for trials in (200, 1000):
            ours, theirs = (
                milliseconds(optunas_step(6, trials, getattr(home, sampler)(seed=0)), asks)
                for home, asks in ((adapters, 40), (optuna.samplers, 3 if name == "gp" else 40))
            )
            rows.append(
                {"an ask and a tell in Optuna": f"{name}, {trials:,} trials", "ours, ms": f"{ours:.2f}"}
                | {"theirs, ms": f"{theirs:,.1f}", "speed": f"{theirs / ours:.0f}×"}
            )
    return rows


def beside_pymc(_: object) -> list[dict[str, str]]:
    """The least bulk ESS of the two standard deviations and the coefficients. PyMC's compiling is not counted."""
    import arviz
    import pymc as pm

    from likelier.bsts import Level, Model, Regression
    from likelier.integrations.pymc import design_of, dynamics, regression, to_pymc

    model, rows = Model([Level(), Regression(forced=True)], scale="linear"), []

    def marginalized(data) -> pm.Model:
        design, _ = design_of(model, data, "y", None)
        earlier = np.minimum.outer(*[np.arange(design.rows)] * 2)
        with pm.Model() as built:
            scale, sds, _ = dynamics(design)
            covariance = scale**2 * design.dynamics.first_level + sds["level"] ** 2 * earlier
            covariance += sds["noise"] ** 2 * np.eye(design.rows)
            values = (design.series.response - design.centre) / design.unit
            pm.MvNormal("observed", regression(design, scale), covariance, observed=values)
        return built

    def least_ess(draws) -> float:
        ess = arviz.ess(draws, var_names=["noise_sd", "level_sd", "coefficient"])
        return min(float(each.min()) for each in ess.data_vars.values())

    for length, controls in ((100, 3), (300, 10)):
        data = simulated(length, controls, 0)[:length]
        model.fit(data, "y")
        fit, seconds = timed(partial(model.fit, data, "y", draws=4000))
        rates = {"ours": least_ess(fit.to_arviz()) / seconds}
        for form, built in {"non-centred": to_pymc(model, data, "y"), "marginalized": marginalized(data)}.items():
            draws = pm.sample(500, tune=500, chains=2, cores=1, model=built, random_seed=0, progressbar=False)
            rates[form] = least_ess(draws) / draws.posterior.attrs["sampling_time"]
        rows.append(
            {"effective draws a second": f"{length} rows, {controls} controls"}
            | {form: f"{rate:,.1f}" for form, rate in rates.items()}
            | {"speed over the faster": f"{rates.pop('ours') / max(rates.values()):,.0f}×"}
        )
    return rows


PARTS = {"skopt": beside_skopt, "trials": trials_inside_optuna, "asks": asks_inside_optuna, "pymc": beside_pymc}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds lcbench/")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    threadpool_limits(1)
    for part in options.only:
        print_table(PARTS[part](options.data))


if __name__ == "__main__":
    main()
