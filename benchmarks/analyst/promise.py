"""Does `power` keep its promise? Plan on a real panel's past, add the promised effects to its future, and count.

Each plan ranks up to ten markets. Each market is then treated at four later starts, for each duration.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.series.panels import HELD_OUT, TUNING
from benchmarks.series.tables import print_table
from likelier import causal_impact, power, read_series

MARKETS, STARTS = 10, 4
# Rows to plan from, and durations.
BUNDLED = {
    "births, daily": (180, [7, 14, 28]),
    "house sales, monthly": (96, [3, 6, 12]),
    "flights, daily": (150, [7, 14, 21]),
    "cigarettes, yearly": (22, [1, 2]),
    "house listings, monthly": (84, [3, 6]),
}
IN_FOLDER = {
    "chicago_daily": (180, [7, 14, 28]),
    "ansett_weekly": (76, [2, 4, 8]),
    "aus_retail_monthly": (96, [3, 6, 12]),
    "tourism_quarterly": (56, [2, 4]),
}


def experiments(panel: pd.DataFrame, rows: int, durations: list[int], seed: int) -> Iterator[tuple[float, bool, bool]]:
    """Each one's lift, whether it was found, and whether the same window gives a false alarm without it."""
    rng, longest = np.random.default_rng(seed), max(durations)
    first = rng.integers(len(panel) - rows - STARTS * longest + 1)
    panel = panel.iloc[first : first + rows + STARTS * longest].dropna(axis=1)
    panel = panel.iloc[:, rng.permutation(panel.shape[1])[:MARKETS]]
    for market, lifts in power(panel[:rows], durations=durations).ranking.iterrows():
        for start in range(rows, len(panel), longest):
            window = panel.iloc[start - rows : start + longest]
            series = causal_impact(window, market, panel.index[start], end=window.index[-1]).series[rows:]
            # What is expected does not depend on the response after the start, so one fit serves every lift.
            for duration, lift in lifts.items():
                lower, upper = series[["cumulative_lower", "cumulative_upper"]].iloc[duration - 1]
                yield lift, lower + lift * series["observed"][:duration].sum() > 0, lower > 0 or upper < 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with panels/*.csv, for four more panels")
    parser.add_argument("--seed", type=int, default=0, help="picks the markets and the dates")
    arguments = parser.parse_args()
    panels = {name: ((TUNING | HELD_OUT)[name].load().astype(float), *design) for name, design in BUNDLED.items()}
    for name, design in IN_FOLDER.items() if arguments.data else ():
        panels[name] = read_series(arguments.data / "panels" / f"{name}.csv"), *design

    def row(name: str, results: list[tuple[float, bool, bool]]) -> dict[str, object]:
        lifts, found, alarms = np.array(results).T
        figures = {"median lift": f"{np.median(lifts):.1%}", "found": f"{found.mean():.0%}"}
        return {"panel": name, "experiments": len(results), **figures, "false alarms": f"{alarms.mean():.0%}"}

    def rows() -> Iterator[dict[str, object]]:
        everything = []
        for name, design in panels.items():
            everything += (results := list(experiments(*design, arguments.seed)))
            yield row(name, results)
        yield row("all", everything)

    print_table(rows())


if __name__ == "__main__":
    main()
