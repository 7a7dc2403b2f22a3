"""Charts of what the model of a study says: importances, effects, pairs, and a check of the model itself."""

from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np

from likelier.bo import insight
from likelier.bo.insight import Effect, Pair
from likelier.bo.parameters import Parameter
from likelier.reports import theme
from likelier.reports.study_scales import across, along, labels, on_a_line, panel_width, short, side_by_side, table

if TYPE_CHECKING:
    from likelier.bo.study import Study

MAX_BARS = 20
MAX_EFFECTS = 9
MAX_OBJECTIVES = 3
PAIRS = 3
PANEL_HEIGHT = 130


def importances(study: Study, narrow: bool) -> Any:
    shares = insight.importances(study.space, study.history)
    names, values = list(shares)[:MAX_BARS], list(shares.values())[:MAX_BARS]
    bars = table(parameter=names, share=values).encode(
        alt.X("share:Q", axis=None, scale=alt.Scale(domain=[0, 1.15 * values[0]], nice=False)),
        alt.Y("parameter:N", sort=None, title=None).axis(labelLimit=110 if narrow else 180, labelColor=theme.INK),
        tooltip=["parameter:N", alt.Tooltip("share:Q", format=".1%")],
    )
    figures = bars.mark_text(align="left", dx=5, color=theme.MUTED).encode(text=alt.Text("share:Q", format=".0%"))
    subtitle = "Each parameter's share of what moves the result"
    if len(shares) > MAX_BARS:
        subtitle = f"The largest {MAX_BARS} of {len(shares):,} shares of what moves the result"
    width = theme.NARROW - 80 if narrow else theme.WIDE - 140
    heading = alt.Title("Importances", subtitle=subtitle)
    return alt.layer(bars.mark_bar(size=14), figures, title=heading, width=width, height=22 * len(names))


def effects(study: Study, narrow: bool) -> Any | None:
    space, history = study.space, study.history
    objectives, columns, panels = history.objectives[:MAX_OBJECTIVES], 1 if narrow else 3, []
    for objective, sign in zip(objectives, history.signs, strict=False):
        model = insight.insight(space, history, objective)
        found = ((name, effect) for name in _varied(study, objective) if (effect := model.effect(name)))
        if not (curves := dict(islice(found, MAX_EFFECTS if len(objectives) == 1 else 3))):
            return None
        # One scale for all, so that a steep curve is a large effect. It leaves room for most of the intervals.
        middles = np.concatenate([effect.band.middle for effect in curves.values()])
        ends = np.concatenate([end for effect in curves.values() for end in effect.band[1:]])
        reach = np.quantile(ends, [0.05, 0.9] if sign > 0 else [0.1, 0.95])
        low, high = min(middles.min(), reach[0]), max(middles.max(), reach[1])
        y = {"title": short(objective, 20), **across(np.array([low, high]), sign)}
        for name, effect in curves.items():
            panel = _effect(name, space.parameters[name], effect, study.trial(effect.anchor).params[name], y)
            panels.append(panel.properties(width=panel_width(columns), height=PANEL_HEIGHT))
    subtitle = ["One parameter moves; the rest stay as in the best trial,", "which is in orange. With 95% intervals."]
    return side_by_side(panels, columns, "Effects", subtitle if narrow else " ".join(subtitle))


def _effect(name: str, parameter: Parameter, effect: Effect, best: Any, y: dict[str, Any]) -> Any:
    middle, lower, upper = effect.band
    tooltip: list[Any] = [
        "setting:N",
        *(alt.Tooltip(f"{field}:Q", format=".4~g") for field in ("value", "lower", "upper")),
    ]
    if on_a_line(parameter):
        x = alt.X("setting:Q", title=short(name), **along(parameter))
        data = table(setting=[float(each) for each in effect.settings], value=middle, lower=lower, upper=upper)
        return alt.layer(
            data.mark_area(opacity=theme.BAND_OPACITY).encode(x, alt.Y("lower:Q", **y), y2="upper:Q"),
            data.mark_line().encode(x, alt.Y("value:Q", **y), tooltip=tooltip),
            table(setting=[float(best)]).mark_rule(color=theme.ORANGE, strokeDash=[3, 3]).encode(x),
        )
    colours = [theme.ORANGE if repr(setting) == repr(best) else theme.BLUE for setting in effect.settings]
    data = table(setting=labels(effect.settings), value=middle, lower=lower, upper=upper, colour=colours).encode(
        alt.X("setting:N", sort=None, title=short(name), axis=_label_axis(effect.settings)),
        alt.Color("colour:N", scale=None),
        tooltip=tooltip,
    )
    return alt.layer(
        data.mark_rule(strokeWidth=2, opacity=0.5).encode(alt.Y("lower:Q", **y), y2="upper:Q"),
        data.mark_circle(size=55, opacity=1).encode(alt.Y("value:Q", **y)),
    )


