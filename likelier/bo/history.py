"""What a sampler learns from: the finished trials, as arrays that grow.

n: trials, in the order in which they were taken in   d: parameters   m: objectives   c: constraints
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from likelier.bo.space import Array, Mask, Space


class Outcome(IntEnum):
    COMPLETE = 0
    PRUNED = 1  # its value is the one it had when it stopped
    FAILED = 2  # its values are NaN


class History:
    """Rows are only ever appended. When a result is corrected or the space changes, a new History replaces this one.

    So a sampler may cache what it likes about the first rows, for as long as it is handed the same object.
    """

    points: Array  # (n, d) see `space`
    values: Array  # (n, m) always minimized: the user's value times `signs`
    stderr: Array  # (n, m) 0 where none was told
    constraints: Array  # (n, c) feasible when all are ≤ 0; NaN where none was told; c grows with the first that is
    outcomes: NDArray[np.int8]  # (n,) of Outcome
    inside: Mask  # (n,) whether the trial is a valid point of today's space
    feasible: Mask  # (n,) whether no constraint was broken
    steps: Array  # (n,) the last step that the trial reported, or NaN
    numbers: NDArray[np.int64]  # (n,) the trials' numbers

    def __init__(
        self, space: Space, signs: Sequence[float] = (1.0,), objectives: Sequence[str] = ("value",), noisy: bool = False
    ) -> None:
        self.signs = np.array(signs, float)  # 1 to minimize, -1 to maximize
        self.objectives = list(objectives)
        self.noisy = noisy  # the same point may be tried again
        self._count = 0
        self._tried: set[bytes] = set()
        self._buffers: dict[str, NDArray[Any]] = {
            "points": np.empty((0, space.dimensions)),
            "values": np.empty((0, len(signs))),
            "stderr": np.empty((0, len(signs))),
            "constraints": np.empty((0, 0)),
            "outcomes": np.empty(0, np.int8),
            "inside": np.empty(0, bool),
            "feasible": np.empty(0, bool),
            "steps": np.empty(0),
            "numbers": np.empty(0, np.int64),
        }
        vars(self).update(self._buffers)

    def __len__(self) -> int:
        return self._count

    def extend(
        self,
        points: Array,
        values: ArrayLike,
        *,
        stderr: ArrayLike = 0.0,
        constraints: Array | None = None,
        outcomes: ArrayLike = Outcome.COMPLETE.value,
        inside: ArrayLike = True,
        steps: ArrayLike = np.nan,
        numbers: ArrayLike | None = None,
    ) -> None:
        """Append rows. Each argument has the shape of its attribute, or broadcasts to it."""
        start, end = self._count, self._count + len(points)
        width = 0 if constraints is None else constraints.shape[1]
        self._reserve(end, width)
        rows: dict[str, Any] = {
            "points": points,
            "values": values,
            "stderr": stderr,
            "constraints": np.nan,
            "outcomes": outcomes,
            "inside": inside,
            "feasible": True if constraints is None else ~(constraints > 0).any(axis=1),
            "steps": steps,
            "numbers": np.arange(start, end) if numbers is None else numbers,
        }
        for name, buffer in self._buffers.items():
            buffer[start:end] = rows[name]
            setattr(self, name, buffer[:end])
        if width:
            self.constraints[start:, :width] = constraints
        if not self.noisy:
            self._tried.update(keys_of(points))
        self._count = end

    def is_new(self, points: Array, pending: Array) -> Mask:
        """Which valid points may be proposed: those neither tried nor running, or all of them in a noisy study."""
        if self.noisy:
            return np.ones(len(points), bool)
        running = set(keys_of(pending)) if len(pending) else ()
        return np.array([key not in self._tried and key not in running for key in keys_of(points)], bool)

    def _reserve(self, rows: int, constraints: int) -> None:
        if rows > len(self._buffers["points"]):
            for name, old in self._buffers.items():
                self._buffers[name] = np.empty((max(2 * rows, 64), *old.shape[1:]), old.dtype)
                self._buffers[name][: self._count] = old[: self._count]
        if (missing := constraints - self._buffers["constraints"].shape[1]) > 0:
            padding = ((0, 0), (0, missing))
            self._buffers["constraints"] = np.pad(self._buffers["constraints"], padding, constant_values=np.nan)


def keys_of(points: Array) -> list[bytes]:
    """Equal for points that differ only by rounding on their way through the user's units."""
    whole = np.rint(np.fmax(points, -9.0) * 2.0**40).astype(np.int64, order="C")
    return whole.view(f"V{8 * points.shape[1]}").ravel().tolist()
