"""What a sampler is, the random one, and the rule that every proposal is a new point."""

from itertools import islice
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from likelier.bo.history import History
from likelier.bo.space import Array, Space
from likelier.errors import SpaceExhausted

SAMPLERS = ("gp", "tpe", "random")


class Proposal(NamedTuple):
    point: Array  # (d,) a valid point: a row from `Space.sample` or `Space.repair`
    why: str  # a sentence for the user, in the user's units and direction


@runtime_checkable
class Sampler(Protocol):
    def propose(self, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
        """The next point to try, given the finished trials and the (p, d) points that are running.

        All randomness comes from `rng`. What a sampler keeps between calls is a cache, which holds only while
        `history` is the same object. A proposal that fails `history.is_new` is replaced by a random one.
        """
        ...


class RandomSampler:
    """The baseline: every valid point is as likely as any other, on each parameter's own scale."""

    def propose(self, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
        return Proposal(space.sample(1, rng)[0], "Drawn at random.")


def sampler_named(name: str) -> Sampler:
    # Imported here, so that a study loads the numerics of its own sampler alone.
    if name == "gp":
        from likelier.bo.gp.sampler import GPSampler

        return GPSampler()
    if name == "tpe":
        from likelier.bo.tpe.sampler import TPESampler

        return TPESampler()
    return RandomSampler()


def propose_new(sampler: Sampler, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
    """The sampler's proposal or, if that is a repeat, an untried point at random."""
    proposal = sampler.propose(space, history, pending, rng)
    if history.is_new(proposal.point[None], pending)[0]:
        return proposal
    why = "Drawn at random from the points that are still untried."
    points = space.sample(256, rng)
    if (new := history.is_new(points, pending)).any():
        return Proposal(points[new.argmax()], why)
    if space.finite:
        remaining = space.every_point()
        while batch := list(islice(remaining, 256)):
            if (new := history.is_new(np.array(batch), pending)).any():
                return Proposal(batch[rng.choice(np.flatnonzero(new))], why)
    raise SpaceExhausted(
        "Every point of the space has been tried or is running. Widen the space, or allow repeats with noisy=True."
    )
