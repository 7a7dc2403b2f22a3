"""Charts of what happened in a study: its progress, its learning curves and its Pareto front."""

from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np

from likelier.bo.history import History, Outcome
from likelier.bo.ranking import best_number, eligible, pareto_numbers
from likelier.reports import theme
from likelier.reports.study_scales import (
    MAX_MARKS,
    across,
    panel_width,
    short,
    side_by_side,
    table,
    thinned,
    value_range,
)

if TYPE_CHECKING:
    from likelier.bo.study import Study

MAX_PANELS = 6
MAX_CURVES, CURVE_POINTS = 60, 60
COLOURS = {
    "best": theme.ORANGE,
    "complete": theme.BLUE,
    "running": theme.GREEN,
    "pruned": theme.GREY,
    "infeasible": theme.PALETTE[3],
    "outside the space": theme.MUTED,
    "failed": theme.RED,
}
TRIAL = alt.Tooltip("trial:Q")


def progress(study: Study, narrow: bool) -> Any:
    history = study.history
    panels = [_progress(history, index, narrow) for index in range(min(len(history.objectives), MAX_PANELS))]
    what = "the best value told so far" if history.noisy else "the best so far"
    return side_by_side(panels, 1, "Progress", f"Each trial's value, and {what}")


def _progress(history: History, objective: int, narrow: bool) -> Any:
    sign, numbers = history.signs[objective], history.numbers
    values, states = sign * history.values[:, objective], _states(history)
    rows = eligible(history)
    running_best = np.minimum.accumulate(history.values[rows, objective])
    records = rows[np.diff(running_best, prepend=np.inf) < 0]
    records = records[thinned(len(records))]
    shown = np.union1d(thinned(len(history)), records)
    told, failed = (shown[(history.outcomes[shown] == Outcome.FAILED) == wanted] for wanted in (False, True))

    last = int(numbers.max())
    x = alt.X("trial:Q", scale=alt.Scale(domain=[0, max(last, 1)], nice=False, padding=6))
    x = x.axis(format="d", tickMinStep=1, tickCount=min(max(last, 1), 4 if narrow else 8))
    colour = _colour(["best"] * bool(len(records)) + states[shown].tolist(), narrow)
    layers = []
    if len(told):
        y = alt.Y("value:Q", title=short(history.objectives[objective]), **across(values[told], sign))
        low, high, _ = value_range(values[told], sign)
        shapes = np.select([values[told] > high, values[told] < low], ["triangle-up", "triangle-down"], "circle")
        dots = table(trial=numbers[told], value=values[told], state=states[told], shape=shapes)
        dots = dots.mark_point(filled=True, size=36 if len(told) < 300 else 14)
        layers.append(
            dots.encode(x, y, colour, alt.Shape("shape:N", scale=None), tooltip=[TRIAL, "value:Q", "state:N"])
        )
    if len(records):
        steps = [*numbers[records].tolist(), last]
        line = table(trial=steps, value=values[[*records, records[-1]]], state=["best"] * len(steps))
        layers.append(line.mark_line(interpolate="step-after", strokeWidth=2).encode(x, y, colour))
    if len(failed):
        marks = table(trial=numbers[failed], state=states[failed]).mark_tick(size=9, thickness=1.5, orient="vertical")
        layers.append(marks.encode(x, colour, y=alt.value(5 if sign > 0 else 215), tooltip=[TRIAL, "state:N"]))
    return alt.layer(*layers, height=220)


