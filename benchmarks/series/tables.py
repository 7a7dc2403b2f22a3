"""Markdown tables."""

from collections.abc import Iterable


def print_table(rows: Iterable[dict[str, object]]) -> None:
    for number, row in enumerate(rows):
        if not number:
            print("| " + " | ".join(row) + " |\n|" + "---|" * len(row))
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)
    print()
