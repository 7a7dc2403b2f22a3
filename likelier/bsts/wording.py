"""Results in plain words. Every verdict here comes from `significant`, so prose and interval cannot disagree."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from likelier.bsts.components import Regression
from likelier.bsts.model import FAMILIES, Model
from likelier.bsts.series import Table, count
from likelier.bsts.timeline import show
from likelier.estimate import Estimate

if TYPE_CHECKING:
    from likelier.bsts.design import Design
    from likelier.bsts.forecast import Forecast
    from likelier.bsts.impact import Impact
    from likelier.bsts.sampling import Sample

MOST_ROWS = 24


def number(value: float, precision: float | None = None) -> str:
    """With two significant digits of `precision`, by default three of itself. Only zero is shown as zero."""
    if not value or not math.isfinite(value):
        return f"{value:g}"
    digits = max(0, 1 - math.floor(math.log10(precision or abs(value) / 10)), -math.floor(math.log10(abs(value))))
    return f"{value:,.{digits}f}" if digits < 9 and abs(value) < 1e15 else f"{value:.3g}"


def percent(fraction: float) -> str:
    return f"{'+' * (fraction > 0)}{number(100 * fraction, 9 if abs(fraction) < 0.0995 else 10)}%"


def impact_headline(impact: Impact) -> str:
    effect, relative, level = impact.effect, impact.relative_effect, f"{100 * impact.level:g}%"
    span = (
        f"from {show(impact.start)} to {show(impact.end)}" if impact.end != impact.start else f"on {show(impact.start)}"
    )
    amount = number(abs(effect.value), effect.sd)
    size = (
        f"{percent(abs(relative.value))[1:]} ({amount} in all)" if relative and relative.value else f"{amount} in all"
    )
    ends = _interval(relative, percent) if relative else _interval(effect, lambda value: number(value, effect.sd))
    direction = "above" if effect.value > 0 else "below"
    if impact.significant:
        change = "rise" if effect.value > 0 else "fall"
        return (
            f"{impact.response} was {size} {direction} what was expected without the intervention, {span}. "
            f"This {change} is significant: its {level} interval, {ends}, leaves out zero."
        )
    return (
        f"There is no clear effect on {impact.response} {span}: it was {size} {direction} what was expected, which "
        f"chance could explain. The difference is not significant: its {level} interval, {ends}, includes zero."
    )


def impact_summary(impact: Impact) -> str:
    def row(title: str, value: Estimate) -> list[str]:
        return [title, number(value.value, value.sd), _interval(value, lambda end: number(end, value.sd))]

    rows = [
        [f"Over {count(impact.periods, impact.period)}", "", f"{100 * impact.level:g}% interval"],
        ["Observed", number(impact.observed, impact.expected.sd), ""],
        row("Expected without it", impact.expected),
        row("Effect", impact.effect),
        row(f"Effect per {impact.period}", impact.average_effect),
    ]
    if relative := impact.relative_effect:
        rows.append(["Relative effect", percent(relative.value), _interval(relative, percent)])
    chance = f"The probability that the effect is above zero is {_chance(impact.probability)}."
    return _page(impact, [_table(rows), chance])


def forecast_headline(forecast: Forecast) -> str:
    total, last, level = forecast.total, forecast.series.iloc[-1], f"{100 * forecast.level:g}%"
    value, lower, upper = (number(each, (last["upper"] - last["lower"]) / 4) for each in last)
    return (
        f"{forecast.response} is expected to be {value} on {show(last.name)}, with a {level} interval of {lower} to "
        f"{upper}. Over the {count(forecast.horizon, forecast.period)} ahead it should total "
        f"{number(total.value, total.sd)} ({_interval(total, lambda end: number(end, total.sd))})."
    )


def forecast_summary(forecast: Forecast) -> str:
    rows = [["", "Expected", f"{100 * forecast.level:g}% interval"]]
    precision = float((forecast.series["upper"] - forecast.series["lower"]).min()) / 4
    for label, *values in forecast.series.head(MOST_ROWS).itertuples():
        value, lower, upper = (number(each, precision) for each in values)
        rows.append([show(label), value, f"{lower} to {upper}"])
    if forecast.horizon > MOST_ROWS:
        rows.append([f"and {forecast.horizon - MOST_ROWS:,} more", "", ""])
    return _page(forecast, [_table(rows)])


def model_assumptions(asked: Model, design: Design, first: object, last: object) -> list[str]:
    model, timeline, controls = design.model, design.series.timeline, len(design.series.names)
    parts = [str(each) for each in model.components or () if controls or not isinstance(each, Regression)]
    scale = "logit" if model.family == "binomial" else model.scale
    sentences = [
        f"The model learnt from {count(design.rows, timeline.name)}, {show(first)} to {show(last)}.",
        f"It has {_listed([*parts, FAMILIES[model.family]])}, on the {scale} scale.",
    ]
    left_open = {"components": asked.components is None, "kind of noise": asked.family == "auto"}
    left_open["scale"] = asked.scale == "auto" and not model.counts
    if chosen := [name for name, is_open in left_open.items() if is_open]:
        sentences.append(f"The dates and those rows alone decided the {_listed(chosen)}.")
    if blanks := design.rows - int(design.known.sum()):
        sentences.append(f"The response is unknown in {blanks:,} of them, which count as missing and not as zero.")
    if design.never_negative and not model.counts:
        sentences.append("The response touches zero and never goes below it, so neither do the predictions.")
    if timeline.unit == "workday":
        sentences.append(f"The data has {sum(timeline.weekmask)} days of each week; the others are taken not to exist.")
    return sentences


def impact_assumptions(table: Table, rows: int, first: int, has_controls: bool) -> list[str]:
    period, sentences = table.timeline.name, []
    if period == "week":
        sentences.append(
            "Each week is taken to be labelled by its first day. If the labels are last days, give the label of the "
            "first affected week as the start."
        )
    if first > rows:
        sentences.append(
            f"The {count(first - rows, period)} just before the start count neither for learning nor for the effect."
        )
    if has_controls:
        sentences.append(
            "The intervention did not touch the controls, and their relation to the response would have held."
        )
    else:
        sentences.append("There are no controls, so what was expected rests on the response's own past.")
    return [*sentences, "Nothing else that affects only the response began at the same time."]


def unmixed(sample: Sample) -> str:
    r_hat = max(each for each in sample.r_hat if not math.isnan(each))
    ess = min(each for each in sample.ess if not math.isnan(each))
    return (
        f"The chains did not mix well, though they ran {sample.thinning} times as long as usual (R-hat {r_hat:.2f}, "
        f"effective draws {ess:.0f}). Take the intervals as rough; more draws or a simpler model may help."
    )


def _page(result: Impact | Forecast, figures: list[str]) -> str:
    used = result.inclusion[result.inclusion > 0].sort_values(ascending=False, kind="stable")
    if len(used):
        shown = ", ".join(f"{name} {chance:.0%}" for name, chance in used.head(8).items())
        more = f", and {len(used) - 8:,} more" if len(used) > 8 else ""
        figures = [*figures, f"Controls, with the probability that each is in the model: {shown}{more}."]
    lists = [
        "\n".join([title, *(f"- {sentence}" for sentence in sentences)])
        for title, sentences in (("Warnings", result.warnings), ("Assumptions", result.assumptions))
        if sentences
    ]
    return "\n\n".join([result.headline, *figures, *lists])


def _table(rows: list[list[str]]) -> str:
    left, middle = (max(len(row[place]) for row in rows) for place in (0, 1))
    return "\n".join(f"{title:<{left}}  {value:>{middle}}  {ends}".rstrip() for title, value, ends in rows)


def _interval(value: Estimate, form: Callable[[float], str]) -> str:
    return f"{form(value.lower)} to {form(value.upper)}"


def _chance(probability: float) -> str:
    return "over 99.9%" if probability > 0.999 else "under 0.1%" if probability < 0.001 else f"{probability:.1%}"


def _listed(phrases: list[str]) -> str:
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])} and {phrases[-1]}"
