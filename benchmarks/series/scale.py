"""How time and memory grow with the rows, what `update` costs, and selection among 500 controls."""

import argparse
import resource
import time
import tracemalloc
from functools import partial

import numpy as np

from benchmarks.series.speed import ours, seconds, simulated
from benchmarks.series.tables import print_table
from likelier.bsts import Level, Model, Regression, Seasonal


def growth() -> None:
    table = []
    for rows in (1_000, 10_000):
        data = simulated(rows, 10, 7)
        call = partial(ours, data, rows, 7)
        call()
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        fit = Model([Level(), Seasonal(7), Regression()], scale="linear").fit(data[:rows], "y")
        updates = [seconds(partial(fit.update, data[row : row + 1]), 1e-9) for row in range(rows, rows + 9)]
        table.append(
            {"rows": f"{rows:,}", "ms": f"{1000 * seconds(call):,.0f}", "peak MB": f"{peak / 1e6:.1f}"}
            | {"update with a row, ms": f"{1000 * np.median(updates):.1f}"}
        )
    print_table(table)


def selection() -> None:
    found = [ours(simulated(365, 500, 0, seed), 365, 0, default=True).inclusion for seed in range(10)]
    least, others = min(each[:5].min() for each in found), max((each[5:] > 0.5).sum() for each in found)
    print_table(
        [{"data sets": 10, "least inclusion of a true control": f"{least:.2f}", "most others above 0.5": others}]
    )


def hourly() -> None:
    data, start = simulated(100_000, 3, 24, frequency="h"), time.process_time()
    impact = ours(data, 100_000, 24, default=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    row = {
        "hourly rows": "100,000",
        "CPU seconds": f"{time.process_time() - start:.0f}",
        "process's peak MB": f"{peak:,.0f}",
    }
    print_table([row | {"mixed": impact.fit.posterior.sample.mixed}])


if __name__ == "__main__":
    parts = {"growth": growth, "selection": selection, "hourly": hourly}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for part in [parts[only]] if only else parts.values():
        part()
