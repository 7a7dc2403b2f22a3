"""A result's chart and table as files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from likelier.bsts.showing import json_rows
from likelier.errors import InputError


@contextmanager
def writing(path: str | Path, *suffixes: str) -> Iterator[Path]:
    """The path, with its folder made, and a failure to write it as a plain error."""
    path = Path(path).expanduser()
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot tell the format of {path}. End its name in {' or '.join(suffixes)}.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def write_chart(result: Any, path: str | Path) -> Path:
    with writing(path, ".png", ".svg", ".pdf") as path:
        form = path.suffix.lower()[1:]
        result.plot().save(path, format=form, scale_factor=2 if form == "png" else 1)
    return path


def write_table(result: Any, path: str | Path) -> Path:
    """The `series` of an impact or a forecast, the `scores` of a backtest, or the `table` of placebos or a plan."""
    if hasattr(result, "series"):
        table: pd.DataFrame = result.series.reset_index(names="time")
    else:
        table = result.scores.reset_index() if hasattr(result, "scores") else result.table
    with writing(path, ".csv", ".json") as path:
        if path.suffix.lower() == ".json":
            path.write_text(json.dumps(json_rows(table)), encoding="utf-8")
        else:  # a spreadsheet would run a name that starts like a formula
            table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True).to_csv(path, index=False)
    return path
