"""Charts of an impact, a forecast and a model's components."""

from typing import TYPE_CHECKING

import altair as alt
import numpy as np
import pandas as pd

from likelier.bsts.timeline import show
from likelier.bsts.workings import Workings, observed_response
from likelier.reports.theme import BLUE, MUTED, ORANGE, styled
from likelier.reports.time_axis import (
    line_with_band,
    observed_line,
    positions,
    short,
    stride,
    thinned,
    x_axis,
    y_axis,
    zero_line,
)

if TYPE_CHECKING:
    from likelier.bsts.forecast import Forecast
    from likelier.bsts.impact import Impact

LEAST_HISTORY = 180  # rows that are shown, or else
HISTORY_PER_ROW = 4  # so many for each one predicted: more would squeeze the part that matters
_BAND = ("expected", "lower", "upper")
_EFFECT = ("effect", "effect_lower", "effect_upper")
_CUMULATIVE = ("cumulative_effect", "cumulative_lower", "cumulative_upper")


def impact_chart(impact: Impact) -> alt.VConcatChart:
    """Observed against expected, the effect in each period, and its running sum."""
    learnt, first = (impact.series.index.get_loc(label) for label in (impact.fit_end, impact.start))
    hidden = _hidden_history(learnt + 1, len(impact.series) - learnt - 1)
    series = impact.series.copy()
    width = (series["upper"] - series["lower"]).to_numpy()[: learnt + 1]
    # The first predictions have nothing to go on, and their bands would flatten the rest of the chart.
    series.loc[series.index[: learnt + 1][~(width <= 4 * np.nanmedian(width))], [*_BAND, *_EFFECT]] = np.nan
    series.loc[series.index[: first - 1], [*_CUMULATIVE]] = np.nan
    series = series.iloc[hidden:]
    size = stride(len(series), impact.period)
    points = thinned(series, size, first - hidden)
    base = alt.Chart(points).encode(x_axis(series.index))
    marker = _marker(series.index, impact.start)
    band = f"Expected, with {100 * impact.level:g}% interval"
    panels = [
        (marker + line_with_band(base, *_BAND) + observed_line(base, points["observed"], "Observed", band)).properties(
            title=_title(short(impact.response), series.index, hidden, size, impact.period), height=230
        ),
        (marker + zero_line() + line_with_band(base, *_EFFECT, ORANGE, zero=True)).properties(
            title=f"Effect in each {impact.period}: observed minus expected", height=120
        ),
        (marker + zero_line() + line_with_band(base, *_CUMULATIVE, ORANGE, zero=True)).properties(
            title="Cumulative effect", height=120
        ),
    ]
    return styled(alt.vconcat(*panels).resolve_scale(color="independent"))


def forecast_chart(forecast: Forecast) -> alt.LayerChart:
    """The recent past, and the forecast with its interval."""
    past = observed_response(forecast)
    past = past[past.index < forecast.series.index[0]]
    hidden = _hidden_history(len(past), forecast.horizon)
    series = pd.concat([past.iloc[hidden:].to_frame("observed"), forecast.series])
    size = stride(len(series), forecast.period)
    if size == 1:  # the band opens from the last known value, which also shows a horizon of one
        series.loc[past.index[-1], [*_BAND]] = past.iloc[-1]
    points = thinned(series, size, len(past) - hidden)
    base = alt.Chart(points).encode(x_axis(series.index))
    band = f"Forecast, with {100 * forecast.level:g}% interval"
    chart = line_with_band(base, *_BAND) + observed_line(base, points["observed"], "Observed", band)
    title = _title(short(forecast.response), series.index, hidden, size, forecast.period)
    return styled(chart.properties(title=title, height=280))


def components_chart(workings: Workings, period: str) -> alt.VConcatChart:
    """Each part of the model over the periods learnt from. A short season is shown close up."""
    panels = []
    for name, part in workings.components.items():
        title = name[:1].upper() + name[1:]
        cycle = _cycle(part["expected"].to_numpy()) if "season" in name else len(part)
        if 16 * cycle < len(part):
            part, title = part.iloc[-6 * cycle :], f"{title}, in its last six cycles"
        base = alt.Chart(thinned(part, stride(len(part), period))).encode(x_axis(part.index))
        panels.append(line_with_band(base, *_BAND, BLUE).properties(title=short(title), height=80))
    return styled(alt.vconcat(*panels))


def data_chart(data: pd.DataFrame, most: int = 8) -> alt.VConcatChart:
    """The first few series of a table, a panel each, to see what was read."""
    panels = []
    for name in data.columns[:most]:
        points = thinned(data[name].to_frame("observed"), stride(len(data), "period"))
        line = alt.Chart(points).mark_line(strokeWidth=1.2).encode(x_axis(data.index), y_axis("observed"))
        panels.append(line.properties(title=short(name), height=80))
    return styled(alt.vconcat(*panels))


def _cycle(values: np.ndarray) -> int:
    """The length of a season, as the shortest shift that nearly repeats its latest values."""
    for lag in range(2, min(len(values) // 4, 400)):
        if np.var(values[-2 * lag :] - values[-3 * lag : -lag]) < 0.02 * np.var(values[-2 * lag :]):
            return lag
    return len(values)


def _hidden_history(before: int, after: int) -> int:
    shown = max(LEAST_HISTORY, HISTORY_PER_ROW * after)
    return before - shown if before > 1.3 * shown else 0


def _title(text: str, index: pd.Index, hidden: int, size: int, period: str) -> alt.Title:
    remarks = [f"Shown from {show(index[0])}."] * bool(hidden) + [f"Means of {size:,} {period}s."] * (size > 1)
    return alt.Title(text, subtitle=" ".join(remarks) or alt.Undefined)


def _marker(index: pd.Index, start: object) -> alt.LayerChart:
    """Shade the affected periods."""
    left, right = positions(index[[index.get_loc(start), -1]])
    base = alt.Chart(pd.DataFrame({"x": [left], "x2": [right]})).encode(x_axis(index))
    shade = base.mark_rect(color=MUTED, opacity=0.06).encode(x2="x2")
    return alt.LayerChart(layer=[shade, base.mark_rule(color=MUTED, strokeDash=[4, 3])])
