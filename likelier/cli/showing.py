"""Studies and lists as a terminal shows them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from likelier.errors import LikelierError

if TYPE_CHECKING:
    from likelier import Study, Trial

LATEST = 10


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(Text(shown(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(shown(cell)) for cell in row))
    console = Console()
    Console(width=None if console.is_terminal else 200).print(table)


def shown(value: Any) -> str:
    """Short, and with none of the user's control characters, which a terminal would obey."""
    if isinstance(value, dict):
        return ", ".join(f"{shown(name)}={shown(each)}" for name, each in value.items())
    text = f"{value:.6g}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {state}" for state, count in sorted(counts.items())) or "none"


def print_best(study: Study) -> None:
    if len(study._settings.objectives) > 1:
        front = study.pareto
        print(
            f"Pareto front: {len(front)} trials" + (f", the first {2 * LATEST} of them" if front[2 * LATEST :] else "")
        )
        _print_trials(front[: 2 * LATEST])
        return
    try:
        best = study.best
    except LikelierError as error:
        print(error)
    else:
        print(f"Best: trial {best.number}, with {shown(best.value)}")
        for name, value in best.params.items():
            print(f"  {shown(name)} = {shown(value)}")


def print_study(study: Study) -> None:
    trials, settings = study.trials, study._settings
    print(f"{study.name}: {shown(study.direction)}, sampler {settings.sampler}{', noisy' if settings.noisy else ''}")
    for limit in study.space.require:
        print(f"Limit: {shown(limit)}")
    counts = Counter(trial.state.value for trial in trials)
    print(f"Trials: {counted(counts)}\n")
    print_best(study)
    if counts["complete"] >= 5 and study.space.dimensions > 1:
        print("\nWhat matters:")
        for name, share in list(study.importances().items())[:LATEST]:
            print(f"  {share:4.0%} {'█' * round(20 * share):<20} {shown(name)}")
    if trials:
        print("\nLatest trials:")
        _print_trials(trials[-LATEST:])


def _print_trials(trials: list[Trial]) -> None:
    def outcome(trial: Trial) -> Any:
        return trial.value if trial.value is not None else (trial.reason or "").partition("\n")[0][:60]

    if trials:
        print_table(("number", "state", "value", "params"), ((t.number, t.state, outcome(t), t.params) for t in trials))
