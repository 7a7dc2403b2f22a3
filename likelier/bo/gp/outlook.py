"""What the models expect once the running trials are in: what a new point must beat, and the words for its chances."""

import math

import numpy as np

from likelier.bo.gp.acquisition import Acquisition
from likelier.bo.gp.learning import Learner
from likelier.bo.gp.model import Model, Rows
from likelier.bo.gp.posterior import Posterior
from likelier.bo.history import History, Outcome
from likelier.bo.pareto import nondominated, open_boxes
from likelier.bo.space import Array

MAX_IMAGINED = 128  # running trials, and as many failed ones
MAX_PRUNED = 64
PRUNED_MARGIN = 0.12  # in standard deviations of the targets
MAX_FRONT = {2: 128, 3: 64, 4: 32, 5: 16, 6: 12}  # by objectives: the boxes multiply with each one
REFERENCE_MARGIN = 0.1
BOLDNESS_GROWTH = 0.12  # uncertainty counts for more as trials gather, by this power of their number
LEAST_PROGRESS = 0.003  # this and the margins below are in standard deviations of the values
PATIENCE, PATIENCE_PER_PARAMETER = 10, 3  # trials without progress, after which the search has stalled
AMBITIOUS_SHARE = 0.7  # the other asks go on refining the best point
AMBITION = 0.05, 3.0
MARGIN_PER_RUNNING = 0.02  # spreads a batch


class Outlook:
    acquisition: Acquisition | None  # None while the models have nothing to say

    def __init__(self, learner: Learner, pending: Array, rng: np.random.Generator) -> None:
        self._learner, history = learner, learner.history
        self._ambition = 0.0
        running = learner.encoding.inputs(pending[-MAX_IMAGINED:])
        failed = learner.encoding.inputs(history.points[history.outcomes == Outcome.FAILED][-MAX_IMAGINED:])
        objectives, constraints = list(learner.objectives.values()), list(learner.constraints.values())

        # A running trial is believed to return the models' mean (Ginsbourger et al. 2010).
        believed_feasible = np.ones(len(running), bool)
        for model in constraints:
            believed_feasible &= model.posterior.predict(running)[0] <= model.mark
        contenders, self._to_beat = self._contenders()
        to_beat = self._to_beat
        if len(running) and objectives:
            believed = np.column_stack([model.posterior.predict(running)[0] for model in objectives])
            to_beat = np.vstack([to_beat, believed[believed_feasible]])
        posteriors = [_imagined(model, running, failed) for model in objectives] if len(self._to_beat) else []
        if len(posteriors) == 1:
            pruned = history.outcomes[objectives[0].rows] == Outcome.PRUNED
            posteriors = [_behind(posteriors[0], objectives[0].posterior.inputs[pruned], self._to_beat.min())]
            self._ambition = _ambition(contenders, self._to_beat[:, 0], history, rng)
            to_beat = to_beat - (self._ambition or MARGIN_PER_RUNNING * len(running))
        lower, upper = _boxes(to_beat, objectives) if posteriors else np.empty((2, 0, 0))
        posteriors += [_imagined(model, running, failed[:0]) for model in constraints]
        thresholds = np.array([model.mark for model in constraints], float)
        boldness = (len(history) / 20) ** BOLDNESS_GROWTH
        self.acquisition = (
            Acquisition(posteriors, lower, upper, thresholds, boldness, learner.noisy) if posteriors else None
        )

    def _contenders(self) -> tuple[Rows, Array]:
        """The trials that could be the best, and their (n, m) targets. For noisy values the models' means stand in."""
        history, models = self._learner.history, self._learner.objectives.values()
        if not models:
            return np.empty(0, int), np.empty((0, 0))
        rows, noisy = next(iter(models)).rows, self._learner.noisy
        columns = [
            model.posterior.predict(model.posterior.inputs)[0] if noisy else model.posterior.targets for model in models
        ]
        usable = history.feasible[rows]
        if (current := usable & history.inside[rows] & (history.outcomes[rows] == Outcome.COMPLETE)).any():
            usable = current
        return rows[usable], np.column_stack(columns)[usable]

    def explain(self, point: Array) -> str:
        history, inputs = self._learner.history, self._learner.encoding.inputs(point[None])
        feasible = 1.0
        for model in self._learner.constraints.values():
            feasible *= _chance_below(model.mark, *model.posterior.predict(inputs))
        if not len(self._to_beat):
            return f"Looking for a point that meets the constraints: this one has a {_percent(feasible)} chance."
        sentences = []
        for best, (column, model) in zip(self._to_beat.min(axis=0), self._learner.objectives.items(), strict=True):
            mean, sd = model.posterior.predict(inputs)
            value, *ends = (history.signs[column] * model.interval(mean, sd)[:, 0]).tolist()
            digits = _digits(value, ends[1] - ends[0])
            sentence = f"{value:.{digits}g} (95%: {min(ends):.{digits}g} to {max(ends):.{digits}g})"
            if len(history.objectives) > 1:
                sentences.append(f"{history.objectives[column]} {sentence}")
            else:
                sentences.append(
                    f"{sentence}, with a {_percent(_chance_below(best, mean, sd))} chance of beating the best"
                )
        aim = " This promises the largest gain to the Pareto front." if len(history.objectives) > 1 else ""
        if self._ambition:
            aim = " Progress has stalled, so this is a long shot at a larger gain."
        limits = f" The chance of meeting the constraints is {_percent(feasible)}." if self._learner.constraints else ""
        return f"The model predicts {', '.join(sentences)}.{aim}{limits}"


