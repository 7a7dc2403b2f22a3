"""Record a peer's curves, once. Curves that are on record already are not run again."""

import argparse
import sys
import time
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.optimizer import curves
from benchmarks.optimizer.optimizers import PEERS
from benchmarks.optimizer.problems import problems


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="+", choices=PEERS)
    parser.add_argument("--data", type=Path, help="the folder that holds lcbench/")
    parser.add_argument("--problems", nargs="+", default=["development"], help="development, set-aside, kinds or names")
    parser.add_argument("--seeds", type=int, default=21)
    parser.add_argument("--budget", type=int, default=60)
    options = parser.parse_args()

    threadpool_limits(1)
    for peer in options.peers:
        search, package = PEERS[peer]
        path = curves.RECORDED / f"{peer}.csv"
        known = curves.recorded(path, options.budget)
        for problem in problems(options.data):
            if not problem.is_among(options.problems):
                continue
            started = time.process_time()
            for seed in sorted(set(range(options.seeds)) - set(known[problem.name])):
                curve = curves.run(search, problem, options.budget, seed)
                curves.record(path, f"{package} {version(package)}", problem, seed, curve)
            print(f"{peer} on {problem.name}: {time.process_time() - started:.1f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
