"""A search space, and its map to the unit cube that samplers work in.

A *point* has one coordinate in [0, 1] for each of the d parameters, and `points` is (n, d).
- A range is spread over [0, 1], by its logarithm if `log`.
- A parameter with k values owns k cells, and a valid point sits on its cell's value: at (i + 0.5) / k, unless `log`.
- NaN marks an inactive parameter. In an old trial it also marks one that was added since, or a choice that was
  removed; and where bounds were narrowed, an old coordinate lies outside [0, 1], by at most 1.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from likelier.bo.parameters import Choice, Parameter, Params, conditions, from_json, plain, to_json
from likelier.errors import InputError, suggest

if TYPE_CHECKING:
    from likelier.bo.polytope import Polytope

type Array = NDArray[np.float64]
type Mask = NDArray[np.bool_]

MAX_PARAMETERS = 1000


class Space:
    """Named parameters with their conditions and linear limits. It never changes."""

    def __init__(self, parameters: Mapping[str, Any], require: Sequence[str] = ()) -> None:
        self.parameters = _checked(parameters)
        self.names = list(self.parameters)
        self.dimensions = len(self.names)
        self.require = list(require)
        kinds = list(self.parameters.values())

        self.levels: Array = np.array([kind.levels for kind in kinds], float)  # 0 for a continuum
        self.categorical: Mask = np.array([isinstance(kind, Choice) and not kind.ordered for kind in kinds])
        self.finite = bool(self.levels.all())

        self._log = np.array([not isinstance(kind, Choice) and kind.log for kind in kinds])
        self._low, self._high, self._step = np.array([_extent(kind) for kind in kinds], float).T
        self._grid = self._step > 0
        self._any_grid, self._any_log = bool(self._grid.any()), bool(self._log.any())
        lower = np.where(self._log, np.maximum(self._low - self._step / 2, self._low / 2), self._low - self._step / 2)
        self._origin = self._scaled(lower)
        self._width = np.maximum(self._scaled(self._high + self._step / 2) - self._origin, 1e-300)

        self._order, self._conditions = self._resolve_conditions()
        self.conditional = bool(self._conditions)
        self.limits: Polytope | None = None
        if self.require:
            from likelier.bo import limits, polytope

            parsed = limits.parse_limits(self.require, self.parameters)
            self.limits = polytope.Polytope(parsed, self._low, self._high, self._step)

    def to_json(self) -> dict[str, Any]:
        return {name: to_json(parameter) for name, parameter in self.parameters.items()}

    # Points for samplers

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Valid points at random: `count` of them, which may repeat in a finite space."""
        if self.limits is None:
            return self.snap(rng.random((count, self.dimensions)))
        box = self._positions(rng.random((8 * count, self.dimensions)))
        return self._deactivate(self._points(self.limits.sample(box, count, rng)))

    def snap(self, points: Array) -> Array:
        """The nearest points inside the bounds and on the grid, inactive parameters blanked. Limits are not applied."""
        points = np.minimum(np.maximum(points, 0.0), 1.0)
        points[np.isnan(points)] = 0.5
        if self._any_grid:
            points = np.where(self._grid, self._points(self._positions(points)), points)
        return self._deactivate(points)

    def repair(self, points: Array) -> Array:
        """Valid points near `points`, row for row: `snap`, and the limits too."""
        if self.limits is None:
            return self.snap(points)
        positions = self._positions(np.clip(np.nan_to_num(points, nan=0.5), 0.0, 1.0))
        return self._deactivate(self._points(self.limits.repair(positions)))

    def every_point(self) -> Iterator[Array]:
        """Each valid point of a finite space, once."""
        positions = np.full(self.dimensions, np.nan)

        def options(column: int) -> Iterator[float]:
            if not self._is_active(column, positions[None])[0]:
                return iter([math.nan])
            low, high, step = self._low[column], self._high[column], self._step[column]
            if self.limits is not None:
                low, high = self.limits.open_range(positions, column)
            return (low + index * step for index in range(round((high - low) / step) + 1))

        stack = [options(self._order[0])]
        while stack:
            column = self._order[len(stack) - 1]
            position = next(stack[-1], None)
            positions[column] = math.nan if position is None else position
            if position is None:
                stack.pop()
            elif len(stack) < self.dimensions:
                stack.append(options(self._order[len(stack)]))
            else:
                yield self._points(positions)

    # Between points and the user's parameters

    def decode(self, point: Array) -> Params:
        return {
            name: parameter.value_at(position)
            for (name, parameter), position in zip(
                self.parameters.items(), self._positions(point).tolist(), strict=True
            )
            if position == position
        }

    def encode(self, rows: Sequence[Params]) -> Array:
        """Points for any trials' parameters, those of an earlier form of the space too."""
        return np.clip(self._points(self._positions_of(rows)), -1.0, 2.0)

    def contains(self, rows: Sequence[Params]) -> Mask:
        """Which rows have exactly their active parameters, each inside its bounds, and meet the limits."""
        positions = self._positions_of(rows)
        known = ~np.isnan(positions)
        with np.errstate(invalid="ignore"):
            off = np.abs(self._on_grid(positions) - positions) > 1e-9 * self._step + 4e-16 * np.abs(positions)
        inside = ~off.any(axis=1) & (known.sum(axis=1) == [len(row) for row in rows])
        for column in self._conditions:
            known[:, column] = known[:, column] == self._is_active(column, positions)
        inside &= known.all(axis=1)
        return inside if self.limits is None else inside & self.limits.hold(positions).all(axis=1)

    def checked(self, params: object, *, strict: bool) -> Params:
        """A user's `params` as plain values, or an error that names the fault.

        Without `strict`, as for something that was really run, a number may lie outside the bounds, grid and limits.
        """
        if not isinstance(params, Mapping):
            raise InputError(f"params is a dict of values by name, not {params!r:.60}.")
        for name in params.keys() - self.parameters.keys():
            raise InputError(f"The space has no parameter {name!r}. {suggest(name, self.names)}")
        given = {name: plain(value) for name, value in params.items()}
        positions = self._positions_of([given])
        for column in self._order:
            name, parameter = self.names[column], self.parameters[self.names[column]]
            if not self._is_active(column, positions)[0]:
                if name in given:
                    raise InputError(f"{name!r} applies only when {parameter.when}. Leave it out.")
            elif name not in given:
                raise InputError(f"params needs a value for {name!r}.")
            elif given[name] in parameter:
                given[name] = parameter.value_at(positions[0, column] if isinstance(parameter, Choice) else given[name])
            elif strict or np.isnan(positions[0, column]):
                raise InputError(f"{given[name]!r:.60} is not a value of {name!r}, which is {to_json(parameter)}.")
        if strict and self.limits is not None and not (held := self.limits.hold(positions)[0]).all():
            raise InputError(f"{given} breaks the limit {self.limits.texts[held.argmin()]!r}.")
        return {name: given[name] for name in self.names if name in given}

    def amended(self, params: Params, changes: object) -> Params:
        """`params` with `changes`, less the parameters that those make inactive."""
        if not isinstance(changes, Mapping):
            return self.checked(changes, strict=False)
        merged = {name: value for name, value in params.items() if name in self.parameters} | dict(changes)
        for column in self._conditions:
            if self.names[column] not in changes and not self._is_active(column, self._positions_of([merged]))[0]:
                merged.pop(self.names[column], None)
        return self.checked(merged, strict=False)

    # Positions are in the user's units, with a choice as its index.

    def _positions_of(self, rows: Sequence[Params]) -> Array:
        columns = [
            [parameter.position_of(row[name]) if name in row else math.nan for row in rows]
            for name, parameter in self.parameters.items()
        ]
        return np.ascontiguousarray(np.array(columns).T)

    def _scaled(self, positions: Array) -> Array:
        if not self._any_log:
            return positions
        return np.log(np.maximum(positions, 1e-320), out=positions.copy(), where=self._log)

    def _points(self, positions: Array) -> Array:
        return (self._scaled(positions) - self._origin) / self._width

    def _positions(self, points: Array) -> Array:
        positions = self._origin + points * self._width
        if self._any_log:
            np.exp(positions, out=positions, where=self._log)
        # A bound comes back as itself, whatever rounding did on the way.
        return self._on_grid(np.where(points >= 1, self._high, np.where(points <= 0, self._low, positions)))

    def _on_grid(self, positions: Array) -> Array:
        if self._any_grid:
            steps = np.rint((positions - self._low) / np.where(self._grid, self._step, np.inf))
            positions = np.where(self._grid, self._low + steps * self._step, positions)
        return np.minimum(np.maximum(positions, self._low), self._high)

    # Conditions

    def _resolve_conditions(self) -> tuple[list[int], dict[int, list[tuple[int, Array]]]]:
        """The columns with parents first; and for each conditional one, its parents and the positions they accept."""
        resolved: dict[int, list[tuple[int, Array]]] = {}
        for column, (name, parameter) in enumerate(self.parameters.items()):
            for parent_name, wanted in conditions(parameter).items():
                parent = self.parameters.get(parent_name)
                if parent is None:
                    raise InputError(
                        f"{name!r} depends on an unknown {parent_name!r}. {suggest(parent_name, self.names)}"
                    )
                if not parent.levels:
                    raise InputError(f"{name!r} depends on {parent_name!r}, which must be a Choice or have a step.")
                if not wanted or not all(value in parent for value in wanted):
                    raise InputError(
                        f"{name!r} applies when {parent_name!r} is in {wanted}, but that is {to_json(parent)}."
                    )
                accepted = np.array([parent.position_of(value) for value in wanted])
                resolved.setdefault(column, []).append((self.names.index(parent_name), accepted))
        parents = {column: [parent for parent, _ in resolved.get(column, [])] for column in range(self.dimensions)}
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            circle = " -> ".join(self.names[column] for column in error.args[1])
            raise InputError(f"The conditions run in a circle: {circle}.") from None
        return order, {column: resolved[column] for column in order if column in resolved}

    def _is_active(self, column: int, positions: Array) -> Mask:
        active = np.ones(len(positions), bool)
        for parent, accepted in self._conditions.get(column, ()):
            active &= (np.abs(positions[:, parent, None] - accepted) < 1e-6 * self._step[parent]).any(axis=1)
        return active

    def _deactivate(self, points: Array) -> Array:
        if self.conditional:
            positions = self._positions(points)
            for column in self._conditions:
                inactive = ~self._is_active(column, positions)
                points[inactive, column] = positions[inactive, column] = np.nan
        return points


def _checked(parameters: object) -> dict[str, Parameter]:
    if not isinstance(parameters, Mapping) or not parameters:
        raise InputError(f'A space is a dict of parameters, such as {{"x": Float(0, 1)}}, not {parameters!r:.60}.')
    if len(parameters) > MAX_PARAMETERS:
        raise InputError(f"A space holds at most {MAX_PARAMETERS:,} parameters, not {len(parameters):,}.")
    checked = {}
    for name, entry in parameters.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"A parameter's name is text, not {name!r}.")
        try:
            checked[name] = entry if isinstance(entry, Parameter) else from_json(entry)
            conditions(checked[name])
        except InputError as error:
            raise InputError(f"Parameter {name!r}: {error}") from None
    return checked


def _extent(parameter: Parameter) -> tuple[float, float, float]:
    """The first and last position, and the step between positions (0 for a continuum)."""
    if isinstance(parameter, Choice):
        return 0, parameter.levels - 1, 1
    if parameter.levels == 1:
        return parameter.low, parameter.low, abs(parameter.low) or 1
    return parameter.low, parameter.value_at(parameter.high), parameter.step or 0
