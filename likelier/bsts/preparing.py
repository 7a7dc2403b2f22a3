"""Choosing the columns of an analysis, checking their values, and filling the gaps in its controls."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from likelier.bsts.arrays import Flags, Matrix, Vector
from likelier.bsts.components import Regression, Seasonal
from likelier.bsts.design import Series, waves
from likelier.bsts.kalman import System, gains, signal, smooth
from likelier.bsts.model import Model
from likelier.bsts.problem import filter_columns
from likelier.bsts.series import MIN_ROWS, Table, count, resolve, resolve_all, with_time_index
from likelier.bsts.timeline import Timeline, show
from likelier.errors import InputError

FEWEST_KNOWN = 0.3  # the share of a control that must be known, for the rest to be filled


class Columns(NamedTuple):
    responses: list[Hashable]
    controls: list[Hashable]
    exposure: Hashable | None

    @property
    def all(self) -> list[Hashable]:
        return [*self.responses, *self.controls, *[self.exposure] * (self.exposure is not None)]

    @property
    def response(self) -> Hashable | list[Hashable]:
        """As the argument of that name takes it."""
        return self.responses[0] if len(self.responses) == 1 else self.responses

    @property
    def title(self) -> str:
        return " + ".join(map(str, self.responses))


def pick_columns(
    data: object, response: object, controls: object, model: Model | None, *, numeric_only: bool = False
) -> tuple[pd.DataFrame, Columns]:
    if not isinstance(model, Model | None):
        raise InputError(f"model must be a likelier.bsts.Model, such as Model([Level(), Regression()]), not {model!r}.")
    frame = with_time_index(data)
    names = frame.columns.tolist()
    responses = resolve_all(response, names)
    if not responses:
        raise InputError("response must name at least one column.")
    exposure = None if model is None or model.exposure is None else resolve(model.exposure, names)
    if exposure in responses:
        raise InputError(f"{exposure!r} cannot be both the response and its exposure.")
    regresses = model is None or model.components is None or bool(model.all(Regression))
    if controls is None:
        others = frame.select_dtypes(["number", "bool"]).columns.tolist() if numeric_only else names
        chosen = [name for name in others if regresses and name not in (*responses, exposure)]
    else:
        chosen = resolve_all(controls, names)
        if taken := [name for name in chosen if name in (*responses, exposure)]:
            raise InputError(
                f"{taken[0]!r} is the {'exposure' if taken[0] == exposure else 'response'}, so it cannot be a control."
            )
        if chosen and not regresses:
            raise InputError("The model has no Regression(), so it cannot use controls. Add one, or leave them out.")
    return frame, Columns(responses, chosen, exposure)


def known_rows(response: Vector) -> int:
    """How many rows there are up to the last known value."""
    known = np.flatnonzero(~np.isnan(response))
    return int(known[-1]) + 1 if len(known) else 0


def check_values(model: Model, columns: Columns, response: Vector, exposure: Vector, index: pd.Index) -> None:
    """Refuse the first value that the model's family or scale cannot have produced."""

    def refuse(name: object, values: Vector, wrong: Flags, reason: str) -> None:
        if wrong.any():
            row = wrong.argmax()
            value = "blank" if np.isnan(values[row]) else f"{values[row]:.10g}"
            raise InputError(f"{name!r} is {value} at {show(index[row])}, {reason}.")

    if model.counts:
        not_a_count = (response < 0) | (response % 1 > 0)
        refuse(columns.title, response, not_a_count, f"but the family {model.family!r} needs whole counts from zero up")
        refuse(columns.exposure, exposure, np.isnan(exposure) & ~np.isnan(response), "where the count needs it")
        refuse(columns.exposure, exposure, exposure < 0, "but an exposure cannot be negative")
        above = response > (exposure if model.family == "binomial" else np.where(exposure == 0, 0, np.inf))
        refuse(columns.title, response, above, f"which is more than its exposure {columns.exposure!r} allows")
        if model.family == "binomial":
            refuse(columns.exposure, exposure, exposure % 1 > 0, "but a number of tries must be whole")
    elif model.scale == "log":
        refuse(columns.title, response, response <= 0, "but scale='log' needs values above zero")


