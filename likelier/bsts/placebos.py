"""The same analysis where nothing was done: at earlier dates, and on untreated series."""

from __future__ import annotations  # lets `inspect.signature` read names that are imported late

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts.impact import Impact
from likelier.bsts.moved import Finding, MovedControls, Question, moved_controls, reanalyse, untreated
from likelier.bsts.refits import affordable, cuts, fewest_rows, remembered, track
from likelier.bsts.series import count
from likelier.bsts.showing import Shown, json_rows
from likelier.bsts.timeline import show
from likelier.bsts.workings import observed_response

if TYPE_CHECKING:
    import altair as alt

PLACEBOS = 30
COLUMNS = ["kind", "response", "start", "end", "effect", "lower", "upper", "relative_effect", "score", "significant"]


@dataclass(eq=False, repr=False)
class Placebos(Shown):
    """`table` has a row for each placebo. Its `score` is the effect in margins of error: beyond ±1 is significant."""

    table: pd.DataFrame
    score: float  # of the real effect
    level: float
    moved: MovedControls
    notes: list[str]

    @property
    def false_alarms(self) -> int:
        return int(self.table["significant"].sum())

    @property
    def false_alarm_rate(self) -> float | None:
        return self.false_alarms / len(self.table) if len(self.table) else None

    @property
    def rank(self) -> int:
        """The real effect's place among the placebos, from 1 for the one that stands out most."""
        return 1 + int((self.table["score"].abs() >= abs(self.score)).sum())

    @property
    def p_value(self) -> float:
        """The share of all the analyses, the real one included, that stand out at least as much as it does."""
        return self.rank / (len(self.table) + 1)

    @property
    def too_many_alarms(self) -> bool:
        """Whether the false alarms are well beyond what the level allows, even for placebos that overlap."""
        return self.false_alarms > 2 and self.false_alarms > 3 * (1 - self.level) * len(self.table)

    @property
    def headline(self) -> str:
        total = len(self.table)
        if not total:
            return "No placebo could be run: the history is too short, and there is no untreated series."
        kinds = self.table["kind"].value_counts().to_dict()
        where = [f"at {count(kinds['earlier date'], 'earlier date')}"] if "earlier date" in kinds else []
        where += [f"on {kinds['untreated series']} untreated series"] if "untreated series" in kinds else []
        standing = (
            "stands out more than every one of them"
            if self.rank == 1
            else f"ranks {self.rank} of {total + 1}: {count(self.rank - 1, 'placebo')} stood out as much or more"
        )
        return (
            f"Run {' and '.join(where)}, where nothing was done, the analysis gave "
            f"{count(self.false_alarms, 'false alarm')} in {total} ({self.false_alarms / total:.0%}, where "
            f"{100 * (1 - self.level):.3g}% is due). The measured effect {standing}."
        )

    def summary(self) -> str:
        return "\n\n".join([" ".join([self.headline, *self.notes]), self.moved.summary()])

    def to_dict(self) -> dict[str, Any]:
        names = ("headline", "false_alarms", "false_alarm_rate", "score", "rank", "p_value", "notes")
        return {name: getattr(self, name) for name in names} | {
            "moved_controls": self.moved.to_dict(),
            "table": json_rows(self.table),
        }

    def plot(self) -> alt.TopLevelMixin:
        from likelier.reports.evidence_charts import placebo_chart

        return placebo_chart(self)


def placebos(impact: Impact) -> Placebos:
    """Up to 30 placebos: one for each of the weightiest controls, and the rest at earlier dates."""
    return remembered(impact, "placebos", lambda: _run(impact))


def _run(impact: Impact) -> Placebos:
    on_series = untreated(impact)
    questions, notes = _earlier_dates(impact, affordable(PLACEBOS, len(impact.data)) - len(on_series))
    rows = [
        _row("earlier date", impact.response, question.start, question.end, finding)
        for question in track(questions, "Placebos at earlier dates")
        if (finding := reanalyse(impact, question))
    ]
    rows += [_row("untreated series", str(name), impact.start, impact.end, each) for name, each in on_series.items()]
    table = pd.DataFrame(rows, columns=COLUMNS)
    result = Placebos(table, Finding.of(impact).score, impact.level, moved_controls(impact), notes)
    if result.too_many_alarms:
        notes.insert(0, "That is too many false alarms: on this data, trust the rank more than the interval.")
    return result


def _earlier_dates(impact: Impact, most: int) -> tuple[list[Question], list[str]]:
    """Windows like the real one, gap included, that end within the periods learnt from."""
    index, notes = impact.data.index, []
    learnt, first, last = (index.get_loc(label) for label in (impact.fit_end, impact.start, impact.end))
    rows, gap, length = learnt + 1, first - learnt - 1, last - first + 1
    least = fewest_rows(observed_response(impact).to_numpy()[:rows], impact.settings["model"], share=1 / 3)
    room = rows - least
    if gap + length > room:
        gap, length = gap * room // (2 * (gap + length)), max(length * room // (2 * (gap + length)), 1)
        notes.append(f"For lack of history, those at earlier dates last only {count(length, impact.period)}.")
    origins = cuts(least, rows - gap - length, most, length)
    if not origins:
        return [], [f"There is too little history before {show(impact.start)} for a placebo at an earlier date."]
    if (separate := (origins[-1] - origins[0]) // length + 1) < len(origins):
        notes.append(f"The earlier dates overlap, so they count for about {count(separate, 'separate test')}.")
    response, controls = impact.settings["response"], impact.settings["controls"]
    return [
        Question(response, controls, index[origin + gap], index[origin + gap + length - 1], index[origin - 1])
        for origin in origins
    ], notes


def _row(kind: str, response: str, start: Any, end: Any, finding: Finding) -> list[Any]:
    effect, relative = finding.effect, finding.relative_effect.value if finding.relative_effect else np.nan
    return [
        kind,
        response,
        start,
        end,
        effect.value,
        effect.lower,
        effect.upper,
        relative,
        finding.score,
        finding.significant,
    ]
