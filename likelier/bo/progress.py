"""The progress bar of `optimize`, shown only on a terminal."""

import sys
import time
from typing import TYPE_CHECKING, Any, Self

from likelier.bo.ranking import eligible

if TYPE_CHECKING:
    from likelier.bo.study import Study


class Progress:
    def __init__(self, study: Study, budget: int | None) -> None:
        self._keeper, self._updated = study._keeper, 0.0
        self._bar: Any = None
        if sys.stderr is not None and sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.fields[best]}", markup=False),
                console=Console(stderr=True),
                redirect_stdout=sys.stdout.isatty(),
            )
            self._task = self._bar.add_task(study.name or "trials", total=budget, best="")

    def __enter__(self) -> Self:
        if self._bar is not None:
            self._draw()
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._draw()
            self._bar.stop()

    def update(self) -> None:
        if self._bar is not None and time.monotonic() > self._updated + 0.1:
            self._draw()

    def _draw(self) -> None:
        with self._keeper.lock:
            history, counted = self._keeper.replica.history(), self._keeper.replica.counted
            rows = eligible(history)
            seen = history.values[rows].min(axis=0) * history.signs if len(rows) else []
        best = f"best seen {', '.join(f'{value:.6g}' for value in seen)}" if len(rows) else ""
        self._bar.update(self._task, completed=counted, best=best)
        self._updated = time.monotonic()
