"""The Gaussian-process sampler: a few spread-out points, and then those that promise the most improvement."""

import numpy as np

from likelier.bo.failures import chance_of_success
from likelier.bo.gp.avoidance import Avoidance
from likelier.bo.gp.encoding import Encoding
from likelier.bo.gp.learning import Learner
from likelier.bo.gp.outlook import Outlook
from likelier.bo.gp.search import Search
from likelier.bo.history import History
from likelier.bo.sampler import Proposal
from likelier.bo.space import Array, Space
from likelier.threads import one_thread

LEADERS = 16


class GPSampler:
    """Bayesian optimization with a Gaussian process. It has no settings: what it needs, it learns from the trials."""

    def __init__(self) -> None:
        self._learner: Learner | None = None

    def propose(self, space: Space, history: History, pending: Array, rng: np.random.Generator) -> Proposal:
        if self._learner is None or self._learner.history is not history:
            self._learner = Learner(space, history)
        learner = self._learner

        with one_thread():
            learner.update()
            outlook = Outlook(learner, pending, rng)
            if outlook.acquisition is None:
                return _spread_out(space, history, learner.encoding, pending, rng)
            avoidance = Avoidance(space, history, learner.encoding, pending)
            search = Search(space, learner.encoding, outlook.acquisition, avoidance, rng)
            point = search.run(history.points[learner.ranked[:LEADERS]])
            return Proposal(point, outlook.explain(point))


def _spread_out(
    space: Space, history: History, encoding: Encoding, pending: Array, rng: np.random.Generator
) -> Proposal:
    """The centre, and then the best of a few random points by their distance from the others."""
    taken = np.vstack([history.points[-256:], pending])
    if not len(taken):
        centre = np.where(space.categorical, rng.random(space.dimensions), 0.5)
        return Proposal(space.repair(centre[None])[0], "The centre of the space, as a first look.")
    candidates = space.sample(min(2 * len(taken) - 1, 32), rng)
    apart = ((encoding.inputs(candidates)[:, None] - encoding.inputs(taken)) ** 2).sum(axis=2).min(axis=1)
    merit = apart * chance_of_success(space, history, candidates) * history.is_new(candidates, pending)
    why = "Away from the other trials: the model needs a few results that differ before it can guide the search."
    return Proposal(candidates[merit.argmax()], why)
