"""The checks that a report lists, each with a verdict."""

from typing import NamedTuple

from markupsafe import Markup

from likelier.bsts.backtest import NAIVE, Backtest
from likelier.bsts.moved import MovedControls
from likelier.bsts.placebos import Placebos
from likelier.bsts.workings import Workings
from likelier.reports.theme import embed


class Check(NamedTuple):
    question: str
    passed: bool | None  # None where it could not be made
    text: str
    chart: Markup | None = None
    rows: list[list[str]] | None = None


def placebo_check(placebos: Placebos) -> Check:
    question, text = "Does it find effects where nothing was done?", " ".join([placebos.headline, *placebos.notes])
    if not len(placebos.table):
        return Check(question, None, placebos.headline)
    return Check(question, not placebos.too_many_alarms, text, embed(placebos.plot(), placebos.headline))


def moved_check(moved: MovedControls) -> Check:
    return Check("Did the controls stay untouched?", not moved.moved if moved.tested else None, moved.summary())


def backtest_check(backtest: Backtest | None) -> Check:
    question = "Would the model have predicted the past?"
    if backtest is None:
        return Check(question, None, "The history is too short to hold part of it back.")
    own = backtest.scores.drop(NAIVE).iloc[0]
    passed = bool(1 - own["coverage"] <= 3 * (1 - backtest.level) + 0.05 and own["against_naive"] < 1.25)
    text = f"{backtest.headline} {backtest.notes[0]}"
    return Check(question, passed, text, embed(backtest.plot(), backtest.headline), backtest.rows())


def mixing_check(workings: Workings) -> Check:
    verdict = "agree" if workings.mixed else "do not agree well, so the intervals are rough"
    figures = f"R-hat is at most {workings.r_hat:.2f}, and there are at least {workings.ess:,.0f} effective draws"
    text = f"The sampler's chains {verdict}" + (f": {figures}." if workings.ess > 0 else ".")
    return Check("Did the computation settle?", workings.mixed, text)
