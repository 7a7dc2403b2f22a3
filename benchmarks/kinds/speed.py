"""CPU time of an ask and a tell on each kind of problem, on one thread, beside Optuna's sampler of the same kind."""

import argparse
import time
from dataclasses import replace
from itertools import islice

from threadpoolctl import threadpool_limits

from benchmarks.kinds import runs
from benchmarks.kinds.problems import Problem, problems
from benchmarks.kinds.tools import OURS, Tool, start

TIMED = ("three-models", "noisy: hartmann", "pressure-vessel", "concave", "dtlz2", "batches: hartmann", "wall")


def milliseconds(name: str, problem: Problem, first: int, last: int) -> float:
    """The mean over trials `first` to `last` of a search, less the objective's own time."""
    spent = 0.0

    def objective(params: dict) -> float:
        nonlocal spent
        started = time.process_time()
        value = problem.objective(params)
        spent += time.process_time() - started
        return value

    tool: Tool = start(name, problem, seed=0)
    steps = runs.trials(tool, replace(problem, objective=objective), 0, runs.BATCH if problem.kind == "batches" else 1)
    list(islice(steps, first))
    spent, started = 0.0, time.process_time()
    list(islice(steps, last - first))
    return (time.process_time() - started - spent) / (last - first) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", nargs="+", choices=OURS, default=OURS)
    options = parser.parse_args()

    threadpool_limits(1)
    print("| kind | sampler | trials | Likelier, ms | Optuna, ms | speed |\n|---|---|---|---|---|---|")
    for sampler in options.sampler:
        for problem in problems(None):
            for first, last in [(40, 64)] if sampler == "gp" else [(40, 64), (160, 240)]:
                if problem.name.endswith(TIMED):
                    ours, theirs = (milliseconds(name, problem, first, last) for name in (sampler, f"optuna-{sampler}"))
                    cells = f"{first} to {last} | {ours:.2f} | {theirs:.1f} | {theirs / ours:.1f}×"
                    print(f"| {problem.kind} | {sampler} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
