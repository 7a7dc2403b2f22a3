"""The commands that work on one study."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import likelier
from likelier.cli.shared import JsonOption, StoreOption, print_json, say, write_file
from likelier.errors import InputError

if TYPE_CHECKING:
    from likelier import Study, Trial

Name = Annotated[str, Argument(metavar="NAME", help="The study's name.")]
Number = Annotated[int, Argument(metavar="NUMBER", help="The trial's number.")]
Value = Annotated[
    list[str] | None, Argument(metavar="VALUE", help="A number; or OBJECTIVE=NUMBER for each of several objectives.")
]
Stderr = Annotated[list[str] | None, Option(metavar="NUMBER", help="The value's standard error, written like it.")]
Constraints = Annotated[
    list[float] | None, Option("--constraint", metavar="NUMBER", help="Feasible when 0 or below. Repeat for each.")
]
Notes = Annotated[str | None, Option(help="Text or JSON of your own.")]
Analysis = Annotated[str | None, Option(metavar="NAME", help="The saved analysis that measured it.")]
Params = Annotated[list[str] | None, Option("--param", metavar="NAME=VALUE", help="Repeat for each parameter.")]
Attempt = Annotated[int | None, Option(help="The attempt that `ask --lease` printed.")]


def create(
    name: Name,
    space: Annotated[Path, Option(metavar="FILE", help="The parameters, in TOML, YAML or JSON.")],
    maximize: Annotated[bool | None, Option("--maximize/--minimize", help="Default: minimize.")] = None,
    objective: Annotated[
        list[str] | None, Option(metavar="NAME=DIRECTION", help="One of several objectives, such as cost=minimize.")
    ] = None,
    sampler: Annotated[str | None, Option(help="gp (the default), tpe or random.")] = None,
    seed: Annotated[int | None, Option(help="Makes the proposals repeatable.")] = None,
    require: Annotated[list[str] | None, Option(metavar="LIMIT", help='Such as "a + b <= 100". May repeat.')] = None,
    noisy: Annotated[bool | None, Option("--noisy/--no-noisy", help="Allow repeats, and rank by the model.")] = None,
    store: StoreOption = None,
) -> None:
    """Create a study, or change the space or settings of one."""
    from likelier.bo.space_files import read_space

    if objective and maximize is not None:
        raise InputError("With --objective each has its own direction. Leave out --maximize and --minimize.")
    direction = _pairs(objective) if objective else {True: "maximize", False: "minimize", None: None}[maximize]
    limits = [limit for limit in require if limit] if require else None
    likelier.Study(
        read_space(space),
        name,
        direction=direction,
        sampler=sampler,
        seed=seed,
        require=limits,
        noisy=noisy,
        store=store,
    )


def ask(
    name: Name,
    count: Annotated[int, Option(help="How many trials, to be run side by side.")] = 1,
    lease: Annotated[float | None, Option(metavar="SECONDS", help="Hand it out again unless it is renewed.")] = None,
    store: StoreOption = None,
) -> None:
    """Print what to try next, as a line of JSON for each trial."""
    trials = likelier.Study.open(name, store).ask_batch(count, lease)
    for trial in trials:
        attempt = {"attempt": trial.attempt} if lease else {}
        print_json({"number": trial.number, "params": trial.params, "why": trial.why, **attempt})
    if len(trials) < count:
        say(f"The space had only {len(trials)} untried points left.")


def tell(
    name: Name,
    number: Number,
    value: Value = None,
    stderr: Stderr = None,
    constraint: Constraints = None,
    notes: Notes = None,
    analysis: Analysis = None,
    attempt: Attempt = None,
    store: StoreOption = None,
) -> None:
    """Record a trial's result. nan records a failure."""
    if not value:
        raise InputError(f"Give the value: likelier tell {name} {number} VALUE")
    study = likelier.Study.open(name, store)
    _confirm(study.tell(_held(study, number, attempt), **_result(value, stderr, constraint, notes, analysis)))


