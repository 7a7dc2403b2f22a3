"""The study that every benchmark here uses, and their table."""

import logging
from collections.abc import Iterable, Sequence

SPACE = {f"x{index}": {"type": "float", "low": 0, "high": 1} for index in range(10)}

logging.getLogger("likelier").addFilter(lambda record: record.levelno >= logging.ERROR)


def objective(params: dict[str, float]) -> float:
    return sum((value - 0.3) ** 2 / (1 + place) for place, value in enumerate(params.values()))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
