"""One page of a study's trials, in the order and the state that the reader chose."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from likelier.bo.record import Record
from likelier.bo.settings import Settings

ROWS = 25
MAX_PARAMETERS = 24  # columns; a trial's own page has them all


class Column(NamedTuple):
    key: str  # names it in an address
    heading: str
    cell: Callable[[Record], Any]  # ABSENT where the trial has nothing
    numeric: bool


class Table(NamedTuple):
    records: list[Record]
    total: int
    page: int
    pages: int
    first: int  # the place of the first record, from 1


ABSENT = ...


def objective_columns(settings: Settings) -> list[Column]:
    def cell(name: str) -> Callable[[Record], Any]:
        return lambda record: ABSENT if record.value is None else record.value[name] if settings.named else record.value

    return [Column(f"v{index}", name, cell(name), True) for index, name in enumerate(settings.objectives)]


def parameter_columns(settings: Settings) -> list[Column]:
    def cell(name: str) -> Callable[[Record], Any]:
        return lambda record: record.params.get(name, ABSENT)

    kinds = zip(settings.space.names[:MAX_PARAMETERS], settings.space.categorical, strict=False)
    return [Column(f"p{index}", name, cell(name), not words) for index, (name, words) in enumerate(kinds)]


def trial_table(records: list[Record], columns: list[Column], sort: str, state: str | None, page: int) -> Table:
    """`sort` is a column's key, with a minus before it for the largest first. Empty cells come last either way."""
    if state:
        records = [record for record in records if record.state == state]
    key, falling = sort.removeprefix("-"), sort.startswith("-")
    cell = {"state": lambda record: record.state, **{column.key: column.cell for column in columns}}.get(key)
    if cell is None:
        records = records[::-1] if falling else records
    else:
        filled = [record for record in records if cell(record) is not ABSENT]
        filled.sort(key=lambda record: _rank(cell(record)), reverse=falling)
        records = filled + [record for record in records if cell(record) is ABSENT]
    pages = max(1, math.ceil(len(records) / ROWS))
    start = (min(max(page, 1), pages) - 1) * ROWS
    return Table(records[start : start + ROWS], len(records), start // ROWS + 1, pages, start + 1)


def _rank(value: Any) -> tuple[bool, Any]:
    return (False, value) if isinstance(value, int | float) else (True, str(value).casefold())
