"""How placebos, backtests and plans show themselves: in a terminal, in a notebook and as JSON."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from likelier.bsts.timeline import show

if TYPE_CHECKING:
    import altair as alt


class Shown(ABC):
    @property
    @abstractmethod
    def headline(self) -> str:
        """The answer, in a sentence or two."""

    @abstractmethod
    def summary(self) -> str:
        """The answer and its figures, in plain words."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The result as JSON."""

    @abstractmethod
    def plot(self) -> alt.TopLevelMixin: ...

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.headline}>"

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from likelier.reports.pages import notebook_html

        return notebook_html(self)


def json_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    def plain(value: Any) -> Any:
        if isinstance(value, float):
            return value if np.isfinite(value) else None
        return value if isinstance(value, int) else show(value)

    return [{str(name): plain(value) for name, value in row.items()} for row in table.to_dict("records")]


def aligned(rows: list[list[str]]) -> str:
    """A table as text: the first column to the left, and the figures to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([title.ljust(widths[0]), *map(str.rjust, figures, widths[1:], strict=True)]).rstrip()
        for title, *figures in rows
    )
