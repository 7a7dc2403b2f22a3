"""How large a table may be. Each limit lies well above real use, and is checked before the memory is spent."""

from likelier.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 50_000_000


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise InputError(
            f"The file is larger than the limit of {max_bytes / 1e6:,g} MB (a compressed file counts as unpacked). "
            "Export fewer rows or columns."
        )


def check_shape(rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    limits = {
        "rows": (rows, MAX_ROWS),
        "columns": (columns, MAX_COLUMNS),
        "cells": (max(cells, rows * columns), MAX_CELLS),
    }
    for what, (count, limit) in limits.items():
        if count > limit:
            raise InputError(f"The table has more than the limit of {limit:,} {what}. Export a smaller part of it.")
