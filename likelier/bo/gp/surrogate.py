"""A Gaussian process for describing a study: ranking noisy trials, importances and effect curves."""

from typing import NamedTuple

import numpy as np

from likelier.bo.gp.encoding import Encoding
from likelier.bo.gp.fitting import EXACT, NOISY, Fitter, neutral
from likelier.bo.gp.model import Model, Rows, representative
from likelier.bo.history import History, Outcome
from likelier.bo.space import Array, Space
from likelier.errors import InputError
from likelier.threads import one_thread

MAX_ROWS = 500
FIT_STEPS = 60


class Prediction(NamedTuple):
    """In the history's units, which are minimized. The mean is taken on the model's own scale, so it is a median."""

    mean: Array
    lower: Array  # of a 95% interval
    upper: Array


class Surrogate:
    """A model of one objective. The same history gives the same model, and later rows do not change it."""

    rows: Rows  # the rows of the history that it learned from: all that have a value, or `MAX_ROWS` of them

    def __init__(self, space: Space, history: History, objective: int = 0) -> None:
        values, stderr = history.values[:, objective], history.stderr[:, objective]
        self.rows = np.flatnonzero(history.outcomes != Outcome.FAILED)
        if not len(self.rows):
            raise InputError("No trial has a value yet, so there is nothing to model.")
        self._encoding = Encoding(space)
        if len(self.rows) > MAX_ROWS:
            ranked = self.rows[np.argsort(values[self.rows], kind="stable")]
            inputs = self._encoding.inputs(history.points[ranked])
            self.rows = representative(ranked, ((inputs - inputs[0]) ** 2).sum(axis=1), MAX_ROWS, local_share=0.4)
        self._values = values[self.rows]
        self._model = None
        if self._values.min() < self._values.max():
            fitter = Fitter(self._encoding, neutral(NOISY if history.noisy else EXACT))
            with one_thread():
                self._model = Model(fitter, history, self.rows, self._values, stderr[self.rows], FIT_STEPS, None)

    def predict(self, points: Array) -> Prediction:
        """The objective, without noise, at (k, d) points."""
        if self._model is None:
            return Prediction(*np.full((3, len(points)), self._values[0]))
        return Prediction(*self._model.interval(*self._model.posterior.predict(self._encoding.inputs(points))))

    def leave_one_out(self) -> Prediction:
        """The value told for each of `rows`, noise included, as predicted from the others."""
        if self._model is None:
            return Prediction(*np.tile(self._values, (3, 1)))
        posterior = self._model.posterior
        mean, sd = posterior.leave_one_out()
        return Prediction(*self._model.interval(mean + self._model.observed - posterior.targets, sd))
