"""A study's trials as a table: the columns that `to_frame`, `export` and `import` share."""

from typing import TYPE_CHECKING, Any

from likelier.bo.results import MAX_CONSTRAINTS
from likelier.bo.settings import Settings
from likelier.bo.trial import Trial

if TYPE_CHECKING:
    import pandas as pd

DETAILS = ("notes", "reason", "analysis", "why", "asked_at", "told_at")


class Headings:
    """The name of each column. A parameter or an objective keeps its own, unless that is taken."""

    def __init__(self, settings: Settings, trials: list[Trial]) -> None:
        self.constraints = [f"constraint {index + 1}" for index in range(MAX_CONSTRAINTS)]
        taken = {"number", "state", *DETAILS, *self.constraints}

        def free(name: str, prefix: str) -> str:
            while name in taken:
                name = f"{prefix}.{name}"
            taken.add(name)
            return name

        self.values = {name: free(name, "value") for name in settings.objectives}
        self.stderr = {name: free(f"{name} stderr" if settings.named else "stderr", "value") for name in self.values}
        names = dict.fromkeys([*settings.space.names, *(name for trial in trials for name in trial.params)])
        self.params = {name: free(name, "params") for name in names}


class Absent:
    """In the column of a parameter that a trial does not have, which is not the same as the choice None."""


def trial_columns(settings: Settings, trials: list[Trial]) -> dict[str, list[Any]]:
    headings = Headings(settings, trials)
    columns: dict[str, list[Any]] = {"number": [trial.number for trial in trials]}
    columns["state"] = [trial.state.value for trial in trials]
    for name, heading in headings.params.items():
        columns[heading] = [trial.params.get(name, Absent) for trial in trials]

    def by_objective(told: list[Any], names: dict[str, str]) -> None:
        for name, heading in names.items():
            columns[heading] = [each[name] if isinstance(each, dict) else each for each in told]

    by_objective([trial.value for trial in trials], headings.values)
    if any(errors := [trial.stderr for trial in trials]) or settings.noisy:
        by_objective(errors, headings.stderr)
    told = [trial.constraints or [] for trial in trials]
    for index in range(max(map(len, told), default=0)):
        columns[headings.constraints[index]] = [each[index] if index < len(each) else None for each in told]
    return columns | {name: [getattr(trial, name) for trial in trials] for name in DETAILS}


def trial_frame(settings: Settings, trials: list[Trial]) -> pd.DataFrame:
    import pandas as pd

    headings, frame = Headings(settings, trials), {}
    for heading, cells in trial_columns(settings, trials).items():
        # pandas would turn the choice None into NaN.
        has_none = heading in headings.params.values() and None in cells
        kind = object if has_none else float if heading in headings.values.values() else None
        frame[heading] = pd.Series([float("nan") if cell is Absent else cell for cell in cells], dtype=kind)
    return pd.DataFrame(frame)