def curves(study: Study, narrow: bool) -> Any | None:
    history, trials = study.history, study.trials
    rows = eligible(history)
    best = history.numbers[rows[history.values[rows, 0].argmin()]] if len(rows) else None
    reported = np.sort(history.numbers[~np.isnan(history.steps)]).tolist()
    if reported and best is not None and len(history.objectives) == 1:
        best = best_number(study.space, history)
    chosen = [reported[index] for index in thinned(len(reported), MAX_CURVES)]
    chosen += [trial.number for trial in trials if trial.state == "running"][-MAX_CURVES // 3 :]
    points = []
    for number in [each for each in chosen if each != best] + ([] if best is None else [int(best)]):
        reports = [report for report in trials[number].reports.items() if np.isfinite(report[1])]
        state = "best" if number == best else str(trials[number].state)
        points += [(number, *reports[index], state) for index in thinned(len(reports), CURVE_POINTS).tolist()]
    if not points:
        return None
    numbers, steps, values, states = zip(*points, strict=True)
    is_best = alt.FieldEqualPredicate(field="state", equal="best")
    lines = table(trial=numbers, step=steps, value=values, state=states).encode(
        alt.X("step:Q", scale=alt.Scale(nice=False, zero=False), axis=alt.Axis(format="d", tickMinStep=1)),
        alt.Y("value:Q", title=short(history.objectives[0]), **across(np.array(values), history.signs[0])),
        _colour(states, narrow),
        detail="trial:N",
        tooltip=[TRIAL, "step:Q", "value:Q", "state:N"],
    )
    ends = lines.transform_joinaggregate(end="max(step)", groupby=["trial"]).transform_filter("datum.step == datum.end")
    layers = [
        lines.mark_line(strokeWidth=1, opacity=0.6),
        ends.mark_circle(size=14),
        lines.transform_filter(is_best).mark_line(strokeWidth=2.5),
    ]
    some = f"{len(set(numbers))} of the {len(reported):,} trials that" if len(reported) > MAX_CURVES else "What trials"
    return alt.layer(*layers, title=alt.Title("Learning curves", subtitle=f"{some} reported as they ran"))


def pareto(study: Study, narrow: bool) -> Any | None:
    history = study.history
    rows = np.flatnonzero(history.outcomes == Outcome.COMPLETE)
    if len(history.objectives) < 2 or not len(rows):
        return None
    on_front = np.isin(history.numbers[rows], pareto_numbers(study.space, history))
    pairs = list(islice(combinations(range(len(history.objectives)), 2), MAX_PANELS))
    rest, front = (part[thinned(len(part), MAX_MARKS // len(pairs))] for part in (rows[~on_front], rows[on_front]))
    shown, states = np.append(rest, front), _states(history)
    states[front] = "best"
    values, columns = history.values[shown] * history.signs, 1 if narrow else min(len(pairs), 3)

    def axis(index: int) -> dict[str, Any]:
        better = "lower" if history.signs[index] > 0 else "higher"
        title = f"{short(history.objectives[index], 18)} ({better} is better)"
        return {"title": title, **across(values[:, index], history.signs[index])}

    panels = [
        table(trial=history.numbers[shown], x=values[:, first], y=values[:, second], state=states[shown])
        .mark_circle(size=40 if len(shown) < 300 else 18)
        .encode(
            alt.X("x:Q", **axis(first)),
            alt.Y("y:Q", **axis(second)),
            _colour(states[shown].tolist(), narrow),
            opacity=alt.condition(alt.FieldEqualPredicate(field="state", equal="best"), alt.value(1), alt.value(0.45)),
            tooltip=[TRIAL, "x:Q", "y:Q", "state:N"],
        )
        .properties(**{"width": panel_width(columns), "height": 180} if len(pairs) > 1 else {"height": 280})
        for first, second in pairs
    ]
    subtitle = f"Trials that no other beats on every objective: {on_front.sum():,}"
    return side_by_side(panels, columns, "Pareto front", subtitle).resolve_scale(color="shared")


def _states(history: History) -> Any:
    names = ["failed", "pruned", "infeasible", "outside the space"]
    outcomes = history.outcomes
    tests = [outcomes == Outcome.FAILED, outcomes == Outcome.PRUNED, ~history.feasible, ~history.inside]
    return np.select(tests, names, "complete")


def _colour(states: Any, narrow: bool) -> alt.Color:
    present = [state for state in COLOURS if state in set(states)]
    scale = alt.Scale(domain=present, range=[COLOURS[state] for state in present])
    legend = alt.Legend(title=None, symbolType="circle", symbolOpacity=1, columns=3 if narrow else 0)
    return alt.Color("state:N", scale=scale, legend=legend)
