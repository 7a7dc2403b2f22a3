"""Between Optuna's distributions and our parameters, and the space that define-by-run trials reveal."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from likelier.bo.parameters import Choice, Float, Int, Parameter, Params, plain
from likelier.integrations.foreign import labels

REMEMBERED_RANGES = 5
MAX_PARENT_VALUES = 64


def parameter_of(distribution: Any) -> Parameter:
    if isinstance(distribution, CategoricalDistribution):
        return Choice(labels(distribution.choices))
    kind = Int if isinstance(distribution, IntDistribution) else Float
    return kind(distribution.low, distribution.high, log=distribution.log, step=distribution.step)


def distribution_of(parameter: Parameter) -> BaseDistribution:
    """Optuna has no steps on a log scale, so there they are left out."""
    if isinstance(parameter, Choice):
        return CategoricalDistribution(list(parameter.values))
    low, high = parameter.low, parameter.value_at(parameter.high)
    if isinstance(parameter, Int):
        return IntDistribution(int(low), high, log=parameter.log, step=1 if parameter.log else parameter.step)
    return FloatDistribution(low, high, log=parameter.log, step=None if parameter.log else parameter.step)


def params_of(trial: FrozenTrial) -> Params:
    params = {}
    for name, distribution in trial.distributions.items():
        params[name] = plain(trial.params[name])
        if isinstance(distribution, CategoricalDistribution):
            params[name] = labels(distribution.choices)[int(distribution.to_internal_repr(trial.params[name]))]
    return params


def suggestion(distribution: BaseDistribution, parameter: Parameter, value: Any) -> Any:
    """What Optuna's objective gets for a value of the `parameter` that stands for `distribution`."""
    if isinstance(distribution, CategoricalDistribution) and isinstance(parameter, Choice):
        return distribution.choices[list(parameter.values).index(value)]
    return value


class Survey:
    """Works out a space, conditions included, from what trials asked for."""

    def __init__(self) -> None:
        self._asked: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=REMEMBERED_RANGES))
        # For each set of parameters that was asked for together, the values that its discrete ones took.
        self._branches: dict[frozenset[str], dict[str, set[Any]]] = {}

    def take(self, trial: FrozenTrial) -> None:
        for name, distribution in trial.distributions.items():
            self._asked[name].append(distribution)
        if trial.state == TrialState.COMPLETE or trial.intermediate_values:  # others may have ended before they asked
            branch = self._branches.setdefault(frozenset(trial.params), defaultdict(set))
            for name, distribution in trial.distributions.items():
                if not isinstance(distribution, FloatDistribution) and len(branch[name]) <= MAX_PARENT_VALUES:
                    branch[name].add(distribution.to_internal_repr(trial.params[name]))

    def distributions(self) -> dict[str, BaseDistribution]:
        return {name: _covering(asked) for name, asked in self._asked.items()}

    def conditions(self) -> dict[str, tuple[str, frozenset[float]]]:
        """For a parameter that only some trials have: the one that decides that, and its values in Optuna's form."""
        found = {}
        for name in self._asked if len(self._branches) > 1 else ():
            having = [branch for names, branch in self._branches.items() if name in names]
            lacking = [branch for names, branch in self._branches.items() if name not in names]
            parents = []
            for parent in having[0] if having and lacking else ():
                on, off = (set().union(*(branch.get(parent, ()) for branch in side)) for side in (having, lacking))
                everywhere = all(parent in branch for branch in having)
                if everywhere and off and on.isdisjoint(off) and len(on | off) <= MAX_PARENT_VALUES:
                    parents.append((len(on | off), parent, frozenset(on)))
            # Many values can separate a few trials by chance.
            if (
                parents
                and (best := min(parents))[0] <= parameter_of(self._asked[best[1]][-1]).levels <= MAX_PARENT_VALUES
            ):
                found[name] = best[1:]
        return found


def space_of(
    distributions: Mapping[str, BaseDistribution], conditions: Mapping[str, tuple[str, frozenset[float]]]
) -> dict[str, Parameter]:
    space = {name: parameter_of(distribution) for name, distribution in distributions.items()}
    for name, (parent, positions) in conditions.items():
        if name in space and parent in space:
            decider = space[parent]
            values = [
                list(decider.values)[int(at)] if isinstance(decider, Choice) else int(at) for at in sorted(positions)
            ]
            if accepted := [value for value in values if value in decider]:
                space[name] = replace(space[name], when={parent: accepted})
    return space


def _covering(asked: deque[Any]) -> BaseDistribution:
    """The latest, widened to the recent ones: a range may depend on other parameters, or have been edited."""
    latest = asked[-1]
    if isinstance(latest, CategoricalDistribution) or asked.count(latest) == len(asked):
        return latest
    alike = [each for each in asked if type(each) is type(latest) and each.log == latest.log]
    low, high = min(each.low for each in alike), max(each.high for each in alike)
    if latest.step:
        low = latest.low - (latest.low - low) // latest.step * latest.step
        high = low + (high - low) // latest.step * latest.step
    return type(latest)(low, high, log=latest.log, step=latest.step)
