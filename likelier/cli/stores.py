"""The commands that work on a whole store."""

from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from likelier.cli.shared import JsonOption, StoreOption, print_json, say


def list_(as_json: JsonOption = False, store: StoreOption = None) -> None:
    """List the studies and the saved analyses."""
    from likelier.cli.showing import counted, print_table
    from likelier.storage.analyses import list_analyses
    from likelier.storage.location import server_url
    from likelier.storage.store import Store
    from likelier.storage.studies import list_studies

    if where := server_url(store):
        from likelier.service.client import listing

        studies, analyses = listing(where)
    else:
        opened = Store(store)
        studies, analyses, where = list_studies(opened), list_analyses(opened), opened.where
    if as_json:
        print_json({"studies": [each._asdict() for each in studies], "analyses": [each._asdict() for each in analyses]})
        return
    if studies:
        rows = ((s.name, s.settings["direction"], counted(s.counts), _day(s.created_at)) for s in studies)
        print_table(("study", "direction", "trials", "created"), rows)
    if studies and analyses:
        print()
    if analyses:
        print_table(
            ("analysis", "kind", "versions", "saved"), ((a.name, a.kind, a.version, _day(a.saved_at)) for a in analyses)
        )
    if not studies and not analyses:
        say(f"There is nothing in {where} yet. Start with `likelier create` or `likelier impact --save`.")


def copy(
    target: Annotated[str, Argument(metavar="TARGET", help="The store to copy into: a path or a URL.")],
    study: Annotated[list[str] | None, Option(metavar="NAME", help="Only this study. May repeat.")] = None,
    store: StoreOption = None,
) -> None:
    """Copy the store, or some studies, into another: to move it, or to back it up while it is in use."""
    from likelier.storage.copy import copy_store
    from likelier.storage.store import Store

    destination = Store(target)
    studies, analyses = copy_store(Store(store), destination, study or ())
    say(f"Copied to {destination.where}. Studies: {len(studies)}. Analyses: {len(analyses)}.")


OptunaUrl = Annotated[str, Argument(metavar="URL", help="Optuna's storage, such as sqlite:///optuna.db.")]


def from_optuna(
    url: OptunaUrl,
    study: Annotated[str, Argument(metavar="STUDY", help="Its name there.")],
    name: Annotated[str | None, Option(help="Its name here. Default: the same.")] = None,
    store: StoreOption = None,
) -> None:
    """Copy a study from Optuna."""
    from likelier.integrations.optuna.exchange import import_study, load_study

    imported = import_study(load_study(url, study), name or study, store)
    say(f"Imported {len(imported.trials):,} trials as {imported.name!r}.")


def to_optuna(name: Annotated[str, Argument(metavar="NAME")], url: OptunaUrl, store: StoreOption = None) -> None:
    """Copy a study to Optuna."""
    from likelier import Study
    from likelier.integrations.optuna import exchange

    exported = exchange.to_optuna(Study.open(name, store), url)
    say(f"Exported {len(exported.get_trials(deepcopy=False)):,} trials as {name!r}.")


def _day(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


COMMANDS = (list_, copy, from_optuna, to_optuna)
