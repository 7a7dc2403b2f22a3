"""From the points of a space to the inputs of a kernel."""

import numpy as np

from likelier.bo.space import Array, Space

MAX_CODE_LENGTH = 32


class Encoding:
    """The ordered parameters come first, as they are. Each choice follows as a code, at distance 1 from the others.

    An inactive parameter always has the same input, so it adds nothing to the distance between trials that lack it.
    """

    def __init__(self, space: Space) -> None:
        self.ordered = np.flatnonzero(~space.categorical)
        self.choices = np.flatnonzero(space.categorical)
        self._codes = [_codes(int(space.levels[column])) for column in self.choices]
        widths = np.array([codes.shape[1] for codes in self._codes], int)
        self.owners = np.append(self.ordered, np.repeat(self.choices, widths))  # (f,) each input's parameter
        self.dimensions = space.dimensions

    def inputs(self, points: Array) -> Array:
        inputs = np.empty((len(points), len(self.owners)))
        start, ordered = len(self.ordered), points[:, self.ordered]
        inputs[:, :start] = np.where(np.isnan(ordered), 0.5, ordered)
        for column, codes in zip(self.choices, self._codes, strict=True):
            index = np.fmin(points[:, column] * (len(codes) - 1), len(codes) - 1).astype(int)
            inputs[:, start : start + codes.shape[1]] = codes[index]
            start += codes.shape[1]
        return inputs


def _codes(values: int) -> Array:
    """A row for each value, then zeros for "inactive". Long choices get random, nearly equidistant rows."""
    if values <= MAX_CODE_LENGTH:
        codes = np.eye(values)
    else:
        codes = np.random.default_rng(0).choice([-1.0, 1.0], (values, MAX_CODE_LENGTH)) / np.sqrt(MAX_CODE_LENGTH)
    return np.vstack([codes / np.sqrt(2), np.zeros(codes.shape[1])])
