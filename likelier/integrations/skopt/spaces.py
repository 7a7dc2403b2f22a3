"""scikit-optimize's dimensions as a space, and its points as ours."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import skopt.space

from likelier.bo.parameters import Choice, Float, Int, Parameter, plain
from likelier.bo.space import Array, Space
from likelier.errors import InputError
from likelier.integrations.foreign import labels


def from_skopt(dimensions: Any) -> dict[str, Parameter]:
    """The space for a `Study`, from a list or a dict of dimensions in any spelling. Unnamed ones are x0, x1, ..."""
    by_name = isinstance(dimensions, Mapping)
    listed = skopt_space(list(dimensions.values()) if by_name else dimensions).dimensions
    names = list(dimensions) if by_name else [each.name or f"x{index}" for index, each in enumerate(listed)]
    if len(set(names)) < len(names):
        raise InputError(f"Each dimension needs a name of its own, but they are {names}.")
    return {name: _parameter(dimension, labelled=False) for name, dimension in zip(names, listed, strict=True)}


def skopt_space(dimensions: Any) -> skopt.space.Space:
    try:
        return dimensions if isinstance(dimensions, skopt.space.Space) else skopt.space.Space(dimensions)
    except (TypeError, ValueError) as error:
        raise InputError(f"These are not dimensions of scikit-optimize: {error}") from None


def _parameter(dimension: Any, labelled: bool) -> Parameter:
    if not isinstance(dimension, skopt.space.Categorical):
        kind = Int if isinstance(dimension, skopt.space.Integer) else Float
        return kind(dimension.low, dimension.high, log=dimension.prior == "log-uniform")
    if np.ptp(dimension.prior_) > 1e-12:
        raise InputError(f"Likelier cannot honour the prior of {dimension!r}: it learns which values are good.")
    return Choice(labels(dimension.categories) if labelled else dimension.categories)


class Dimensions:
    """Translates between lists of values, which may be any objects, and points."""

    def __init__(self, dimensions: Any) -> None:
        self.theirs = skopt_space(dimensions)
        listed = self.theirs.dimensions
        self.ours = Space({str(index): _parameter(each, labelled=True) for index, each in enumerate(listed)})
        self._categories = {
            name: (list(theirs.categories), list(ours.values))
            for (name, ours), theirs in zip(self.ours.parameters.items(), listed, strict=True)
            if isinstance(ours, Choice)
        }

    def listed(self, point: Array) -> list[Any]:
        params = self.ours.decode(point)
        for name, (categories, stand_ins) in self._categories.items():
            params[name] = categories[stand_ins.index(params[name])]
        return list(params.values())

    def points(self, rows: Sequence[Sequence[Any]]) -> Array:
        params = []
        for row in rows:
            if not np.iterable(row) or len(row) != self.ours.dimensions or row not in self.theirs:
                raise InputError(f"{row!r:.80} is not a point of the space, whose bounds are {self.theirs.bounds}.")
            params.append(dict(zip(self.ours.names, map(plain, row), strict=True)))
            for name, (categories, stand_ins) in self._categories.items():
                params[-1][name] = stand_ins[categories.index(row[int(name)])]
        return self.ours.encode(params)
