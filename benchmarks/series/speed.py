"""CPU time of a whole `causal_impact` call with 1,000 kept draws, on one thread, beside the peers."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.series import peers
from benchmarks.series.tables import print_table

SHAPES = [(100, 1, 0), (500, 10, 7), (2000, 50, 7), (260, 20, 52), (365, 500, 0)]  # rows, controls, season
AFTER = 30


def simulated(rows: int, controls: int, season: int, seed: int = 0, frequency: str | None = None) -> pd.DataFrame:
    """A wandering level, a season and up to five true controls, the first ones. Without a season it has no dates."""
    rng, n = np.random.default_rng(seed), rows + AFTER
    x = 50 + rng.normal(0, 0.3, (n, controls)).cumsum(axis=0) + rng.normal(size=(n, controls))
    y = 100 + x[:, :5] @ np.linspace(1, 0.6, 5)[:controls] + rng.normal(0, 0.1, n).cumsum() + rng.normal(size=n)
    if season:
        y += 3 * np.sin(2 * np.pi * np.arange(n) / season)
    index = pd.date_range("2010-01-04", periods=n, freq=frequency or {7: "D", 52: "W-MON"}[season]) if season else None
    return pd.DataFrame(np.column_stack([y, x]), index, ["y", *(f"x{number}" for number in range(controls))])


def ours(data: pd.DataFrame, before: int, season: int, default: bool = False):
    from likelier import causal_impact
    from likelier.bsts import Level, Model, Regression, Seasonal

    same = Model([Level(), *[Seasonal(season or 2)] * bool(season), Regression()], scale="linear")
    return causal_impact(data, "y", data.index[before], model=None if default else same)


def seconds(call: Callable[[], object], budget: float = 0.15) -> float:
    """The least CPU time of as many calls as fit in the budget."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def timed(tool: Callable, seeds: int) -> list[float]:
    """For each shape, the median time over several data sets."""
    tool(simulated(50, 2, 7), 50, 7)
    return [
        float(np.median([seconds(partial(tool, simulated(*shape, seed), shape[0], shape[2])) for seed in range(seeds)]))
        for shape in SHAPES
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="data sets of each shape; the median time is shown")
    parser.add_argument("--boom", action="store_true", help="time BOOM too, which takes minutes")
    parser.add_argument("--rust", metavar="PYTHON", help="an interpreter that has bsts-causalimpact (3.13 at most)")
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    times = {"same": timed(ours, arguments.seeds), "default": timed(partial(ours, default=True), arguments.seeds)}
    if arguments.rust:
        program = f"from benchmarks.series.speed import *; print(timed(peers.rust, {arguments.seeds}))"
        times["bsts-causalimpact"] = json.loads(subprocess.check_output([arguments.rust, "-c", program]))
    if arguments.boom:
        times["BOOM"] = timed(peers.boom, arguments.seeds)
    table = []
    for i, (rows, controls, season) in enumerate(SHAPES):
        row = {"rows, controls, season": f"{rows}, {controls}, {season or 'none'}"}
        row |= {f"{name}, ms": f"{1000 * each[i]:,.1f}" for name, each in times.items()}
        row |= {f"{name} ÷ same": f"{each[i] / times['same'][i]:.1f}" for name, each in times.items() if name != "same"}
        sets = [simulated(rows, controls, season, seed) for seed in range(arguments.seeds)]
        checks = [ours(data, rows, season, default).fit.posterior.sample for data in sets for default in (False, True)]
        row["worst R-hat"] = f"{max(np.nanmax(each.r_hat) for each in checks):.3f}"
        row["least ESS"] = f"{min(np.nanmin(each.ess) for each in checks):.0f}"
        table.append(row)
    print_table(table)


if __name__ == "__main__":
    main()