def renew(name: Name, number: Number, attempt: Attempt = None, store: StoreOption = None) -> None:
    """Start a trial's lease afresh. Exits 1 if the trial has ended or gone to another worker."""
    study = likelier.Study.open(name, store)
    if not study.renew(_held(study, number, attempt)):
        say(f"Trial {number} has ended, or has been handed out again.")
        raise typer.Exit(1)


def fail(
    name: Name,
    number: Number,
    reason: Annotated[str | None, Argument(metavar="[REASON]", help="What went wrong.")] = None,
    reason_option: Annotated[str, Option("--reason", hidden=True)] = "failed by hand",
    attempt: Attempt = None,
    store: StoreOption = None,
) -> None:
    """Record that a trial's parameters do not work. The sampler learns from it."""
    study = likelier.Study.open(name, store)
    _confirm(study.fail(_held(study, number, attempt), reason or reason_option))


def correct(
    name: Name,
    number: Number,
    value: Value = None,
    param: Params = None,
    stderr: Stderr = None,
    constraint: Constraints = None,
    notes: Notes = None,
    analysis: Analysis = None,
    store: StoreOption = None,
) -> None:
    """Mend a trial's result, or the parameters that were really run. What it held stays on record."""
    study = likelier.Study.open(name, store)
    params = _params(study, param) if param else None
    _confirm(study.correct(number, params=params, **_result(value, stderr, constraint, notes, analysis)))


def discard(name: Name, number: Number, store: StoreOption = None) -> None:
    """Leave a trial out, or cancel a running one. The sampler learns nothing from it."""
    _confirm(likelier.Study.open(name, store).discard(number))


def add(
    name: Name,
    value: Value = None,
    param: Params = None,
    stderr: Stderr = None,
    constraint: Constraints = None,
    notes: Notes = None,
    analysis: Analysis = None,
    store: StoreOption = None,
) -> None:
    """Record a result known from before. Without a VALUE, the parameters are the next thing to try."""
    study = likelier.Study.open(name, store)
    trial = study.add(_params(study, param or []), **_result(value, stderr, constraint, notes, analysis))
    say(f"Trial {trial.number} is {'the next to be asked' if trial.state == 'running' else trial.state}.")


def run(
    name: Name,
    command: Annotated[
        list[str] | None,
        Argument(metavar="-- COMMAND...", help="{rate} stands for a parameter, {number} for the trial."),
    ] = None,
    trials: Annotated[int | None, Option(help="Stop when the study has used this many.")] = None,
    workers: Annotated[int, Option(min=1, max=1024, help="How many to run at once.")] = 1,
    timeout: Annotated[float | None, Option(metavar="SECONDS", help="Start no trial after this long.")] = None,
    trial_timeout: Annotated[float | None, Option(metavar="SECONDS", help="Fail a trial that runs longer.")] = None,
    store: StoreOption = None,
) -> None:
    """Tune any command. Its last line of output is the result: a number, or tell's arguments as JSON."""
    from likelier.bo.loop import optimize
    from likelier.bo.results import seconds
    from likelier.bo.runners.command import Command
    from likelier.cli.showing import print_best

    study = likelier.Study.open(name, store)
    time_limit = None if trial_timeout is None else seconds(trial_timeout, "--trial-timeout")
    optimize(study, Command(command or [], study.space, workers, time_limit), trials, timeout)
    print_best(study)


def show(
    name: Name,
    as_json: JsonOption = False,
    trial: Annotated[int | None, Option(metavar="NUMBER", help="Everything about one trial, as JSON.")] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Save the charts, as .png, .svg or .pdf.")] = None,
    store: StoreOption = None,
) -> None:
    """Show a study: its best trial, what matters, and the latest trials."""
    from likelier.bo.summary import summary
    from likelier.cli.showing import print_study

    study = likelier.Study.open(name, store)
    if trial is not None:
        one = study.trial(trial)
        print(json.dumps(one.to_dict() | {"reports": one.reports}, indent=2))
    elif as_json:
        print_json(summary(study) | {"trials": [each.to_dict() for each in study.trials]})
    else:
        print_study(study)
    if plot is not None:
        from likelier.reports.files import write_chart

        write_chart(study, plot)


