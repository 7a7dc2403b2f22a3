"""The command that turns a store into a service."""

from typing import Annotated

from typer import Option

from likelier.cli.shared import StoreOption


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8750,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which it is reached, such as a proxy's. May repeat.")
    ] = None,
    store: StoreOption = None,
) -> None:
    """Serve the store: an HTTP API and a dashboard. The token is $LIKELIER_TOKEN, or one made and printed now."""
    from likelier.service import server

    server.serve(store, host, port, allow_host or ())


COMMANDS = (serve,)
