"""The look that all charts share, and how a chart goes into a page.

Build a chart with no width of its own, and return `styled(chart)`. `embed` then draws it to fit a desk and a phone.
Users' text belongs in a chart's data and titles, never in a field's name or an expression, where Vega would parse it.
"""

import re
from typing import Any
from uuid import uuid4

import altair as alt
import vl_convert
from markupsafe import Markup

INK = "#1b2430"  # text, and what was observed
MUTED = "#5d6877"  # labels and reference lines
RULE = "#e4e8ee"  # grid lines
BLUE = "#2563c9"  # what a model says
ORANGE = "#d1600f"  # what deserves attention: an effect, the best trial
GREY = "#a9b2bf"  # context: placebos, other trials
RED = "#b9332b"  # failures
GREEN = "#1d7f55"
PALETTE = [BLUE, ORANGE, GREEN, "#8a4fbf", "#1596a8", RED, "#a07c0a", MUTED]
BAND_OPACITY = 0.18

WIDE, NARROW = 680, 290  # the plotting area's width in pixels

# A page that uses `embed` needs these rules.
CHART_CSS = """
.chart svg { display: block; max-width: 100%; height: auto; }
.chart .narrow { display: none; }
@media screen and (max-width: 600px) {
  .chart .wide { display: none; }
  .chart .narrow { display: block; }
  .chart .narrow svg { width: 100%; max-width: 440px; }
}
"""

_CONFIG: dict[str, Any] = {
    "font": "Helvetica, Arial, sans-serif",
    "background": "white",
    "view": {"stroke": None, "continuousWidth": WIDE, "continuousHeight": 220},
    "title": {"anchor": "start", "color": INK, "fontSize": 13, "offset": 8, "subtitleColor": MUTED},
    "axis": {
        "domain": False,
        "gridColor": RULE,
        "labelColor": MUTED,
        "labelFontSize": 11,
        "labelPadding": 6,
        "ticks": False,
        "titleColor": MUTED,
        "titleFontSize": 11,
        "titleFontWeight": "normal",
        "titlePadding": 8,
    },
    "axisX": {"domain": True, "domainColor": GREY, "grid": False, "tickColor": GREY, "ticks": True},
    "legend": {"orient": "top", "labelColor": INK, "labelFontSize": 11, "titleColor": MUTED, "offset": 6},
    "header": {"labelColor": INK, "labelFontSize": 12, "titleColor": MUTED},
    "mark": {"color": BLUE},
    "line": {"strokeWidth": 1.6, "strokeJoin": "round"},
    "range": {"category": PALETTE},
    "concat": {"spacing": 22},
}


def styled[Chart: alt.TopLevelMixin](chart: Chart) -> Chart:
    """The finished chart in Likelier's style. `chart.save("name.png")` and `"name.svg"` write it to a file."""
    chart = chart.copy(deep=False)
    chart["config"] = _CONFIG
    return chart


def embed(chart: alt.TopLevelMixin, description: str, narrow: alt.TopLevelMixin | None = None) -> Markup:
    """HTML that shows a chart with no script and no network, so it also works in print and in a mail preview.

    `description` is for those who cannot see it. `narrow` takes the chart's place on a phone.
    """
    wide_spec = chart.to_dict(validate=False)
    narrow_spec = wide_spec if narrow is None else narrow.to_dict(validate=False)
    return Markup(
        '<div class="chart" role="img" aria-label="{}"><div class="wide">{}</div><div class="narrow">{}</div></div>'
    ).format(description, _draw(wide_spec, WIDE), _draw(narrow_spec, NARROW))


def as_svg(chart: alt.TopLevelMixin, *, narrow: bool) -> Markup:
    return _draw(chart.to_dict(validate=False), NARROW if narrow else WIDE)


def _draw(spec: dict[str, Any], width: int) -> Markup:
    config = {**_CONFIG, **spec.get("config", {}), "aria": False}
    config["view"] = {**config["view"], "continuousWidth": width}
    svg = vl_convert.vegalite_to_svg({**spec, "config": config}, allowed_base_urls=[])
    prefix = f"c{uuid4().hex[:8]}"  # every drawing numbers its clip paths from 1, and they share a page

    def tidy(tag: re.Match[str]) -> str:
        text = re.sub(r'( id="|"url\(#)', rf"\g<1>{prefix}", tag[0])
        # A tenth of a pixel is enough for a path, and makes a page a quarter smaller.
        return re.sub(r' d="[^"]{200,}"', lambda path: re.sub(r"(\.\d)\d+", r"\1", path[0]), text)

    return Markup(re.sub(r"<[^>]+>", tidy, svg))
