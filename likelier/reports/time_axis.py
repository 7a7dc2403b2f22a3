"""What charts over time share: the axis, a line with its band, and fewer points for a long series."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from likelier.reports.theme import BAND_OPACITY, BLUE, INK, MUTED

MOST_POINTS = 700
FEW_POINTS = 40  # up to here each one is marked
_WHOLE_CYCLES = {"hour": (24, 168), "day": (7,), "month": (12,)}


def positions(index: pd.Index) -> np.ndarray:
    """Where labels lie on the axis. Times count as UTC, so a reader in another zone sees the same clock."""
    if isinstance(index, pd.DatetimeIndex):
        return np.asarray(index.tz_localize(None).as_unit("ms").asi8)
    return np.asarray(index)


def x_axis(index: pd.Index, field: str = "x") -> alt.X:
    domain = positions(index[[0, -1]]).tolist()
    axis: dict[str, Any] = {"tickCount": alt.ExprRef(expr="ceil(width / 95)"), "labelFlush": True}
    if not isinstance(index, pd.DatetimeIndex):
        scale = alt.Scale(domain=domain, nice=False)
        return alt.X(f"{field}:Q", title=None, scale=scale, axis=alt.Axis(format="d", tickMinStep=1, **axis))
    days = (index[-1] - index[0]).days
    form = "%Y" if days > 2500 else "%b %Y" if days > 240 else "%-d %b %Y" if days > 7 else "%-d %b %H:%M"
    scale = alt.Scale(type="utc", domain=domain)
    return alt.X(f"{field}:T", title=None, scale=scale, axis=alt.Axis(format=form, **axis))


def y_axis(field: str, *, zero: bool = False) -> alt.Y:
    labels = "abs(datum.value) >= 1e6 ? replace(format(datum.value, '~s'), 'G', 'B') : format(datum.value, ',.6~g')"
    axis = alt.Axis(tickCount=4, labelExpr=labels, minExtent=36)
    return alt.Y(f"{field}:Q", title=None, scale=alt.Scale(zero=zero), axis=axis)


def stride(rows: int, period: str) -> int:
    """How many periods one point stands for. Whole days and weeks keep a season from showing as a false wave."""
    size = -(-rows // MOST_POINTS)
    cycle = max((each for each in _WHOLE_CYCLES.get(period, ()) if size > each / 3), default=1)
    return -(-size // cycle) * cycle


def thinned(frame: pd.DataFrame, size: int, boundary: int = 0) -> pd.DataFrame:
    """Means of `size` rows, none across the row `boundary`, with their place as `x`. Running sums keep their last."""
    frame = frame.assign(x=positions(frame.index))
    if size == 1:
        return frame.reset_index(drop=True)
    groups = frame.groupby((np.arange(len(frame)) - boundary) // size)
    how = {name: "last" if name.startswith("cumulative") else "mean" for name in frame.columns}
    return groups.agg(how).reset_index(drop=True)


def line_with_band(
    base: alt.Chart, middle: str, lower: str, upper: str, colour: str = BLUE, **y: bool
) -> alt.LayerChart:
    band = base.mark_area(color=colour, opacity=BAND_OPACITY).encode(y_axis(lower, **y), y2=f"{upper}:Q")
    return alt.LayerChart(layer=[band, base.mark_line(color=colour).encode(y_axis(middle, **y))])


def observed_line(base: alt.Chart, values: pd.Series, name: str, other: str) -> alt.LayerChart:
    """The data, with a legend for it and for the model's line."""
    colour = alt.Color("line:N", title=None).scale(domain=[name, other], range=[INK, BLUE])
    line = base.transform_calculate(line=repr(name)).mark_line(strokeWidth=1.3).encode(y_axis("observed"), colour)
    known = values.notna()
    alone = known & ~known.shift(fill_value=False) & ~known.shift(-1, fill_value=False)  # a line would not show these
    marked = base.properties(data=base.data[known if len(values) <= FEW_POINTS else alone])
    return alt.LayerChart(layer=[line, marked.mark_circle(color=INK, size=16, opacity=1).encode(y_axis("observed"))])


def zero_line() -> alt.Chart:
    return alt.Chart(pd.DataFrame({"y": [0]})).mark_rule(color=MUTED, strokeWidth=0.8).encode(y_axis("y", zero=True))


def short(name: object, most: int = 48) -> str:
    """A user's name for something, fit for a title."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    return text if len(text) <= most else f"{text[: most - 1]}…"
