"""Run our samplers on each kind of problem, and print how they compare with Optuna's recorded runs."""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.kinds import runs
from benchmarks.kinds.problems import Problem, problems
from benchmarks.kinds.record import recorded
from benchmarks.kinds.tools import OURS
from benchmarks.optimizer.curves import geometric_mean, trials_saved
from benchmarks.optimizer.problems import LCBENCH_EPOCHS

SETTLING = 20  # trials, after which failures count


def figures(sampler: str, problem: Problem, seeds: int) -> dict[str, float]:
    """The cells of one problem's row, by heading."""

    @cache
    def ours(plainly: bool = False) -> np.ndarray:
        return np.array([runs.curve(sampler, problem, seed, plainly) for seed in range(seeds)])

    theirs = {peer: np.array(list(recorded(peer, problem).values())) for peer in runs.peers_for(problem)}
    if problem.kind == "failing":
        return {
            f"% that fail, {name}": 100 * np.mean(failed[:, -1] - failed[:, SETTLING - 1]) / (runs.TRIALS - SETTLING)
            for name, failed in {sampler: ours(), **theirs}.items()
        }
    if problem.kind == "pruning":
        unpruned = np.repeat(ours(plainly=True), LCBENCH_EPOCHS, axis=1)
        unpruned = np.roll(unpruned, LCBENCH_EPOCHS - 1, axis=1)  # a trial's result comes with its last epoch
        unpruned[:, : LCBENCH_EPOCHS - 1] = runs.NOTHING_YET
        third = unpruned.shape[1] // 3 - 1
        return {
            "error, unpruned": np.median(unpruned[:, -1]),
            "error at a third of its epochs: unpruned": np.median(unpruned[:, third]),
            "pruned": np.median(ours()[:, third]),
            "Hyperband": np.median(theirs["optuna-tpe"][:, third]),
            "epochs saved over unpruned": trials_saved(ours(), unpruned[:, : runs.PRUNED_EPOCHS]),
            "over Hyperband": trials_saved(ours(), theirs["optuna-tpe"]),
        }
    saved = {f"trials saved over {peer}": trials_saved(ours(), theirs[peer]) for peer in theirs}
    if problem.kind == "batches":
        return {"trials needed ÷ one at a time": trials_saved(ours(plainly=True), ours()), **saved}
    return saved | {"over the better": min(saved.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sampler", nargs="+", choices=OURS, default=OURS)
    parser.add_argument("--data", type=Path, help="the folder that holds lcbench/")
    parser.add_argument("--problems", nargs="+", default=[""], help="parts of names, such as noisy or objectives")
    parser.add_argument("--seeds", type=int, default=11)
    options = parser.parse_args()

    threadpool_limits(1)
    chosen = problems(options.data, options.problems)
    for sampler in options.sampler:
        headings: list[str] = []
        for kind in dict.fromkeys(problem.kind for problem in chosen):
            rows = {each.name: figures(sampler, each, options.seeds) for each in chosen if each.kind == kind}
            if headings != (headings := list(next(iter(rows.values())))):
                print(f"\n| `{sampler}` | {' | '.join(headings)} |\n{'|---' * (1 + len(headings))}|")
            mean = np.mean if kind == "failing" else geometric_mean
            overall = {heading: mean([row[heading] for row in rows.values()]) for heading in headings}
            for name, row in {f"**{kind}**": overall, **rows}.items():
                print(f"| {name} | {' | '.join(f'{cell:.2f}' for cell in row.values())} |", flush=True)


if __name__ == "__main__":
    main()
