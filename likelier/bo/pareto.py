"""Pareto fronts and their hypervolume. Every objective is minimized.

n: points   m: objectives   b: boxes
"""

import numpy as np

from likelier.bo.space import Array, Mask

_BLOCK = 256  # rows compared at once


def nondominated(values: Array) -> Mask:
    """Which of the (n, m) rows no other row beats. Equal rows share their fate, and a row with NaN is left out."""
    order = np.lexsort(values.T[::-1])
    order = order[~np.isnan(values[order]).any(axis=1)]
    rows = values[order]
    distinct = np.ones(len(rows), bool)
    distinct[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    mask = np.zeros(len(values), bool)
    mask[order] = _unbeaten(rows[distinct, 1:])[np.cumsum(distinct) - 1]
    return mask


def _unbeaten(rows: Array) -> Mask:
    """Which rows have no earlier row that is at least as good in every column."""
    unbeaten = np.ones(len(rows), bool)
    if rows.shape[1] == 1:
        unbeaten[1:] = rows[1:, 0] < np.minimum.accumulate(rows[:-1, 0])
        return unbeaten
    for start in range(0, len(rows), _BLOCK):
        block = np.arange(start, min(start + _BLOCK, len(rows)))
        rivals = np.flatnonzero(unbeaten[: start + _BLOCK])
        beats = rivals < block[:, None]
        for column in rows.T:
            beats &= column[rivals] <= column[block, None]
        unbeaten[block] = ~beats.any(axis=1)
    return unbeaten


def open_boxes(values: Array, reference: Array) -> tuple[Array, Array]:
    """The (b, m) lower and upper corners of disjoint boxes that fill what lies below `reference` and is not dominated.

    There is one box for each local upper bound of the front (Lacour, Klamroth and Fonseca 2017).
    """
    front = values[(values < reference).all(axis=1)]
    front = np.unique(front[nondominated(front)], axis=0)
    n, m = front.shape
    axes = np.arange(m)
    if m == 2:
        upper = np.column_stack([np.append(front[:, 0], reference[0]), np.append(reference[1], front[:, 1])])
        return np.column_stack([np.full(n + 1, -np.inf), np.append(front[:, 1], -np.inf)]), upper

    # Ranks put the points in general position: 0 stands for minus infinity, and n + 1 for the reference.
    levels = np.vstack([np.full(m, -np.inf), np.sort(front, axis=0), reference])
    ranks = 1 + front.argsort(axis=0, kind="stable").argsort(axis=0)
    # Row k of an upper bound is the point that sets its k-th coordinate, so the bound itself is the diagonal.
    bounds = (n + 1) * np.eye(m, dtype=int)[None]
    off_diagonal = 1 - np.eye(m, dtype=int)
    for point in ranks:
        cut = (point < bounds[:, axes, axes]).all(axis=1)
        parent, axis = np.nonzero(point > (bounds[cut] * off_diagonal).max(axis=1))
        children = bounds[cut][parent]
        children[np.arange(len(parent)), axis] = point
        bounds = np.concatenate([bounds[~cut], children])
    lower, upper = levels[np.triu(bounds, 1).max(axis=1), axes], levels[bounds[:, axes, axes], axes]
    solid = (lower < upper).all(axis=1)
    return lower[solid], upper[solid]


def hypervolume(values: Array, reference: Array) -> float:
    """The volume that the (n, m) `values` dominate, up to `reference`."""
    lower, upper = open_boxes(values, reference)
    # Along the first axis, all that lies beyond an open box is dominated.
    roofed = upper[:, 0] < reference[0]
    return float((reference[0] - upper[roofed, 0]) @ (upper - lower)[roofed, 1:].prod(axis=1))
