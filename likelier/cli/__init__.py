"""The command line: arguments in, one library call, output out. Each command imports what it needs when it runs."""

import sys
from typing import Annotated

import typer

from likelier import __version__
from likelier.cli import demo, series, service, stores, studies
from likelier.errors import LikelierError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

for command in (*demo.COMMANDS, *studies.COMMANDS, *series.COMMANDS, *stores.COMMANDS, *service.COMMANDS):
    # A negative value looks like an option.
    takes_numbers = command in studies.TAKE_A_VALUE
    app.command(
        command.__name__.strip("_").replace("_", "-"), context_settings={"ignore_unknown_options": takes_numbers}
    )(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _likelier(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """What to try next, and whether it worked."""


def main() -> None:
    try:
        app(prog_name="likelier")
    except LikelierError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
