"""Likelier and Optuna behind one set of calls, each with its defaults."""

import math
import warnings
from typing import Any

from benchmarks.kinds.problems import Params, Problem
from benchmarks.optimizer.optimizers import suggest

OURS = ("gp", "tpe")
PEERS = ("optuna-gp", "optuna-tpe")


class Likelier:
    def __init__(self, sampler: str, problem: Problem, seed: int) -> None:
        from likelier import Study

        self._objectives = [f"f{i}" for i in range(len(problem.reference))]
        direction = dict.fromkeys(self._objectives, "minimize") or "minimize"
        self._study = Study(problem.space, sampler=sampler, seed=seed, direction=direction, noisy=problem.noise > 0)

    def ask(self, count: int = 1) -> list[tuple[Any, Params]]:
        return [(trial, trial.params) for trial in self._study.ask_batch(count)]

    def tell(self, trial: Any, value: Any, constraints: list[float] | None = None) -> None:
        told = dict(zip(self._objectives, value, strict=True)) if self._objectives else value
        self._study.tell(trial, told, constraints=constraints)

    def stops(self, trial: Any, step: int, value: float) -> bool:
        trial.report(step, value)
        if stopped := trial.should_stop():
            self._study.tell(trial, value)
        return stopped

    def best(self) -> int:
        return self._study.best.number


class Optuna:
    def __init__(self, sampler: str, problem: Problem, seed: int) -> None:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        warnings.filterwarnings("ignore", module="optuna|benchmarks")
        self._space, self._states = problem.space, optuna.trial.TrialState
        self._study = optuna.create_study(
            study_name=str(seed),  # Hyperband's brackets follow from the name
            directions=["minimize"] * max(len(problem.reference), 1),
            sampler={"gp": optuna.samplers.GPSampler, "tpe": optuna.samplers.TPESampler}[sampler](seed=seed),
            pruner=optuna.pruners.HyperbandPruner(),
        )

    def ask(self, count: int = 1) -> list[tuple[Any, Params]]:
        asked = []
        for _ in range(count):
            trial, params = self._study.ask(), {}
            for name, about in self._space.items():
                if all(params.get(parent) in values for parent, values in about.get("when", {}).items()):
                    params |= suggest(trial, {name: about})
            asked.append((trial, params))
        return asked

    def tell(self, trial: Any, value: Any, constraints: list[float] | None = None) -> None:
        for index, excess in enumerate(constraints or ()):
            trial.set_constraint(str(index), excess)
        if isinstance(value, float) and math.isnan(value):
            self._study.tell(trial, state=self._states.FAIL)
        else:
            self._study.tell(trial, value)

    def stops(self, trial: Any, step: int, value: float) -> bool:
        trial.report(value, step)
        if stopped := trial.should_prune():
            self._study.tell(trial, state=self._states.PRUNED)
        return stopped

    def best(self) -> int:
        return self._study.best_trial.number


Tool = Likelier | Optuna


def start(name: str, problem: Problem, seed: int) -> Tool:
    return Likelier(name, problem, seed) if name in OURS else Optuna(name.removeprefix("optuna-"), problem, seed)
