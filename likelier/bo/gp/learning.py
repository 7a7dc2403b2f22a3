"""The sampler's models of a growing history: when they are refitted, and which trials they keep."""

import numpy as np

from likelier.bo.gp.encoding import Encoding
from likelier.bo.gp.fitting import BORDERED, EXACT, NOISY, Beliefs, Fitter, neutral
from likelier.bo.gp.model import Model, Rows, representative
from likelier.bo.history import History, Outcome
from likelier.bo.pareto import nondominated
from likelier.bo.space import Array, Space

MIN_ROWS = 3
MAX_ROWS = 256
REFIT_GROWTH = 0.04  # refit once the rows have grown by this share


class Learner:
    objectives: dict[int, Model]  # by column; a quantity that has never varied has no model
    constraints: dict[int, Model]
    ranked: Rows  # the rows that the models keep, best first

    def __init__(self, space: Space, history: History) -> None:
        self.history, self.encoding = history, Encoding(space)
        self.objectives, self.constraints, self.ranked = {}, {}, np.empty(0, int)
        self._fitters: dict[tuple[str, int], Fitter] = {}
        self._seen = self._fitted = 0

    @property
    def noisy(self) -> bool:
        return self.history.noisy or bool(self.history.stderr[self.ranked].any())

    def update(self) -> None:
        """Take in the history's new rows."""
        history = self.history
        if self._seen == len(history):
            return
        valued = history.outcomes != Outcome.FAILED
        if (new := len(history) - self._fitted) >= REFIT_GROWTH * len(self.ranked):
            self.ranked = self._bounded(self._rank(np.flatnonzero(valued)))
            steps, self._fitted = min(7 + 60 * new // max(len(self.ranked), 1), 50), len(history)
        else:
            self.ranked, steps = (
                self._rank(np.append(self.ranked, self._seen + np.flatnonzero(valued[self._seen :]))),
                0,
            )
        rows = np.sort(self.ranked)
        self.objectives = self._models("objective", rows, history.values[rows], history.stderr[rows], steps)
        measured = history.constraints[rows]
        self.constraints = self._models("constraint", rows, measured, np.zeros_like(measured), steps)
        self._seen = len(history)

    def _models(self, kind: str, rows: Rows, values: Array, stderr: Array, steps: int) -> dict[int, Model]:
        models = {}
        for column, (told, errors) in enumerate(zip(values.T, stderr.T, strict=True)):
            known = np.isfinite(told)
            if known.sum() < MIN_ROWS or (told[known] == told[known][0]).all():
                continue
            first = (kind, column) not in self._fitters
            if first:
                self._fitters[kind, column] = Fitter(self.encoding, self._beliefs(kind))
            mark = None if kind == "objective" else 0.0
            fitter = self._fitters[kind, column]
            models[column] = Model(
                fitter, self.history, rows[known], told[known], errors[known], 50 if first else steps, mark
            )
        return models

    def _beliefs(self, kind: str) -> Beliefs:
        history = self.history
        if self.noisy:
            return NOISY if kind == "objective" else neutral(NOISY)
        return BORDERED if history.constraints.shape[1] or len(history.objectives) > 1 else EXACT

    def _rank(self, rows: Rows) -> Rows:
        """Complete, feasible trials of today's space come first, by value; with several objectives, the front does."""
        history = self.history
        values = history.values[rows]
        breach = np.fmax(history.constraints[rows], 0).sum(axis=1)
        usable = history.inside[rows] & (history.outcomes[rows] == Outcome.COMPLETE)
        merit = values[:, 0]
        if values.shape[1] > 1:
            merit = values.argsort(axis=0).argsort(axis=0).sum(axis=1).astype(float) + 1
            contenders = np.flatnonzero(usable & (breach == 0))
            front = contenders[nondominated(values[contenders])]
            merit[front] = rows[front] * 0.618034 % 1  # shuffled, so that the first few are spread over the front
        return rows[np.lexsort((rows, merit, breach, ~usable))]

    def _bounded(self, ranked: Rows) -> Rows:
        if len(ranked) <= MAX_ROWS:
            return ranked
        inputs = self.encoding.inputs(self.history.points[ranked])
        scales = next((model.posterior.prior.scales for model in self.objectives.values()), np.ones(inputs.shape[1]))
        kept = representative(ranked, (inputs - inputs[0]) ** 2 @ scales**2, MAX_ROWS, local_share=0.7)
        return ranked[np.isin(ranked, kept)]
