"""The charts of a study, by name. None grows in size or cost past a few hundred trials."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np

from likelier.bo.history import Outcome
from likelier.bo.insight import FEWEST_RESULTS
from likelier.errors import InputError, LikelierError, suggest
from likelier.reports import study_model, study_results
from likelier.reports.theme import styled

if TYPE_CHECKING:
    from likelier.bo.study import Study

MODELLED = f"at least {FEWEST_RESULTS} trials with a value"
# kind: (what draws it, or gives None where it does not apply; the fewest results; all that it needs, in words)
KINDS: dict[str, tuple[Callable[[Study, bool], Any], int, str]] = {
    "progress": (study_results.progress, 0, "a finished trial"),
    "pareto": (study_results.pareto, 1, "several objectives and a complete trial"),
    "curves": (study_results.curves, 0, "trials that call `report`"),
    "importances": (study_model.importances, FEWEST_RESULTS, MODELLED),
    "effects": (study_model.effects, FEWEST_RESULTS, f"{MODELLED}, and a parameter that varies"),
    "pairs": (study_model.pairs, FEWEST_RESULTS, f"{MODELLED}, and two parameters that vary together"),
    "check": (study_model.check, FEWEST_RESULTS, f"{MODELLED}, one of them complete"),
}


def study_chart(study: Study, kind: str | None = None, *, narrow: bool = False) -> Any:
    """One of `KINDS` as an Altair chart, or all those that apply, one above another. `narrow` is for a phone."""
    if kind is not None and (not isinstance(kind, str) or kind not in KINDS):
        raise InputError(f"There is no chart {kind!r}. {suggest(kind, KINDS)}")
    charts = [chart for each in ([kind] if kind else KINDS) if (chart := _drawn(study, each, narrow)) is not None]
    if not charts:
        raise LikelierError(f"There is nothing to draw yet: this chart needs {KINDS[kind or 'progress'][2]}.")
    if kind:
        return styled(charts[0])
    return styled(alt.vconcat(*charts, spacing=34).resolve_scale(color="independent"))


def _drawn(study: Study, kind: str, narrow: bool) -> Any | None:
    draw, fewest, _ = KINDS[kind]
    history = study.history
    if np.count_nonzero(history.outcomes != Outcome.FAILED) < fewest or (kind == "progress" and not len(history)):
        return None
    return draw(study, narrow)
