"""CPU time, on one core, of an analysis with its evidence and of `power`, beside plain fits in BOOM."""

import argparse
import os
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.series.peers import boom
from benchmarks.series.speed import simulated
from likelier import backtest, causal_impact, power


def markets(count: int = 50, days: int = 730) -> pd.DataFrame:
    """Markets that share a wandering demand and a weekly pattern, each with its own size, drift and noise."""
    rng, t = np.random.default_rng(0), np.arange(days)[:, None]
    shared = rng.normal(0, 0.01, (days, 3)).cumsum(axis=0) @ rng.uniform(0, 1, (3, count))
    week = rng.uniform(0.05, 0.2, count) * (t % 7 > 4)
    own = rng.normal(0, 0.002, (days, count)).cumsum(axis=0) + rng.normal(
        0, rng.uniform(0.02, 0.1, count), (days, count)
    )
    values = np.exp(rng.normal(7, 1, count) + shared + week + own)
    return pd.DataFrame(values, pd.date_range("2024-01-01", periods=days)).add_prefix("market ")


def evidence(data: pd.DataFrame) -> None:
    assert len(causal_impact(data, "y", data.index[500]).placebos().table) == 30
    backtest(data[:500], "y", len(data) - 500, origins=10)


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", nargs="+", choices=["evidence", "power"], default=["evidence", "power"])
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    causal_impact(markets(3, 60), "market 0", "2024-02-20")  # loads the compiled code
    jobs = {"evidence": (evidence, simulated(500, 10, 7), 500), "power": (power, markets(), 702)}
    print("| work | ours, s | one fit in BOOM, s | ours, in BOOM fits |\n|---|---|---|---|")
    for name in arguments.work:
        work, data, before = jobs[name]
        ours, peer = seconds(partial(work, data)), seconds(partial(boom, data, before, 7))
        print(f"| {name} | {ours:.2f} | {peer:.2f} | {ours / peer:.1f} |", flush=True)


if __name__ == "__main__":
    main()
