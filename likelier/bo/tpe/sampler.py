"""Rank the trials, draw candidates around the good ones, and propose the one where good trials most outweigh bad."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from likelier.bo.failures import chance_of_success
from likelier.bo.history import History, Outcome
from likelier.bo.sampler import Proposal
from likelier.bo.space import Array, Mask, Space
from likelier.bo.tpe.parzen import MOST_PENDING, Parzen
from likelier.bo.tpe.ranking import Ranking

START = 4  # results needed before a model is fitted
GOOD_SHARE = 0.075
MOST_GOOD = 8
NOISY_GOOD = 2.0
CANDIDATES = 24  # for each proposal
# One more result changes little once there are many, so a fit then serves several asks.
SERVINGS_SCALE = 34  # trials
MOST_SERVINGS = 8
CAUTION = 2.0  # the power of the chance of success that weighs a candidate
ELBOW_ROOM = 0.05  # of a range, shared among the running trials
FEW_PARAMETERS = 24


class TPESampler:
    """A multivariate tree-structured Parzen estimator. An ask takes no longer as trials gather."""

    def __init__(self) -> None:
        self._ranking: Ranking | None = None
        self._ready: list[Proposal] = []

    def propose(self, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
        if self._ranking is None or self._ranking.history is not history:
            self._ranking, self._ready = Ranking(history), []
        if not self._ready or not _free(space, history, pending, self._ready[-1].point[None]).all():
            with _thread_limit(space):
                self._ready = self._fit(self._ranking, space, pending, rng)
        return self._ready.pop()

    def _fit(self, ranking: Ranking, space: Space, pending: Array, rng: np.random.Generator) -> list[Proposal]:
        history = ranking.history
        if len(history) < START:
            return [_opening(space, history, pending, rng)]
        rows = ranking.best_first(rng)
        results = np.count_nonzero(history.outcomes[rows] != Outcome.FAILED.value)
        if results < START:
            return [_opening(space, history, pending, rng)]
        single = history.values.shape[1] == 1

        wanted = min(max(GOOD_SHARE * len(history) + 1, 2), MOST_GOOD)
        good = min(int(wanted * NOISY_GOOD if history.noisy else wanted), int(results))
        parzen = Parzen(space, history.points[rows], good, len(history), rng)
        servings = min(1 + int((len(history) / SERVINGS_SCALE) ** 2), MOST_SERVINGS)
        candidates, parents = parzen.draw(servings * CANDIDATES, rng)
        scores = parzen.good_share(candidates, pending)
        if results < len(rows):
            scores *= chance_of_success(space, history, candidates) ** CAUTION
        scores *= _free(space, history, pending, candidates)

        winners = scores.reshape(servings, -1).argmax(axis=1) + CANDIDATES * np.arange(servings)
        reason = (
            f"of {CANDIDATES} candidates, the most like the best {good} of {len(history):,} trials"
            f"{'' if single else ' for one trade-off between the objectives'}, and the least like the rest."
        )
        sources = history.numbers[rows[parents[winners]]].tolist()
        return [
            Proposal(point, f"A variation on trial {source}: {reason}")
            for point, source in zip(candidates[winners], sources, strict=True)
        ]


def _thread_limit(space: Space) -> AbstractContextManager[None]:
    """With few parameters BLAS keeps to one thread by itself, and the limit's imports are spared."""
    if space.dimensions <= FEW_PARAMETERS:
        return nullcontext()
    from likelier.threads import one_thread

    return one_thread()


def _opening(space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
    if not len(history) and not len(pending):
        centre = np.where(space.categorical, rng.random(space.dimensions), 0.5)
        return Proposal(space.repair(centre[None])[0], "The centre of the space, to start with.")
    why = f"Drawn at random, until there are {START} results to learn from."
    return Proposal(space.sample(1, rng)[0], why)


def _free(space: Space, history: History, pending: Array, points: Array) -> Mask | np.bool_:
    """Which points are neither repeats nor next to a running trial."""
    free = history.is_new(points, pending) if space.finite or space.conditional else np.True_
    if len(pending):
        apart = np.abs(np.fmax(points, -1)[:, None] - np.fmax(pending[-MOST_PENDING:], -1)).max(axis=2)
        free = free & (apart.min(axis=1) > ELBOW_ROOM / len(pending))
    return free
