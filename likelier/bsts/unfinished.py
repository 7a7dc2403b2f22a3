"""Whether an export was made part of the way through its last period."""

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Matrix, Vector
from likelier.bsts.series import Table

COLLAPSE = 0.8  # of the lowest comparable value
RECENT = 3
CONTROLS_MARGIN, RESPONSE_MARGIN = 1.3, 2.0  # times the largest usual step; the response alone is weaker evidence


def last_period_is_unfinished(table: Table, response: Vector, controls: Matrix, first: int) -> bool:
    """Either it is still running, or its totals collapse as they never have before.

    The response is compared only with itself from row `first` on, so that an effect is not taken for a collapse.
    """
    timeline, last = table.timeline, len(response) - 1
    if timeline.unit == "row" or last <= first or np.isnan(response[-1]):
        return False
    if timeline.locate(pd.Timestamp.now(timeline.zone), "now", last=True)[0] == last and timeline.unit != "workday":
        return True
    cycle = next((round(period) for period in timeline.seasons.values() if 2 * period < last), 1)
    if controls.shape[1] and np.mean(_collapsed(controls, 0, cycle, CONTROLS_MARGIN)) > 0.5:
        return True
    return last - first >= RECENT and bool(_collapsed(response[:, None], first, cycle, RESPONSE_MARGIN)[0])


def _collapsed(values: Matrix, first: int, cycle: int, margin: float) -> np.ndarray:
    """For each column, whether its last value is far below the latest ones, by more than its season explains."""
    last = len(values) - 1
    suspect = values[last] < COLLAPSE * np.fmin.reduce(values[max(last - RECENT, first) : last])
    if cycle > 1:
        suspect |= values[last] < COLLAPSE * values[last - cycle]
    suspect &= (values[last] >= 0) & ~(values[:last] <= 0).any(axis=0)  # only a total can be unfinished
    if not suspect.any():
        return suspect
    with np.errstate(divide="ignore", invalid="ignore"):
        steps = np.diff(np.log(values), axis=0)
        if cycle > 1:
            steps = steps[cycle:] - steps[:-cycle]
    earlier = np.abs(steps[:-1])
    if first:  # the step at the start is the effect, and it comes back a cycle later
        earlier[[row for row in (first - 1, first - 1 - cycle * (cycle > 1)) if 0 <= row < len(earlier)]] = np.nan
    earlier = np.sort(np.where(np.isnan(earlier), 0, earlier), axis=0)
    usual = earlier[int(0.98 * (len(earlier) - 1))] if len(earlier) else np.inf
    return suspect & (-steps[-1] > np.maximum(margin * usual, -np.log(COLLAPSE)))
