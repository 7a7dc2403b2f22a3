"""The chance that a point's trial succeeds: a vote of the outcomes near it."""

import numpy as np

from likelier.bo.history import History, Outcome
from likelier.bo.space import Array, Space

RECENT_VOTERS = 400
OLDER_FAILURES = 100
PRIOR_DISTANCE = 0.5  # an imagined success votes from this far, so that one failure does not condemn the whole space
MARGIN = 0.02  # closer than this, a failure outvotes a success, so a search does not spend its trials on a border
FLOOR = 1e-12


def chance_of_success(space: Space, history: History, points: Array) -> Array:
    """For each of the (k, d) `points`, a chance between `FLOOR` and 1. It is 1 everywhere until a trial has failed."""
    failed = history.outcomes == Outcome.FAILED
    if not failed.any():
        return np.ones(len(points))
    first_recent = max(len(history) - RECENT_VOTERS, 0)
    rows = np.append(np.flatnonzero(failed[:first_recent])[-OLDER_FAILURES:], np.arange(first_recent, len(history)))
    voters, failed = _coordinates(space, history.points[rows]), failed[rows]
    points = _coordinates(space, points)
    relevance = _relevance(voters, failed, space)

    scale = np.sqrt(relevance) * ~space.categorical
    near, far = points * scale, voters * scale
    squared = (near**2).sum(axis=1)[:, None] + (far**2).sum(axis=1) - 2 * near @ far.T
    for column in np.flatnonzero(space.categorical):
        squared += relevance[column] / 2 * (points[:, column, None] != voters[:, column])
    # A power of the distance has no bandwidth, so the border sharpens as trials gather on both sides of it.
    weights = PRIOR_DISTANCE**2 / (squared + np.where(failed, MARGIN / 2, MARGIN) ** 2)
    weights *= weights
    weights *= weights
    return np.maximum((1 + weights @ ~failed) / (1 + weights.sum(axis=1)), FLOOR)


def _coordinates(space: Space, points: Array) -> Array:
    """An inactive range sits at its middle, and an inactive choice is a value of its own."""
    return np.where(np.isnan(points), np.where(space.categorical, -1.0, 0.5), points)


def _relevance(voters: Array, failed: Array, space: Space) -> Array:
    """Weights that sum to 1, and are large for the parameters along which the failures stand apart."""
    d = space.dimensions
    cells = np.where(space.categorical, space.levels, 5)
    bins = np.floor(np.clip(voters, 0, 0.999) * cells).astype(int) + (np.cumsum(cells) - cells).astype(int)
    surprise = np.bincount(bins.ravel(), np.repeat(failed - failed.mean(), d), int(cells.sum()))
    explained = surprise**2 / np.maximum(np.bincount(bins.ravel(), minlength=len(surprise)), 1)
    weights = (np.bincount(np.repeat(np.arange(d), cells.astype(int)), explained) + 0.5) ** 2
    return weights / weights.sum()
