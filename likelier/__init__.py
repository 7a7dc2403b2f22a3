"""Likelier says what to try next, and whether it worked.

The public names load on first use, so a program pays only for the half that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from likelier.bo.parameters import Choice as Choice
    from likelier.bo.parameters import Float as Float
    from likelier.bo.parameters import Int as Int
    from likelier.bo.study import Study as Study
    from likelier.bo.trial import Trial as Trial
    from likelier.bsts.backtest import backtest as backtest
    from likelier.bsts.forecast import Forecast as Forecast
    from likelier.bsts.forecast import forecast as forecast
    from likelier.bsts.impact import Impact as Impact
    from likelier.bsts.impact import causal_impact as causal_impact
    from likelier.bsts.power import power as power
    from likelier.bsts.reading import read_series as read_series
    from likelier.errors import LikelierError as LikelierError
    from likelier.errors import SpaceExhausted as SpaceExhausted
    from likelier.estimate import Estimate as Estimate

__version__ = "0.1.0"

_HOMES = {
    "Choice": "bo.parameters",
    "Float": "bo.parameters",
    "Int": "bo.parameters",
    "Study": "bo.study",
    "Trial": "bo.trial",
    "Forecast": "bsts.forecast",
    "Impact": "bsts.impact",
    "backtest": "bsts.backtest",
    "causal_impact": "bsts.impact",
    "forecast": "bsts.forecast",
    "power": "bsts.power",
    "read_series": "bsts.reading",
    "LikelierError": "errors",
    "SpaceExhausted": "errors",
    "Estimate": "estimate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'likelier' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"likelier.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
