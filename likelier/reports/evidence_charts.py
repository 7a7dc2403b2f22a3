"""Charts of placebos, backtests and plans."""

from typing import TYPE_CHECKING

import altair as alt
import numpy as np
import pandas as pd

from likelier.bsts.backtest import NAIVE
from likelier.reports.theme import BAND_OPACITY, BLUE, GREY, INK, MUTED, ORANGE, PALETTE, RED, styled
from likelier.reports.time_axis import observed_line, short, stride, thinned, x_axis, y_axis

if TYPE_CHECKING:
    from likelier.bsts.backtest import Backtest
    from likelier.bsts.placebos import Placebos
    from likelier.bsts.power import Power

FURTHEST_SCORE = 8  # a point beyond is drawn at the edge
MOST_ORIGINS, MOST_MARKETS = 10, 20


def placebo_chart(placebos: Placebos) -> alt.LayerChart:
    """Every placebo and the measured effect, in margins of error. The shaded ones are not significant."""
    table, real = placebos.table, "This analysis"
    points = pd.DataFrame(
        {
            "row": [real, *table["kind"].map({"earlier date": "Earlier dates", "untreated series": "Other series"})],
            "score": np.clip([placebos.score, *table["score"]], -FURTHEST_SCORE, FURTHEST_SCORE),
            "colour": [ORANGE, *np.where(table["significant"], RED, GREY).tolist()],
            "size": [170] + [60] * len(table),
            "lift": np.r_[0, (np.arange(len(table)) % 3 - 1) * 0.5],
        }
    )
    reach = max(1.1 * points["score"].abs().max(), 2)
    x = alt.X("score:Q", title="Effect, in margins of error", scale=alt.Scale(domain=[-reach, reach], nice=False))
    x = x.axis(tickMinStep=1, format="d")
    chance = alt.Chart(pd.DataFrame({"score": [-1], "to": [1]})).mark_rect(color=BLUE, opacity=0.08).encode(x, x2="to")
    dots = (
        alt.Chart(points)
        .mark_circle(opacity=0.9, stroke="white", strokeWidth=0.8)
        .encode(
            x,
            alt.Y("row:N", title=None, sort=None).axis(labelColor=INK),
            alt.YOffset("lift:Q", scale=alt.Scale(domain=[-1.3, 1.3])),
            alt.Color("colour:N", scale=None),
            alt.Size("size:Q", scale=None),
        )
    )
    title = alt.Title("The effect among its placebos", subtitle="Outside the shading is significant.")
    return styled((chance + dots).properties(title=title, height=42 * points["row"].nunique()))


def backtest_chart(backtest: Backtest) -> alt.LayerChart:
    """The best model's forecasts against what followed; of those that overlap, only the latest."""
    name = backtest.scores["interval_score"].drop(NAIVE).idxmin()
    own = backtest.forecasts[backtest.forecasts["model"] == name]
    blocks: list[pd.DataFrame] = []
    for _, block in reversed(list(own.groupby("origin"))):
        if not blocks or block["time"].iloc[-1] < blocks[0].index[0]:
            blocks.insert(0, block.set_index("time")[["observed", "expected", "lower", "upper"]])
    blocks = blocks[-MOST_ORIGINS:] if backtest.horizon > 1 else [pd.concat(blocks)]
    size = stride(sum(map(len, blocks)), backtest.period)
    points = pd.concat([thinned(block, size).assign(block=at) for at, block in enumerate(blocks)], ignore_index=True)
    base = alt.Chart(points).encode(x_axis(pd.concat(blocks).index))
    band = base.mark_area(color=BLUE, opacity=BAND_OPACITY).encode(y_axis("lower"), y2="upper:Q", detail="block:N")
    line = base.mark_line(color=BLUE).encode(y_axis("expected"), detail="block:N")
    label = f"Forecast, with {100 * backtest.level:g}% interval"
    chart = band + line + observed_line(base, points["observed"], "Observed", label)
    return styled(chart.properties(title=f"Past forecasts of {short(backtest.response, 30)}", height=200))


def power_chart(power: Power) -> alt.Chart:
    """The smallest effect by duration or, for several markets, by market."""
    markets = power.table["market"].unique()[:MOST_MARKETS]
    table = power.table[power.table["market"].isin(markets)]
    relative = table["relative_effect"].notna().any()
    points = table.assign(size=table["relative_effect" if relative else "average_effect"])
    title = f"Smallest effect found {power.power:.0%} of the time"
    axis = alt.Axis(format=".1~%" if relative else ",~r", tickCount=5, grid=True)
    duration = f"{power.period.capitalize()}s"
    if len(markets) == 1:
        x = alt.X("duration:Q", title=duration, axis=alt.Axis(values=points["duration"].tolist(), format="d"))
        return styled(
            alt.Chart(points, title=title).mark_line(point=True).encode(x, alt.Y("size:Q", title=None, axis=axis))
        )
    y = alt.Y("market:N", title=None, sort=None, axis=alt.Axis(labelColor=INK, labelLimit=150, grid=True))
    colour = alt.Color(
        "duration:N", title=duration, scale=alt.Scale(range=PALETTE), legend=alt.Legend(titleColor=MUTED)
    )
    dots = alt.Chart(points, title=title, height=20 * len(markets)).mark_circle(size=70, opacity=0.9)
    return styled(dots.encode(alt.X("size:Q", title=None, axis=axis), y, colour))
