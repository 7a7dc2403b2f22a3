"""What a report shows of a fit, apart from its draws, so that it can be saved."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from likelier import __version__
from likelier.bsts.backtest import ORIGINS, Backtest, backtest
from likelier.bsts.refits import MOST_DRAWS, affordable, remembered
from likelier.errors import InputError

if TYPE_CHECKING:
    from likelier.bsts.forecast import Forecast
    from likelier.bsts.impact import Impact


@dataclass(frozen=True)
class Workings:
    components: dict[str, pd.DataFrame]
    scale: str  # on which the components add up
    rows: int  # learnt from
    mixed: bool
    r_hat: float  # the worst
    ess: float  # the least
    release: str


def workings(result: Impact | Forecast) -> Workings:
    def compute() -> Workings:
        fit, checks = result.fit, result.fit.diagnostics
        scale = "logit" if fit.model.family == "binomial" else fit.model.scale
        r_hat, ess = float(checks.r_hat.max()), float(checks.ess.min())
        return Workings(fit.components, scale, fit.rows, bool(checks.mixed), r_hat, ess, __version__)

    return remembered(result, "workings", compute)


def own_backtest(result: Impact | Forecast, horizon: int) -> Backtest | None:
    """A backtest of the result's model on the rows that it learnt from, or None if they are too few."""

    def compute() -> Backtest | None:
        rows, settings = workings(result).rows, result.settings
        try:
            return backtest(
                result.data.iloc[:rows],
                settings["response"],
                max(min(horizon, rows // 4), 1),
                origins=affordable(ORIGINS, rows),
                draws=max(min(settings["draws"], MOST_DRAWS), 40),
                **{name: settings[name] for name in ("controls", "model", "level", "seed")},
            )
        except InputError:
            return None

    return remembered(result, "backtest", compute)


def observed_response(result: Impact | Forecast) -> pd.Series:
    """The response in every row of the result's data."""
    names = result.settings["response"]
    return result.data[names if isinstance(names, list) else [names]].sum(axis=1, skipna=False)
