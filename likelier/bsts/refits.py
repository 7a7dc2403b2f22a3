"""What the work of many fits shares: where to cut the history, progress, and keeping the answer with its result."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np

from likelier.bsts.arrays import Vector
from likelier.bsts.components import Regression, Seasonal
from likelier.bsts.model import Model
from likelier.bsts.series import MIN_ROWS
from likelier.log import log

type Watcher = Callable[[str, int, int], None]

MOST_DRAWS = 1000  # of a refit, however many the analysis itself keeps
LONG_SERIES = 10_000  # rows, past which a check makes fewer fits by default
_QUIET_SECONDS = 5

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Have `watcher(task, done, total)` called after each fit, in place of the progress bar."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def track[T](items: Sequence[T], task: str) -> Iterator[T]:
    """The items, with a bar on a terminal, and elsewhere a line of the log now and then."""
    watcher = _watcher.get()
    if watcher is None and sys.stderr is not None and sys.stderr.isatty():
        from rich import console, progress

        yield from progress.track(items, task, console=console.Console(stderr=True), transient=True)
        return
    last_said = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if watcher:
            watcher(task, done, len(items))
        elif time.monotonic() - last_said > _QUIET_SECONDS:
            log.info("%s: %d of %d", task, done, len(items))
            last_said = time.monotonic()


def remembered[T](result: object, name: str, compute: Callable[[], T]) -> T:
    """Evidence is computed once. It stays with its result, and is saved with it."""
    kept: dict[str, Any] = vars(result).setdefault("_evidence", {})
    if name not in kept:
        kept[name] = compute()
    return kept[name]


def affordable(fits: int, rows: int) -> int:
    return max(min(fits, fits * LONG_SERIES // rows), fits // 4)


def fewest_rows(response: Vector, model: Model | None, share: float) -> int:
    """The shortest history worth a fit: this share of the known values, and enough for the model's seasons."""
    known = np.flatnonzero(~np.isnan(response))
    needed = max(MIN_ROWS, int(share * len(known)))
    seasons = [int(np.ceil(season.period)) for season in model.all(Seasonal)] if model else []
    return max([int(known[needed - 1]) + 1 if needed <= len(known) else len(response), *seasons])


def cuts(first: int, last: int, most: int, spacing: int) -> list[int]:
    """Up to `most` rows from `first` to `last`: the latest ones `spacing` apart, or closer if those do not fit."""
    if last < first or most < 1:
        return []
    return sorted({round(row) for row in np.linspace(last, max(first, last - (most - 1) * spacing), most)})


def restricted(model: Model | None, controls: Sequence[object]) -> Model | None:
    """The model without its priors for controls that are no longer among these."""
    if model is None or (regression := model.one(Regression)) is None:
        return model
    known = {str(name).casefold() for name in controls}
    forced, inclusion = regression.forced, regression.inclusion
    if not isinstance(forced, bool):
        forced = [name for name in forced if str(name).casefold() in known]
    if isinstance(inclusion, dict):
        inclusion = {name: chance for name, chance in inclusion.items() if str(name).casefold() in known}
    narrowed = replace(regression, forced=forced, inclusion=inclusion)
    return replace(model, components=[narrowed if each is regression else each for each in model.components or ()])