def export(
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE", help="A .csv or .xlsx file.")],
    force: Annotated[bool, Option("--force", help="Overwrite a file that holds something the study lacks.")] = False,
    store: StoreOption = None,
) -> None:
    """Write the trials as a sheet, in which to fill in results."""
    from likelier.bo.sheets.writing import export_sheet

    study = likelier.Study.open(name, store)
    content = export_sheet(study, file.suffix.lower().removeprefix("."))
    if file.is_file() and file.stat().st_size and not force:
        from likelier.bo.sheets.reading import has_news

        if has_news(study, file):
            raise InputError(
                f"{file} holds something that the study does not. Import it first, name another file, or pass --force."
            )
    write_file(file, content)
    say(f"Wrote {len(study.trials)} trials to {file}.")


def import_(
    name: Name,
    file: Annotated[Path, Argument(metavar="FILE", help="An exported sheet, with results filled in.")],
    decimal: Annotated[str | None, Option(metavar="MARK", help="'.' or ',', if the sheet is ambiguous.")] = None,
    store: StoreOption = None,
) -> None:
    """Take the results from a sheet: all of them, or none if a cell is wrong."""
    from likelier.bo.sheets.reading import import_sheet

    told, added, still_open = import_sheet(likelier.Study.open(name, store), file, decimal)
    say(f"Results recorded: {told}. Rows added: {added}. Trials still without a result: {still_open}.")


def delete(
    name: Name, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False, store: StoreOption = None
) -> None:
    """Delete a study and all its trials, for good."""
    study = likelier.Study.open(name, store)
    question = f"Delete the study {name!r} and its {len(study.trials)} trials for good?"
    if not yes and not sys.stdin.isatty():
        raise InputError(f"{question} Confirm with --yes.")
    if yes or typer.confirm(question, err=True, abort=True):
        study.delete()
        say(f"Deleted {name!r}.")


def _held(study: Study, number: int, attempt: int | None) -> Trial | int:
    return number if attempt is None else study.trial(number, attempt)


def _confirm(trial: Trial) -> None:
    say(f"Trial {trial.number} is {trial.state}{'' if trial.value is None else f', with {trial.value}'}.")


def _result(
    value: list[str] | None,
    stderr: list[str] | None,
    constraints: list[float] | None,
    notes: str | None,
    analysis: str | None,
) -> dict[str, Any]:
    told = {"value": _numbers(value), "stderr": _numbers(stderr), "constraints": constraints or None}
    return told | {"notes": _json_or_text(notes) if notes and notes[0] in "[{" else notes, "analysis": analysis}


def _numbers(words: list[str] | None) -> Any:
    if not words:
        return None
    for word in words:
        if word.startswith("--"):
            raise InputError(f"There is no option {word.partition('=')[0]}. See --help.")
    if len(words) == 1 and words[0].startswith("{"):
        return _json_or_text(words[0])
    if len(words) == 1 and "=" not in words[0]:
        return _number(words[0])
    return {name: _number(word) for name, word in _pairs(words).items()}


def _number(word: str) -> float:
    try:
        return float(word.replace("−", "-"))
    except ValueError:
        raise InputError(f"{word!r} is not a number. Write it like -1234.5 or 1e-3.") from None


def _pairs(words: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for word in words:
        name, equals, value = word.partition("=")
        if not equals or name in pairs:
            raise InputError(f"Expected NAME=VALUE, with each name once, not {word!r}.")
        pairs[name] = value
    return pairs


def _params(study: Study, words: list[str]) -> dict[str, Any]:
    def value(name: str, text: str) -> Any:
        parameter = study.space.parameters.get(name)
        if not isinstance(parameter, likelier.Choice):
            return int(text) if text.isdecimal() and len(text) < 100 else _number(text) if parameter else text
        spelt = (option for option in parameter.options if str(option) == text)
        return parsed if (parsed := _json_or_text(text)) in parameter else next(spelt, text)

    return {name: value(name, text) for name, text in _pairs(words).items()}


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return text


COMMANDS = (create, ask, tell, renew, fail, correct, discard, add, run, show, export, import_, delete)
TAKE_A_VALUE = (tell, correct, add)
