"""Medians and central intervals of draws, and tables of them as JSON."""

from typing import Any

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.timeline import show
from likelier.estimate import Estimate

ONE_SD = 0.682689492


def band(draws: Matrix, level: float) -> Matrix:
    """The median, lower and upper ends of each column."""
    ordered = np.sort(draws, axis=0)
    return np.array([(ordered[(len(draws) - 1) // 2] + ordered[len(draws) // 2]) / 2, *_ends(ordered, level)])


def estimate(draws: Vector, level: float) -> Estimate:
    low, high = _ends(np.sort(draws), ONE_SD)
    median, lower, upper = band(draws, level).tolist()
    return Estimate(median, lower, upper, float(high - low) / 2)


def _ends(ordered: Matrix, level: float) -> tuple[Matrix, Matrix]:
    """The ends are draws, so a value is outside exactly when less than a tail's share of draws is beyond it."""
    outside = max(int(np.ceil(len(ordered) * (1 - level) / 2 - 1e-9)) - 1, 0)
    return ordered[outside], ordered[-1 - outside]


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A row each, with its label as `time` and null for what is missing."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return [{"time": show(label), **row} for label, row in zip(table.index, rows, strict=True)]
