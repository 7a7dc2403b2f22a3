"""Controls that moved with the intervention. Such a control carries the effect into what was expected, and hides it."""

from collections.abc import Hashable
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

from likelier.bsts.impact import Impact, causal_impact
from likelier.bsts.model import DEFAULT
from likelier.bsts.refits import MOST_DRAWS, affordable, remembered, restricted, track
from likelier.bsts.wording import number, percent
from likelier.errors import InputError
from likelier.estimate import Estimate

MOST_TESTED = 15
MOST_MOVED = 5
CHANCE_OF_A_FALSE_NAME = 0.01  # over all the controls that are tested; real errors have heavier tails than it assumes


@dataclass(frozen=True)
class Finding:
    """The figures of one analysis, without its draws."""

    effect: Estimate
    relative_effect: Estimate | None
    significant: bool

    @classmethod
    def of(cls, impact: Impact) -> Finding:
        return cls(impact.effect, impact.relative_effect, impact.significant)

    @property
    def score(self) -> float:
        """The effect in margins of error, so beyond ±1 exactly when it is significant."""
        effect = self.effect
        margin = effect.value - effect.lower if effect.value > 0 else effect.upper - effect.value
        return effect.value / max(margin, abs(effect.value) / 1000) if effect.value else 0.0

    def __str__(self) -> str:
        if relative := self.relative_effect:
            value, lower, upper = map(percent, (relative.value, relative.lower, relative.upper))
        else:
            value, lower, upper = (number(each, self.effect.sd) for each in list(asdict(self.effect).values())[:3])
        return f"{value} ({lower} to {upper})"


@dataclass(frozen=True)
class MovedControls:
    tested: list[Hashable]
    moved: dict[Hashable, Finding]  # how far each is from what the others and its own past predict
    without: Finding | None  # the response's effect with the moved controls left out
    matters: bool  # whether that changes the verdict, or moves the effect by over half its margin of error

    def summary(self) -> str:
        if not self.tested:
            return "There are no controls to check."
        if not self.without:
            which = (
                "The control did not move"
                if len(self.tested) == 1
                else f"None of the {len(self.tested)} controls tested moved"
            )
            return f"{which} unusually when the intervention began."
        them = "it" if len(self.moved) == 1 else "them"
        names = "; ".join(f"{name} by {finding}" for name, finding in self.moved.items())
        return (
            f"{'A control' if len(self.moved) == 1 else 'Some controls'} moved with the intervention: {names}. "
            f"If the intervention caused that, the effect may be hidden or inflated. Without {them} the effect is "
            f"{self.without}, which is {'' if self.without.significant else 'not '}significant."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "tested": [str(name) for name in self.tested],
            "moved": {str(name): asdict(finding) for name, finding in self.moved.items()},
            "without": self.without and asdict(self.without),
            "matters": self.matters,
        }


class Question(NamedTuple):
    """What a refit changes of an analysis."""

    response: Any
    controls: list[Hashable]
    start: Any = None
    end: Any = None
    fit_end: Any = None


def reanalyse(impact: Impact, question: Question) -> Finding | None:
    """The analysis with other series or dates; None where those cannot be analysed, as when a series never varies."""
    model = restricted(impact.settings["model"], question.controls)
    settings = impact.settings | {"start": impact.start, "end": impact.end, "fit_end": impact.fit_end}
    settings |= {name: value for name, value in question._asdict().items() if value is not None}
    settings |= {"model": model, "draws": min(settings["draws"], MOST_DRAWS)}
    if model and model.counts and question.response != impact.settings["response"]:
        settings["model"] = DEFAULT  # a control need not be a count, nor out of the same exposure
    try:
        return Finding.of(causal_impact(impact.data, **settings))
    except InputError:
        return None


def untreated(impact: Impact) -> dict[Hashable, Finding]:
    """The analysis of each of the weightiest controls, as though it had been treated."""

    def compute() -> dict[Hashable, Finding]:
        learnt = impact.data.loc[: impact.fit_end]
        ranked = [
            name
            for name in impact.inclusion.sort_values(ascending=False, kind="stable").index
            if learnt[name].nunique() > 2
        ]
        names = ranked[: affordable(MOST_TESTED, len(impact.data))]
        return _each_against_the_rest(impact, names, impact.settings["controls"])

    return remembered(impact, "untreated", compute)


def moved_controls(impact: Impact) -> MovedControls:
    """Find the controls that broke from the others at the start, and measure the effect without them."""
    return remembered(impact, "moved", lambda: _find_moved(impact))


def _find_moved(impact: Impact) -> MovedControls:
    findings = untreated(impact)
    tested, controls = list(findings), list(impact.settings["controls"])
    quantile = NormalDist().inv_cdf
    limit = quantile(1 - CHANCE_OF_A_FALSE_NAME / 2 / max(len(tested), 1)) / quantile((1 + impact.level) / 2)
    moved: dict[Hashable, Finding] = {}
    while len(moved) < MOST_MOVED and (suspects := [name for name in findings if abs(findings[name].score) > limit]):
        culprit = _culprit(impact, {name: findings[name] for name in suspects})
        moved[culprit] = findings[culprit]
        controls.remove(culprit)
        findings = _each_against_the_rest(impact, [name for name in suspects if name != culprit], controls)
    without = reanalyse(impact, Question(impact.settings["response"], controls)) if moved else None
    if without is None:
        return MovedControls(tested, {}, None, False)
    shift = abs(without.effect.value - impact.effect.value) / max(impact.effect.upper - impact.effect.lower, 1e-300)
    return MovedControls(tested, moved, without, without.significant != impact.significant or shift > 0.25)


def _culprit(impact: Impact, suspects: dict[Hashable, Finding]) -> Hashable:
    """A control that moved makes those that lean on it look moved too. It is the one that also left its own past."""
    if len(suspects) == 1:
        return next(iter(suspects))

    def evidence(name: Hashable) -> float:
        alone = reanalyse(impact, Question(name, []))
        score = suspects[name].score
        return score * (score + (alone.score if alone else 0))

    return max(suspects, key=evidence)


def _each_against_the_rest(impact: Impact, names: list[Hashable], controls: list[Hashable]) -> dict[Hashable, Finding]:
    questions = [Question(name, [other for other in controls if other != name]) for name in names]
    findings = {each.response: reanalyse(impact, each) for each in track(questions, "Checking the controls")}
    return {name: finding for name, finding in findings.items() if finding}
