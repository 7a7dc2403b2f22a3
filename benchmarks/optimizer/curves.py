"""Best-so-far curves: running them, keeping them, and comparing them."""

import csv
import zlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.optimizer.optimizers import Search
from benchmarks.optimizer.problems import Problem

RECORDED = Path(__file__).parent / "recorded"


def run(search: Search, problem: Problem, budget: int, seed: int) -> np.ndarray:
    """The best value after each trial of one search."""
    objective, values = problem.build(), []

    def watched(params: dict[str, Any]) -> float:
        values.append(objective(params))
        return values[-1]

    # Each problem has seeds of its own, so that one lucky start does not count many times.
    search(problem.space, watched, budget, zlib.crc32(f"{problem.name} {seed}".encode()) >> 1)
    return np.array([float(f"{best:.6g}") for best in np.minimum.accumulate(values)])


def record(path: Path, version: str, problem: Problem, seed: int, curve: np.ndarray) -> None:
    """Append a curve to a file, as the trials at which it fell."""
    falls = np.flatnonzero(np.diff(curve, prepend=np.inf))
    with path.open("a", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        if file.tell() == 0:
            writer.writerow(["version", "problem", "budget", "seed", "falls"])
        writer.writerow([version, problem.name, len(curve), seed, " ".join(f"{i}:{curve[i]:.6g}" for i in falls)])


def recorded(path: Path, budget: int) -> dict[str, dict[int, np.ndarray]]:
    """The curves in a file, by problem and seed."""
    curves: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
    for row in csv.DictReader(path.read_text().splitlines() if path.exists() else []):
        if int(row["budget"]) == budget:
            curve = curves[row["problem"]][int(row["seed"])] = np.empty(budget)
            for trial, value in (fall.split(":") for fall in row["falls"].split()):
                curve[int(trial) :] = float(value)
    return curves


def trials_saved(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Their trials ÷ ours to reach a level, from two (seeds, budget) arrays of best-so-far values.

    The six levels are each side's median curve after each third of the budget. Never counts as twice the budget.
    """
    medians = np.median(ours, axis=0), np.median(theirs, axis=0)
    budget = len(medians[0])
    levels = [median[budget * third // 3 - 1] for median in medians for third in (1, 2, 3)]

    def needed(median: np.ndarray, level: float) -> int:
        return int(np.argmax(median <= level)) + 1 if median[-1] <= level else 2 * budget

    return geometric_mean([needed(medians[1], level) / needed(medians[0], level) for level in levels])


def geometric_mean(ratios: list[float]) -> float:
    return float(np.exp(np.mean(np.log(ratios))))
