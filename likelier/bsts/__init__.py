"""Did it work, and what comes next: Bayesian structural time series."""

from typing import TYPE_CHECKING, Any

from likelier.bsts.components import AutoRegressive, Holidays, Level, Regression, Seasonal, Trend, Volatility
from likelier.bsts.model import Model

if TYPE_CHECKING:
    from likelier.bsts.fit import Fit

__all__ = ["AutoRegressive", "Fit", "Holidays", "Level", "Model", "Regression", "Seasonal", "Trend", "Volatility"]


def __getattr__(name: str) -> Any:
    if name != "Fit":
        raise AttributeError(f"module 'likelier.bsts' has no attribute {name!r}")
    from likelier.bsts.fit import Fit  # brings Numba, which reading a file does not need

    return Fit
