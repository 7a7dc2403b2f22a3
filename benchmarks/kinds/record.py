"""Record Optuna's curves, once. Curves that are on record already are not run again."""

import argparse
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.kinds import runs
from benchmarks.kinds.problems import Problem, problems
from benchmarks.kinds.tools import PEERS
from benchmarks.optimizer import curves

RECORDED = Path(__file__).parent / "recorded"


def recorded(peer: str, problem: Problem) -> dict[int, np.ndarray]:
    length = runs.PRUNED_EPOCHS if problem.kind == "pruning" else runs.TRIALS
    return curves.recorded(RECORDED / f"{peer}.csv", length)[problem.name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="+", choices=PEERS)
    parser.add_argument("--data", type=Path, help="the folder that holds lcbench/")
    parser.add_argument("--problems", nargs="+", default=[""], help="parts of names, such as noisy or objectives")
    parser.add_argument("--seeds", type=int, default=11)
    options = parser.parse_args()

    threadpool_limits(1)
    for seed in range(options.seeds):
        for problem in problems(options.data, options.problems):
            for peer in runs.peers_for(problem):
                if peer in options.peers and seed not in recorded(peer, problem):
                    curve = runs.curve(peer, problem, seed)
                    curves.record(RECORDED / f"{peer}.csv", f"optuna {version('optuna')}", problem, seed, curve)
                    print(f"{time.process_time():.0f} s: {peer}, {problem.name}, seed {seed}", file=sys.stderr)


if __name__ == "__main__":
    main()