def pairs(study: Study, narrow: bool) -> Any | None:
    space, history = study.space, study.history
    objectives, columns, panels = history.objectives[:MAX_OBJECTIVES], 1 if narrow else 3, []
    for objective, sign in zip(objectives, history.signs, strict=False):
        model, names = insight.insight(space, history, objective), _varied(study, objective)[:6]
        by_rank = sorted(combinations(names, 2), key=lambda both: names.index(both[1]))
        found = ((both, pair) for both in by_rank if (pair := model.pair(*both)) and np.isfinite(pair.values).any())
        for both, pair in islice(found, PAIRS if len(objectives) == 1 else 1):
            panel = _pair(both, [space.parameters[name] for name in both], pair, short(objective, 20), sign)
            panels.append(panel.properties(width=panel_width(columns), height=170))
    subtitle = ["Two parameters move; the rest stay as in the best trial.", "Darker is better."]
    return side_by_side(panels, columns, "Pairs", subtitle if narrow else " ".join(subtitle)) if panels else None


def _pair(names: tuple[str, str], parameters: list[Parameter], pair: Pair, objective: str, sign: float) -> Any:
    cells = np.nonzero(np.isfinite(pair.values))
    fields: dict[str, Any] = {"value": pair.values[cells]}
    channels: dict[str, Any] = {}
    for channel, name, parameter, settings, index in zip("xy", names, parameters, pair[:2], cells, strict=True):
        position = alt.X if channel == "x" else alt.Y
        if on_a_line(parameter):
            centres = np.array(settings, float)
            edges = np.concatenate([centres[:1], centres[:-1] / 2 + centres[1:] / 2, centres[-1:]])
            fields |= {channel: edges[index], f"{channel}2": edges[index + 1]}
            channels |= {channel: position(f"{channel}:Q", title=short(name), **along(parameter))}
            channels |= {f"{channel}2": f"{channel}2:Q"}
        else:
            fields[channel] = np.array(labels(settings))[index]
            axis = _label_axis(settings) if channel == "x" else alt.Axis(labelLimit=60)
            order = labels(settings)[:: 1 if channel == "x" else -1]
            channels[channel] = position(f"{channel}:N", title=short(name), axis=axis, scale=alt.Scale(domain=order))
    # The worst tenth share one shade, which leaves the others for where the good values are.
    costs = sign * fields["value"]
    scale = across(sign * np.minimum(costs, np.quantile(costs, 0.9)), sign)["scale"]
    scale["scheme"], scale["reverse"] = "blues", bool(sign > 0)
    legend = alt.Legend(type="gradient", orient="bottom", gradientLength=150, gradientThickness=8, format="~g")
    return (
        table(**fields)
        .mark_rect(strokeWidth=1)
        .encode(
            fill=alt.Fill("value:Q", title=objective, scale=scale, legend=legend),
            stroke=alt.Stroke("value:Q", scale=scale, legend=None),  # closes the hairlines between cells
            tooltip=[alt.Tooltip("value:Q", format=".4~g")],
            **channels,
        )
    )


def check(study: Study, narrow: bool) -> Any | None:
    history = study.history
    objectives, panels = history.objectives[:MAX_OBJECTIVES], []
    columns = 1 if narrow else max(len(objectives), 2)
    for objective, sign in zip(objectives, history.signs, strict=False):
        result = insight.insight(study.space, history, objective).check()
        if not len(result.observed):
            return None
        (middle, lower, upper), axis = result.band, across(result.observed, sign)
        x = alt.X("observed:Q", title=f"observed {short(objective, 20)}", **axis)
        y = {"title": "predicted", **axis}
        colours = np.where((lower <= result.observed) & (result.observed <= upper), theme.BLUE, theme.RED)
        data = table(
            trial=result.numbers, observed=result.observed, predicted=middle, lower=lower, upper=upper, colour=colours
        ).encode(x, alt.Color("colour:N", scale=None), tooltip=["trial:Q", "observed:Q", "predicted:Q"])
        diagonal = table(observed=axis["scale"]["domain"]).mark_line(color=theme.GREY, strokeWidth=1)
        verdict = f"{result.coverage:.0%} inside their 95% interval"
        panels.append(
            alt.layer(
                diagonal.encode(x, alt.Y("observed:Q", **y)),
                data.mark_rule(opacity=0.3).encode(alt.Y("lower:Q", **y), y2="upper:Q"),
                data.mark_circle(size=24).encode(alt.Y("predicted:Q", **y)),
                title=alt.Title(verdict, fontSize=11, fontWeight="normal", frame="group"),
                width=panel_width(columns),
                height=min(panel_width(columns), 240),
            )
        )
    return side_by_side(panels, columns, "Model check", "Each trial, as predicted from the others")


def _varied(study: Study, objective: str) -> list[str]:
    """The parameters that have more than one value, the most important first."""
    ranked = insight.importances(study.space, study.history, objective)
    return [name for name in ranked if study.space.parameters[name].levels != 1]


def _label_axis(settings: list[Any]) -> alt.Axis:
    crowded = sum(len(label) + 2 for label in labels(settings)) > 30
    return alt.Axis(labelAngle=-40 if crowded else 0, labelLimit=70, labelOverlap=True)
