"""Switch off each part of the GP's recipe once, and print the trials that it then saves over Optuna's GP."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.optimizer import curves
from benchmarks.optimizer.optimizers import OURS
from benchmarks.optimizer.problems import problems
from likelier.bo.gp import fitting, learning, outlook

FIXED = 1e-3  # a prior's standard deviation that holds its hyperparameter still


def held(**values: float) -> Any:
    """Hold some of the hyperparameters still."""
    means, sds, pessimism = fitting.EXACT
    beliefs = fitting.Beliefs(means._replace(**values), sds._replace(**dict.fromkeys(values, FIXED)), pessimism)
    return patch.object(learning, "EXACT", beliefs)


SWITCHES = {
    "nothing": nullcontext(),
    "the warp of each input": patch.object(fitting, "BEND_SD", FIXED),
    "the warp of the values": held(log_offset=25),
    "the bowl": held(bowl=0),
    "the pessimism": patch.object(learning, "EXACT", fitting.EXACT._replace(pessimism=0.0)),
    "the shared length-scale": patch.multiple(fitting, SHARED_LENGTH_SD=0.0, OWN_LENGTH_SD=1.0),
    "the early start (10 points, not 3)": patch.object(learning, "MIN_ROWS", 10),
    "the growth of boldness": patch.object(outlook, "BOLDNESS_GROWTH", 0.0),
    "the long shots": patch.object(outlook, "AMBITIOUS_SHARE", 0.0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="the folder that holds lcbench/")
    parser.add_argument("--problems", nargs="+", default=["lcbench", "bbob", "sparse"], help="kinds or names")
    parser.add_argument("--seeds", type=int, default=11)
    parser.add_argument("--budget", type=int, default=60)
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the switches' names")
    options = parser.parse_args()

    threadpool_limits(1)
    theirs = curves.recorded(curves.RECORDED / "optuna-gp.csv", options.budget)
    chosen = [problem for problem in problems(options.data) if problem.is_among(options.problems)]
    chosen = [problem for problem in chosen if problem.name in theirs]
    kinds = list(dict.fromkeys(problem.kind for problem in chosen))
    print(f"| switched off | all | {' | '.join(kinds)} |\n{'|---' * (2 + len(kinds))}|")
    for name, switch in SWITCHES.items():
        if not any(part in name for part in options.only):
            continue
        saved: dict[str, list[float]] = {kind: [] for kind in ["all", *kinds]}
        with switch:
            for problem in chosen:
                ours = np.array(
                    [curves.run(OURS["gp"], problem, options.budget, seed) for seed in range(options.seeds)]
                )
                for kind in ("all", problem.kind):
                    saved[kind].append(curves.trials_saved(ours, np.array(list(theirs[problem.name].values()))))
        print(
            f"| {name} | {' | '.join(f'{curves.geometric_mean(each):.2f}×' for each in saved.values())} |", flush=True
        )


if __name__ == "__main__":
    main()
