"""What other optimizers allow and a `Study` does not: any object as a choice, and more trials than points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from likelier.bo.history import History
from likelier.bo.parameters import Choice
from likelier.bo.sampler import Sampler, propose_new
from likelier.bo.space import Array, Space
from likelier.errors import InputError, SpaceExhausted


def labels(options: Sequence[Any]) -> list[Any]:
    """The values of a `Choice` that stands for `options`: themselves or, where they cannot be, a text for each."""
    try:
        return list(Choice(options).values)
    except InputError:
        return [f"{position}: {option!r:.60}" for position, option in enumerate(options)]


def next_point(sampler: Sampler, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Array:
    """A new point for as long as there is one, and then a repeat."""
    try:
        return propose_new(sampler, space, history, pending, rng).point
    except SpaceExhausted:
        return space.sample(1, rng)[0]
