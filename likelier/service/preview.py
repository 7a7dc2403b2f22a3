"""The chart of an uploaded series, on which somebody picks the response and the date."""

from contextlib import suppress

import altair as alt
import numpy as np
import pandas as pd

from likelier.bsts.series import resolve, tidy
from likelier.errors import InputError
from likelier.reports import theme
from likelier.reports.time_axis import positions, short, x_axis, y_axis

MAX_POINTS = 1400  # two for each pixel


def series_svg(frame: pd.DataFrame, response: str, start: str, narrow: bool) -> str:
    name = resolve(response, frame.columns)
    table = tidy(frame, [name])
    values, times, x = table.column(name), positions(table.index), x_axis(table.index)
    rows = _extremes(values)
    line = alt.Chart(pd.DataFrame({"x": times[rows], "value": values[rows]}))
    layers = [line.mark_line(color=theme.INK, strokeWidth=1.3).encode(x, y_axis("value"))]
    with suppress(InputError):  # the date is empty, half typed or outside the data
        began = alt.Chart(pd.DataFrame({"x": [times[table.locate(start, "start")[0]]]}))
        layers.append(began.mark_rule(color=theme.ORANGE, strokeWidth=2).encode(x))
    chart = theme.styled(alt.layer(*layers, title=short(name)))
    return str(theme.as_svg(chart, narrow=narrow))


def _extremes(values: np.ndarray) -> list[int]:
    """The rows of the lowest and the highest value in each stretch, so that thinning loses no spike."""
    if len(values) <= MAX_POINTS:
        return list(range(len(values)))
    stretches = np.array_split(np.arange(len(values)), MAX_POINTS // 2)
    low, high = np.nan_to_num(values, nan=np.inf), np.nan_to_num(values, nan=-np.inf)
    return sorted({int(row) for rows in stretches for row in (rows[low[rows].argmin()], rows[high[rows].argmax()])})