def _imagined(model: Model, running: Array, failed: Array) -> Posterior:
    """The posterior with the running and the failed trials at their means, which leaves no doubt to explore there."""
    posterior = model.posterior
    if not len(running) + len(failed):
        return posterior
    inputs = np.vstack([running, failed])
    return posterior.believing(inputs, posterior.predict(inputs)[0])


def _behind(posterior: Posterior, pruned: Array, best: float) -> Posterior:
    """The posterior with pruned trials worse than the best. Or their doubt would draw the search back to be pruned."""
    if not len(pruned := pruned[-MAX_PRUNED:]):
        return posterior
    return posterior.believing(pruned, np.maximum(posterior.predict(pruned)[0], best + PRUNED_MARGIN))


def _ambition(rows: Rows, targets: Array, history: History, rng: np.random.Generator) -> float:
    """By how much a point should beat the best. Once the search has stalled, most asks aim high (Jones 2001)."""
    last_progress = rows[np.argmax(targets <= targets.min() + LEAST_PROGRESS)]
    stalled = len(history) - last_progress > PATIENCE + PATIENCE_PER_PARAMETER * history.points.shape[1]
    if stalled and rng.random() < AMBITIOUS_SHARE:
        return math.exp(rng.uniform(*np.log(AMBITION)))
    return 0.0


def _boxes(to_beat: Array, models: list[Model]) -> tuple[Array, Array]:
    m = len(models)
    if m == 1:
        return np.full((1, 1), -np.inf), to_beat.min(axis=0)[None]
    front = to_beat[nondominated(to_beat)]
    reference = np.maximum(front.max(axis=0), [model.posterior.targets.max() for model in models])
    reference += REFERENCE_MARGIN * (reference - front.min(axis=0))
    return open_boxes(_thinned(front, MAX_FRONT.get(m, 6)), reference)


def _thinned(front: Array, size: int) -> Array:
    """At most `size` points of the front, each the furthest from those before it."""
    if len(front) <= size:
        return front
    chosen, distances = [front.sum(axis=1).argmin()], np.inf
    while len(chosen) < size:
        distances = np.minimum(distances, ((front - front[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(distances.argmax())
    return front[chosen]


def _chance_below(level: float, mean: Array, sd: Array) -> float:
    return math.erfc((mean[0] - level) / sd[0] / math.sqrt(2)) / 2


def _percent(chance: float) -> str:
    return f"{chance:.0%}"


def _digits(value: float, width: float) -> int:
    """Significant digits that tell the ends of an interval apart."""
    ratio = abs(value) / abs(width) if width else 1.0
    return min(3 + int(math.log10(ratio)), 15) if 1 < ratio < math.inf else 3
