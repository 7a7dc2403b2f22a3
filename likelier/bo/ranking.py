"""Which trials are the best: by their values or, where those are noisy, by the model's."""

import numpy as np
from numpy.typing import NDArray

from likelier.bo.history import History, Outcome
from likelier.bo.space import Array, Space
from likelier.errors import LikelierError


def best_number(space: Space, history: History) -> int:
    if len(history.objectives) > 1:
        raise LikelierError(f"With the objectives {history.objectives} no one trial is best. Use `pareto`.")
    rows = eligible(history)
    if not len(rows):
        raise LikelierError(f"There is no best trial: {_why_none(history)}.")
    return int(history.numbers[rows[_scores(space, history, rows)[:, 0].argmin()]])


def pareto_numbers(space: Space, history: History) -> list[int]:
    from likelier.bo.pareto import nondominated

    rows = eligible(history)
    return history.numbers[rows[nondominated(_scores(space, history, rows))]].tolist() if len(rows) else []


def eligible(history: History) -> NDArray[np.intp]:
    """The rows that are complete, feasible and inside the space, in order of number."""
    rows = np.flatnonzero((history.outcomes == Outcome.COMPLETE) & history.feasible & history.inside)
    return rows[history.numbers[rows].argsort()]


def _scores(space: Space, history: History, rows: NDArray[np.intp]) -> Array:
    if len(rows) < 2 or not (history.noisy or history.stderr.any()):
        return history.values[rows]
    from likelier.bo.gp.surrogate import Surrogate

    objectives = range(len(history.objectives))
    return np.column_stack([Surrogate(space, history, each).predict(history.points[rows])[0] for each in objectives])


def _why_none(history: History) -> str:
    complete = history.outcomes == Outcome.COMPLETE
    if not complete.any():
        ended = {"failed": Outcome.FAILED, "were pruned": Outcome.PRUNED}
        counts = [f"{count} {how}" for how, each in ended.items() if (count := (history.outcomes == each).sum())]
        return "none is complete yet" + (f" ({' and '.join(counts)})" if counts else "")
    if not (complete & history.inside).any():
        return f"none of the {complete.sum()} complete ones lies inside the space as it is now"
    return (
        f"none of the {(complete & history.inside).sum()} complete ones is feasible, as each has a constraint above 0"
    )
