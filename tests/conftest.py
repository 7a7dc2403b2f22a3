import gc
import secrets
import shutil
import sys
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from likelier import Float, Study
from tests import postgres as server
from tests.service.serving import served
from tests.support import missing

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_store_of_the_users(monkeypatch):
    monkeypatch.delenv("LIKELIER_STORE", raising=False)


@pytest.fixture(scope="session")
def postgres_server():
    if server.programs() is None:
        missing("PostgreSQL", "Install the package `postgresql`.")
    with server.Postgres() as running:
        yield running


@pytest.fixture
def postgres(postgres_server):
    """The URL of an empty database."""
    import psycopg

    with psycopg.connect(url := postgres_server.url("postgres"), autocommit=True) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    yield url
    gc.collect(1)  # closes the connections of stores that have gone out of use


@pytest.fixture
def sqlite(tmp_path):
    return str(tmp_path / "store.db")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def http(tmp_path_factory):
    """The address of a server, which tests share: each names its own study."""
    with served(tmp_path_factory.mktemp("served") / "store.db") as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres", "http"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        missing("Chromium", "Install the package `chromium`.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def maker(store):
    """Makes the test's study. With a store, each call is one more opening of it."""
    name = store and f"study {secrets.token_hex(4)}"

    def make(space=None, **settings):
        return Study(space or {"x": Float(0, 1)}, name, store=store, **{"sampler": "random", **settings})

    make.name, make.store = name, store
    return make


@pytest.fixture
def stored(store):
    return maker(store)


@pytest.fixture(params=["memory", "sqlite", "postgres", "http"])
def anywhere(request):
    return maker(None if request.param == "memory" else request.getfixturevalue(request.param))


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs the command line in this process, in an empty folder."""
    from likelier.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["likelier", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        ran = Ran(ended.value.code or 0, *capfd.readouterr())
        assert ran.status == status, ran.err
        return ran

    return run
