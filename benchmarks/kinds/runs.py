"""One search of each kind, as a curve that falls when the search does well."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from benchmarks.kinds.problems import Problem
from benchmarks.kinds.tools import PEERS, Tool, start
from benchmarks.optimizer.problems import LCBENCH_EPOCHS
from likelier.bo.pareto import hypervolume

TRIALS = 60
BATCH = 8
PRUNED_EPOCHS = TRIALS * LCBENCH_EPOCHS // 2
NOTHING_YET = 1e30


def curve(name: str, problem: Problem, seed: int, plainly: bool = False) -> np.ndarray:
    """A tool's curve on a problem. `plainly` is without batches and without pruning."""
    seed = zlib.crc32(f"{problem.name} {seed}".encode()) >> 1
    tool = start(name, problem, seed)
    if problem.kind == "pruning" and not plainly:
        return _by_epoch(tool, problem)
    batch = BATCH if problem.kind == "batches" and not plainly else 1
    steps = trials(tool, problem, seed, batch)
    if problem.noise:
        truths: list[float] = []
        return np.array([truths.append(next(steps)) or truths[tool.best()] for _ in range(TRIALS)])
    values = np.array([next(steps) for _ in range(TRIALS)])
    if problem.reference:
        return np.array([-hypervolume(values[: end + 1], np.array(problem.reference, float)) for end in range(TRIALS)])
    if problem.kind == "failing":
        return np.isnan(values).cumsum().astype(float)
    return np.minimum.accumulate(values)


def trials(tool: Tool, problem: Problem, seed: int, batch: int = 1) -> Iterator[float]:
    """Ask and tell without end, and yield each trial's true value."""
    rng = np.random.default_rng(seed)
    while True:
        for trial, params in tool.ask(batch):
            value = problem.objective(params)
            constraints = problem.constraints and problem.constraints(params)
            tool.tell(trial, value + rng.normal(0, problem.noise) if problem.noise else value, constraints)
            yield NOTHING_YET if constraints and max(constraints) > 0 else value


def _by_epoch(tool: Tool, problem: Problem) -> np.ndarray:
    """The best value of a finished trial, after each epoch of training."""
    finals: list[float] = []
    while len(finals) < PRUNED_EPOCHS:
        [(trial, params)] = tool.ask()
        for epoch in range(1, LCBENCH_EPOCHS + 1):
            value = problem.objective(params, epoch)
            finals.append(math.inf)
            if epoch < LCBENCH_EPOCHS and tool.stops(trial, epoch, value):
                break
        else:
            tool.tell(trial, value)
            finals[-1] = value
    return np.minimum(np.minimum.accumulate(finals[:PRUNED_EPOCHS]), NOTHING_YET)


def peers_for(problem: Problem) -> tuple[str, ...]:
    """Optuna's GP learns nothing from a pruned or a failed trial, and batches are measured against one at a time."""
    return ("optuna-tpe",) if problem.kind in ("pruning", "failing", "batches") else PEERS
