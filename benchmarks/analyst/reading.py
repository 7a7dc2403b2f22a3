"""`read_series` beside `pandas.read_csv` on clean files. Each reading has its own process, for its peak memory."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from likelier import read_series

SHAPES = {
    "1": [(10_000, 100), (100_000, 10), (500_000, 2), (500, 2_000)],
    "10": [(100_000, 100), (1_000_000, 10)],
}


def write(path: Path, rows: int, columns: int) -> None:
    values = np.random.default_rng(0).lognormal(7, 1, (rows, columns - 1)).round(2)
    times = pd.date_range("1990-01-01", periods=rows, freq="D" if rows <= 10_000 else "h", name="date")
    pd.DataFrame(values, times).add_prefix("market ").to_csv(path)


def measure(read: Callable[[Path], pd.DataFrame], warm_up: Path, path: Path) -> tuple[float, float]:
    """Seconds, and the megabytes by which the process's peak grew."""
    read(warm_up)
    before, start = psutil.Process().memory_info().rss, time.perf_counter()
    read(path)
    seconds = time.perf_counter() - start
    return seconds, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", nargs="+", choices=SHAPES, default=list(SHAPES), help="of cells")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the files between runs")
    arguments = parser.parse_args()
    print("| rows × columns | `read_series` | `read_csv` | ratio | our memory | its memory | ratio |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        folder = arguments.keep or Path(scratch)
        write(warm_up := folder / "small.csv", 100, 3)
        for rows, columns in (shape for size in arguments.millions for shape in SHAPES[size]):
            if not (path := folder / f"{rows}x{columns}.csv").exists():
                pool.apply(write, (path, rows, columns))
            (ours, our_peak), (theirs, their_peak) = (
                np.min([pool.apply(measure, (read, warm_up, path)) for _ in range(2)], axis=0)
                for read in (read_series, pd.read_csv)
            )
            print(
                f"| {rows:,} × {columns:,} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.1f}× "
                f"| {our_peak:.0f} MB | {their_peak:.0f} MB | {our_peak / their_peak:.1f}× |"
            )


if __name__ == "__main__":
    main()
