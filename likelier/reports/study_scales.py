"""What the charts of a study share: their data, their axes, and panels side by side."""

import json
from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np

from likelier.bo.parameters import Choice, Parameter
from likelier.bo.space import Array
from likelier.reports.theme import NARROW, WIDE

MAX_MARKS = 1500  # in one panel
AXIS_ROOM = 62  # pixels between the plotting areas of two panels


def table(**columns: Any) -> alt.Chart:
    """A chart of these equally long columns."""
    lists = [column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values()]
    # As a plain dict, since Altair would check every row of a `Data` against its schema.
    return alt.Chart({"values": [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]})


def thinned(count: int, most: int = MAX_MARKS) -> Any:
    """At most `most` indices, evenly spread, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def short(text: str, most: int = 36) -> str:
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - most // 2 :]}"


def labels(values: Sequence[Any]) -> list[str]:
    """Distinct text for each of a parameter's values."""
    plain = [f"{value:.3g}" if isinstance(value, float) else str(value) for value in values]
    return plain if len(set(plain)) == len(plain) else [json.dumps(value, ensure_ascii=False) for value in values]


def on_a_line(parameter: Parameter) -> bool:
    """Whether a parameter is drawn along a numeric axis, and not as separate values."""
    return not isinstance(parameter, Choice) and not 0 < parameter.levels <= 6


def along(parameter: Parameter) -> dict[str, Any]:
    """The `scale` and `axis` for a range."""
    assert not isinstance(parameter, Choice)
    domain = [float(parameter.low), float(parameter.high)]
    scale = alt.Scale(type="log" if parameter.log else "linear", domain=domain, nice=False, zero=False, clamp=True)
    return {"scale": scale, "axis": _axis(parameter.low, parameter.high, parameter.log)}


def value_range(values: Array, sign: float) -> tuple[float, float, bool]:
    """The ends of an axis for an objective, and whether it is logarithmic. Absurdly bad values lie beyond it."""
    costs = sign * values
    best, typical = costs.min(), np.quantile(costs, 0.8, method="lower")
    log = bool(sign > 0 and best > 0 and typical > 100 * best)
    if typical > best:
        # A long search gathers near the best, so only a gap among the worst values marks what is absurd.
        tail = np.sort(costs[costs >= typical]) - best
        leaps = tail[1:] > (1000 if log else 10) * tail[:-1]
        costs = np.array([best, best + tail[leaps.argmax() if leaps.any() else -1]])
    low, high = sorted([float(sign * costs.min()), float(sign * costs.max())])
    if log:
        return low / 1.3, high * 1.3, True
    margin = 0.04 * (high - low) or 0.1 * abs(low) or 1.0
    return low - margin, high + margin, False


def across(values: Array, sign: float) -> dict[str, Any]:
    """The `scale` and `axis` for an objective. Values beyond it are drawn at its edge."""
    low, high, log = value_range(values, sign)
    scale = alt.Scale(type="log" if log else "linear", domain=[low, high], nice=False, zero=False, clamp=True)
    return {"scale": scale, "axis": _axis(low, high, log)}


def _axis(low: float, high: float, log: bool) -> alt.Axis:
    if log and high > 50 * low:
        powers = np.arange(np.ceil(np.log10(low) - 1e-9), np.log10(high) + 1e-9)
        return alt.Axis(values=(10.0 ** powers[:: 1 + len(powers) // 6]).tolist(), format="~g")
    extreme = not 1e-4 < max(abs(low), abs(high)) < 1e7
    return alt.Axis(tickCount=5, format=".12~g" if log else "~e" if extreme else alt.Undefined, labelOverlap=True)


def panel_width(columns: int) -> int:
    return NARROW if columns == 1 else (WIDE - AXIS_ROOM * (columns - 1)) // columns


def side_by_side(panels: Sequence[Any], columns: int, title: str, subtitle: str | list[str]) -> Any:
    heading = alt.Title(title, subtitle=subtitle)
    chart = alt.concat(*panels, columns=columns, title=heading, spacing=18)
    return chart.resolve_scale(color="independent", fill="independent", stroke="independent")
