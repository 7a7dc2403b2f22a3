"""A study's settings: how they are checked, kept as JSON, and merged with those of an earlier run."""

import secrets
from collections.abc import Mapping
from numbers import Integral
from typing import Any

from likelier.bo.parameters import plain
from likelier.bo.sampler import SAMPLERS, Sampler
from likelier.bo.space import Space
from likelier.errors import ConflictError, InputError, suggest

SIGNS = {"minimize": 1.0, "maximize": -1.0}
MAX_OBJECTIVES = 10
OWN_SAMPLER = "object"  # what is stored in place of a sampler object


class Settings:
    def __init__(self, stored: Mapping[str, Any]) -> None:
        self.stored = dict(stored)
        self.space = Space(stored["space"], stored["require"])
        self.direction: str | dict[str, str] = stored["direction"]
        self.sampler: str = stored["sampler"]
        self.seed: int = stored["seed"]
        self.noisy: bool = stored["noisy"]
        directions = self.direction if isinstance(self.direction, dict) else {"value": self.direction}
        self.named = isinstance(self.direction, dict)  # whether values are dicts by objective
        self.objectives = list(directions)
        self.signs = [SIGNS[direction] for direction in directions.values()]

    @classmethod
    def new(cls, given: Mapping[str, Any]) -> Settings:
        defaults = {"direction": "minimize", "sampler": "gp", "require": [], "noisy": False}
        return cls({**defaults, "seed": secrets.randbits(32), **given})

    def changes(self, given: Mapping[str, Any]) -> dict[str, str]:
        """A phrase for each of the `given` settings that differs from these."""
        if given.get("direction", self.direction) != self.direction:
            raise ConflictError(
                f"The study's direction is {self.direction!r}, and cannot become {given['direction']!r}. "
                "Leave direction out to resume it, or use another name."
            )
        changes = {
            name: f"{name} changed from {self.stored[name]!r} to {value!r}"
            for name, value in given.items()
            if name != "space" and value != self.stored[name]
        }
        old, new = self.stored["space"], given.get("space", self.stored["space"])
        # By repr, since to Python the choices True and 1 are equal.
        edits = [
            f"{name!r} {'added' if name not in old else 'removed' if name not in new else f'is now {new[name]}'}"
            for name in old | new
            if repr(old.get(name)) != repr(new.get(name))
        ]
        if edits:
            changes["space"] = f"the space changed ({', '.join(edits)})"
        return changes


def given_settings(
    space: object, direction: object, sampler: object, seed: object, require: object, noisy: object
) -> dict[str, Any]:
    """The settings that were not left out, checked and as JSON."""
    given: dict[str, Any] = {"space": (space if isinstance(space, Space) else Space(space)).to_json()}  # type: ignore[arg-type]
    if direction is not None:
        given["direction"] = _checked_direction(direction)
    if isinstance(sampler, Sampler) and not isinstance(sampler, type):
        given["sampler"] = OWN_SAMPLER
    elif sampler is not None:
        if sampler not in SAMPLERS:
            raise InputError(
                f"sampler is 'gp', 'tpe', 'random' or a sampler object, not {sampler!r:.60}. "
                "Wrap one of Optuna's in likelier.integrations.optuna.from_optuna."
            )
        given["sampler"] = sampler
    if seed is not None:
        if not isinstance(seed, Integral) or isinstance(seed, bool) or not 0 <= int(seed) < 2**128:
            raise InputError(f"seed is a whole number from 0 up, not {seed!r:.60}.")
        given["seed"] = int(seed)
    if require is not None:
        limits = [require] if isinstance(require, str) else require
        if not isinstance(limits, list | tuple) or not all(isinstance(limit, str) for limit in limits):
            raise InputError(f'require is a limit such as "a + b <= 1", or a list of them, not {require!r:.60}.')
        given["require"] = list(limits)
    if noisy is not None:
        if not isinstance(plain(noisy), bool):
            raise InputError(f"noisy is True or False, not {noisy!r:.60}.")
        given["noisy"] = bool(noisy)
    return given


def _checked_direction(direction: object) -> str | dict[str, str]:
    directions: dict[str, Any] = dict(direction) if isinstance(direction, Mapping) else {"value": direction}
    if not 0 < len(directions) <= MAX_OBJECTIVES or not all(isinstance(name, str) and name for name in directions):
        raise InputError(f"direction names from 1 to {MAX_OBJECTIVES} objectives, each by a text.")
    for each in directions.values():
        if not isinstance(each, str) or each not in SIGNS:
            raise InputError(
                f"direction is 'minimize', 'maximize', or a dict of them by objective, not {each!r:.60}."
                + (f" {suggest(each, SIGNS)}" if isinstance(each, str) else "")
            )
    return directions if isinstance(direction, Mapping) else directions["value"]
