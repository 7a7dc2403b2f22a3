"""Reports of an impact and of a forecast: one HTML file each, with no script and nothing to fetch."""

from base64 import b64encode
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from likelier import __version__
from likelier.bsts.forecast import Forecast
from likelier.bsts.impact import Impact
from likelier.bsts.placebos import placebos
from likelier.bsts.series import count
from likelier.bsts.showing import Shown
from likelier.bsts.timeline import show
from likelier.bsts.wording import number, percent
from likelier.bsts.workings import own_backtest, workings
from likelier.estimate import Estimate
from likelier.reports import checks
from likelier.reports.files import writing
from likelier.reports.series_charts import components_chart
from likelier.reports.theme import CHART_CSS, embed

MOST_CONTROLS = 15
MOST_ROWS = 60
MOST_DOWNLOAD_ROWS = 2000  # keeps the file small enough to mail


def _figure(estimate: Estimate) -> str:
    return number(estimate.value, estimate.sd)


def _ends(estimate: Estimate) -> str:
    return f"{number(estimate.lower, estimate.sd)} to {number(estimate.upper, estimate.sd)}"


_templates = Environment(
    loader=PackageLoader("likelier.reports", "templates/series"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"show": show, "number": number, "percent": percent, "figure": _figure, "ends": _ends}
_templates.globals |= {"count": count, "chart_css": CHART_CSS, "release": __version__}


def report_html(result: Impact | Forecast) -> str:
    """The whole report. Its checks take about 40 more fits the first time, and are then kept with the result."""
    made = workings(result)
    if isinstance(result, Impact):
        evidence = placebos(result)
        span = result.data.index.get_loc(result.end) - result.data.index.get_loc(result.start) + 1
        listed = [checks.placebo_check(evidence), checks.moved_check(evidence.moved)]
        doubts = [evidence.moved.summary()] * evidence.moved.matters
        if evidence.too_many_alarms:
            doubts.append(
                f"Where nothing was done, this analysis still found an effect {evidence.false_alarms} times in "
                f"{len(evidence.table)}, so its interval may be too narrow. See the checks."
            )
        each = result.each if isinstance(result.settings["response"], list) else {}
        template, particular = "impact.html", {"each": each, "moved": evidence.moved.moved}
    else:
        span, listed, doubts = result.horizon, [], []
        template, particular = "forecast.html", {"rows": _forecast_rows(result), "moved": {}}
    listed += [checks.backtest_check(own_backtest(result, span)), checks.mixing_check(made)]
    return _templates.get_template(template).render(
        result=result,
        level=f"{100 * result.level:g}%",
        warnings=doubts + result.warnings,
        chart=embed(result.plot(), result.headline),
        controls=result.inclusion.sort_values(ascending=False, kind="stable").head(MOST_CONTROLS),
        workings=made,
        components=embed(components_chart(made, result.period), "The parts of the model over time"),
        checks=listed,
        download=_download(result.series),
        **particular,
    )


def write_report(result: Impact | Forecast, path: str | Path) -> Path:
    with writing(path) as path:
        path.write_text(report_html(result), encoding="utf-8")
    return path


def notebook_html(result: Impact | Forecast | Shown) -> str:
    """The answer and its chart, for a notebook's cell. It fits nothing."""
    particular: Any = result
    return _templates.get_template("notebook.html").render(
        result=result,
        is_impact=isinstance(result, Impact),
        chart=embed(result.plot(), result.headline),
        rows=particular.rows() if hasattr(result, "rows") else [],
        warnings=getattr(result, "warnings", []),
        notes=getattr(result, "notes", []) + ([particular.moved.summary()] if hasattr(result, "moved") else []),
    )


def _forecast_rows(forecast: Forecast) -> list[list[str]]:
    precision = float((forecast.series["upper"] - forecast.series["lower"]).min()) / 4
    rows = [[forecast.period.capitalize(), "Expected", "Lower", "Upper"]]
    for label, *values in forecast.series.head(MOST_ROWS).itertuples():
        rows.append([show(label), *(number(value, precision) for value in values)])
    return rows


def _download(series: pd.DataFrame) -> dict[str, Any]:
    rows = series.tail(MOST_DOWNLOAD_ROWS)
    content = b64encode(rows.to_csv(index_label="time", float_format="%.8g").encode()).decode()
    return {"address": f"data:text/csv;base64,{content}", "rows": len(rows), "whole": len(rows) == len(series)}
