"""Each optimizer with its defaults, as a function (space, objective, trials, seed) that runs one search."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks.optimizer.spaces import Objective, Space

Search = Callable[[Space, Objective, int, int], None]


def _likelier(sampler: str, space: Space, objective: Objective, trials: int, seed: int) -> None:
    from likelier import Study

    study = Study(space, sampler=sampler, seed=seed)
    for _ in range(trials):
        trial = study.ask()
        study.tell(trial, objective(trial.params))


def suggest(trial: Any, space: Space) -> dict[str, Any]:
    """The parameters of an Optuna or Rustuna trial."""
    params = {}
    for name, about in space.items():
        if about["type"] == "choice":
            params[name] = trial.suggest_categorical(name, about["values"])
        else:
            number = trial.suggest_int if about["type"] == "int" else trial.suggest_float
            params[name] = number(name, about["low"], about["high"], log=about["log"])
    return params


def in_optuna(home: Any, sampler: str, space: Space, objective: Objective, trials: int, seed: int) -> None:
    """With the `sampler` of the module `home`, or else of Optuna."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=getattr(home or optuna.samplers, sampler)(seed=seed))
    study.optimize(lambda trial: objective(suggest(trial, space)), n_trials=trials)


def _rustuna(space: Space, objective: Objective, trials: int, seed: int) -> None:
    import rustuna

    study = rustuna.create_study(sampler=rustuna.samplers.TPESampler(seed=seed))
    study.optimize(lambda trial: objective(suggest(trial, space)), n_trials=trials)


def in_skopt(minimize: Any, space: Space, objective: Objective, trials: int, seed: int) -> None:
    """With `minimize` in place of scikit-optimize's `gp_minimize`, if it is given."""
    import skopt

    def dimension(about: dict[str, Any]) -> Any:
        if about["type"] == "choice":
            return skopt.space.Categorical(about["values"])
        number = skopt.space.Integer if about["type"] == "int" else skopt.space.Real
        return number(about["low"], about["high"], prior="log-uniform" if about["log"] else "uniform")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        (minimize or skopt.gp_minimize)(
            lambda point: objective(dict(zip(space, point, strict=True))),
            [dimension(about) for about in space.values()],
            n_calls=trials,
            random_state=seed,
        )


OURS: dict[str, Search] = {name: partial(_likelier, name) for name in ("gp", "tpe")}
# name: (search, the package whose version is recorded)
PEERS: dict[str, tuple[Search, str]] = {
    "optuna-gp": (partial(in_optuna, None, "GPSampler"), "optuna"),
    "optuna-tpe": (partial(in_optuna, None, "TPESampler"), "optuna"),
    "rustuna": (_rustuna, "rustuna"),
    "random": (partial(in_optuna, None, "RandomSampler"), "optuna"),
    "skopt": (partial(in_skopt, None), "scikit-optimize"),
}
