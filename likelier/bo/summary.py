"""A study at a glance, as JSON."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from likelier.bo.ranking import eligible
from likelier.bo.record import State

if TYPE_CHECKING:
    from likelier.bo.study import Study


def summary(study: Study) -> dict[str, Any]:
    """The settings, the number of trials in each state, and `best` (None if there is none) or `pareto`."""
    with study._keeper.lock:
        history = study.history
        states = Counter(record.state for record in study._keeper.replica.records)
        facts = {
            "name": study.name,
            **study._settings.stored,
            "counts": {state.value: states[state] for state in State},
        }
        if len(history.objectives) > 1:
            return facts | {"best": None, "pareto": [trial.to_dict() for trial in study.pareto]}
        return facts | {"best": study.best.to_dict() if len(eligible(history)) else None}