def prepare(model: Model, table: Table, columns: Columns, rows: int, stop: int) -> tuple[Series, list[str]]:
    """The numbers for learning from `rows` rows and predicting up to row `stop`, and warnings about them."""
    index, title = table.index, columns.title
    response = table.columns(columns.responses)[:stop].sum(axis=1)
    exposure = np.ones(len(response)) if columns.exposure is None else table.column(columns.exposure)[:stop]
    checked = len(response) if model.counts else rows
    check_values(model, columns, response[:checked], exposure[:checked], index)
    response = np.where(exposure[:rows] == 0, np.nan, response[:rows])  # out of nothing, nothing is learnt
    known = response[~np.isnan(response)]
    if len(known) < MIN_ROWS:
        until = f" up to {show(index[rows - 1])}" if rows else ""
        raise InputError(
            f"{title!r} has {count(len(known), 'value')} to learn from{until}; at least {MIN_ROWS} are needed."
        )
    if np.ptp(known) <= 1e-14 * abs(known[0]):
        raise InputError(
            f"{title!r} is {known[0]:.10g} in every period from {show(index[0])} to {show(index[rows - 1])}. "
            "A response that never varies gives nothing to learn from."
        )
    for season in model.all(Seasonal):
        if season.period > rows:
            raise InputError(
                f"A season of {season.period:g} periods is longer than the {rows:,} that {title!r} has from "
                f"{show(index[0])} to {show(index[rows - 1])}. Leave it out, or bring more history."
            )
    controls, names, warnings = _usable_controls(table.columns(columns.controls)[:stop], columns.controls, rows, stop)
    if (blanks := np.isnan(controls).sum(axis=0)).any():
        counted = [f"{blanks[place]:,} in {names[place]}" for place in np.flatnonzero(blanks)]
        warnings.append(f"Blanks in the controls were filled from each one's own level and seasons: {_some(counted)}.")
        for place in np.flatnonzero(blanks):
            controls[:, place] = fill_gaps(controls[:, place], table.timeline)
    return Series(table.timeline, response, controls, names, exposure), warnings


def with_resolved_names(model: Model, known: list[Hashable]) -> Model:
    """The model with the controls that its regression names spelt as the data spells them."""
    regression = model.one(Regression)
    if not regression or not (regression.forced or regression.inclusion):
        return model
    forced, inclusion = regression.forced, regression.inclusion
    try:
        forced = forced if isinstance(forced, bool) else resolve_all(list(forced), known)
        if isinstance(inclusion, Mapping):
            inclusion = {resolve(name, known): chance for name, chance in inclusion.items()}
    except InputError as error:
        raise InputError(f"The model's Regression names a column that is not among the controls. {error}") from None
    resolved = replace(regression, forced=forced, inclusion=inclusion)
    return replace(model, components=[resolved if each is regression else each for each in model.components or ()])


def fill_gaps(values: Vector, timeline: Timeline) -> Vector:
    """Smooth across the blanks with a level and fixed seasons, at the likeliest of a few rates of wandering."""
    n, known = len(values), ~np.isnan(values)
    clock, centre = timeline.clock(0, n), values[known].mean()
    seasons = [waves(Seasonal(period), clock)[0] for period in timeline.seasons.values() if 2 * period <= known.sum()]
    columns = np.vstack([*seasons, np.where(known, values - centre, 0.0)])
    fits = []
    for ratio in np.logspace(-4, 2, 7):
        shocks, initial, spread = np.array([ratio, 0, 0]), np.diag([1e6, 0, 0]), np.where(known, 1.0, np.inf)
        system = System(0.0, np.zeros(1), shocks, initial, np.empty((n, 0)), 1.0, spread)
        gain = gains(system)
        gram = filter_columns(system, gain, columns, np.arange(len(columns))).gram
        precision = gram[:-1, :-1] + 1e-3 * np.eye(len(gram) - 1)
        weights = np.linalg.solve(precision, gram[:-1, -1])
        residual = max(gram[-1, -1] - weights @ gram[:-1, -1], 1e-300)
        deviance = known.sum() * np.log(residual) + gain.log_determinant + np.linalg.slogdet(precision)[1]
        fits.append((deviance, system, weights @ columns[:-1]))
    _, system, seasonal = min(fits, key=lambda fit: fit[0])
    level = signal(system.loadings, smooth(system, gains(system), columns[-1] - seasonal))
    return np.where(known, values, np.clip(centre + level + seasonal, values[known].min(), values[known].max()))


def _usable_controls(
    values: Matrix, names: list[Hashable], rows: int, stop: int
) -> tuple[Matrix, list[Hashable], list[str]]:
    learnt, reasons = values[:rows], {}
    known = rows - np.isnan(learnt).sum(axis=0)
    low, high = np.fmin.reduce(learnt), np.fmax.reduce(learnt)
    ends_early = np.isnan(values[rows:]).all(axis=0) & (rows < stop <= len(values))
    first_of: dict[bytes, Hashable] = {}
    for place, name in enumerate(names):
        if not known[place]:
            reasons[name] = "is empty in the periods learnt from"
        elif known[place] < max(3, FEWEST_KNOWN * rows):
            reasons[name] = "is mostly blank in the periods learnt from"
        elif high[place] - low[place] <= 1e-12 * abs(high[place]):
            reasons[name] = "is constant in the periods learnt from"
            if np.nanmax(np.abs(values[:, place] - high[place])) > 1e-12 * abs(high[place]):
                reasons[name] += " and moves only later, so it may mark the intervention and would hide its effect"
        elif ends_early[place]:
            reasons[name] = "is empty in the periods to predict"
        elif (twin := first_of.setdefault(values[:, place].tobytes(), name)) != name:
            reasons[name] = f"is identical to {twin}"
    if not reasons:
        return values, names, []
    kept = [place for place, name in enumerate(names) if name not in reasons]
    warning = f"Set aside as a control: {_some([f'{name} {reason}' for name, reason in reasons.items()])}."
    return values[:, kept], [names[place] for place in kept], [warning]


def _some(phrases: list[str], most: int = 20) -> str:
    return "; ".join(phrases[:most]) + (f"; and {len(phrases) - most:,} more" if len(phrases) > most else "")
