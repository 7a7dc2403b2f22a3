import socket
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from selectors import EVENT_READ, DefaultSelector

import pytest

from likelier import Float, LikelierError, Study
from likelier.storage import store as stores
from likelier.storage.analyses import save_analysis
from likelier.storage.store import Store
from tests.postgres import PASSWORD
from tests.support import eventually, states

SPACE = {"x": Float(0, 1)}


class Wire:
    """A relay to our server that can lose the answer to a commit, or go dead."""

    def __init__(self, port):
        self.listener, self.port = socket.create_server(("127.0.0.1", 0)), port
        self.answers_to_lose, self.dead = 0, False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self.relay, args=(self.listener.accept()[0],), daemon=True).start()

    def relay(self, client):
        with client, socket.create_connection(("127.0.0.1", self.port)) as server, DefaultSelector() as ready:
            ready.register(client, EVENT_READ, server)
            ready.register(server, EVENT_READ, client)
            while True:
                for key, _ in ready.select():
                    if not (data := key.fileobj.recv(65536)) or self.dead:
                        return
                    if key.fileobj is server and b"COMMIT\0" in data and self.answers_to_lose:
                        self.answers_to_lose -= 1
                        return
                    key.data.sendall(data)


@pytest.fixture
def wire(postgres, postgres_server):
    wire = Wire(postgres_server.port)
    wire.url = postgres.replace(f":{wire.port}/", f":{wire.listener.getsockname()[1]}/")
    yield wire
    wire.listener.close()


def test_a_commit_whose_answer_was_lost_is_not_made_twice(wire, postgres):
    study = Study(SPACE, "s", store=wire.url, sampler="random")
    study.ask()
    writes = [
        lambda: study.ask_batch(2),
        lambda: study.tell(1, 1.0),
        lambda: study.correct(1, 2.0),
        lambda: study.add({"x": 0.5}, 3.0),
        lambda: study.fail(2, "no"),
        lambda: study.discard(0),
        lambda: save_analysis(Store(wire.url), "a", "impact", {}, b""),
    ]
    done = []
    for write in writes:
        wire.answers_to_lose = 1
        done.append(write())
        assert wire.answers_to_lose == 0
    assert ([trial.number for trial in done[0]], done[-1]) == ([1, 2], 1)
    stored = [(trial.state, trial.value, len(trial.earlier)) for trial in Study.open("s", postgres).trials]
    assert stored == [("discarded", None, 1), ("complete", 2.0, 1), ("failed", None, 0), ("complete", 3.0, 0)]


def test_a_result_is_held_while_the_database_is_away(postgres, postgres_server, caplog):
    study = Study(SPACE, "s", store=postgres, sampler="random")
    trial = study.ask()
    postgres_server.stop()
    with ThreadPoolExecutor() as threads:
        telling = threads.submit(study.tell, trial, 1.0)
        try:
            eventually(lambda: "Waiting for the store" in caplog.text)
        finally:
            postgres_server.start()
        assert telling.result().state == "complete"
    assert Study.open("s", postgres).best.value == 1.0
    assert PASSWORD not in caplog.text


def test_after_a_restart_live_workers_get_time_to_renew(postgres, postgres_server):
    study = Study(SPACE, "s", store=postgres, sampler="random")
    trial = study.ask(lease=4)
    postgres_server.stop("fast")
    time.sleep(4)
    postgres_server.start()
    assert Study.open("s", postgres).ask().number == 1
    assert study.renew(trial)


def test_after_a_network_outage_live_workers_get_time_to_renew(wire):
    study, other = (Study(SPACE, "s", store=wire.url, sampler="random") for _ in range(2))
    trial = study.ask(lease=2)
    wire.dead = True
    threading.Timer(2.1, setattr, (wire, "dead", False)).start()
    assert [other.ask().number for _ in range(2)] == [1, 2]
    assert study.renew(trial)


def test_a_worker_that_only_waits_through_an_outage_still_takes_over_a_lost_trial(wire):
    study = Study(SPACE, "s", store=wire.url, sampler="random")
    study.ask(lease=0.3)
    wire.dead = True
    threading.Timer(0.3, setattr, (wire, "dead", False)).start()
    study.optimize(lambda trial: 1.0, 1, timeout=60)
    assert states(study) == ["complete"]


def test_a_frozen_worker_does_not_stop_the_others(postgres):
    study = Study(SPACE, "s", store=postgres, sampler="random")
    frozen = Study.open("s", postgres)._keeper.journal.rows
    thawed, locked = threading.Event(), threading.Event()

    def freeze(connection):
        frozen.lock(connection)
        if not locked.is_set():
            assert connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "10s"
            assert connection.exec_driver_sql("SHOW lock_timeout").scalar() == "15s"
            connection.exec_driver_sql("SET idle_in_transaction_session_timeout = '300ms'")  # to keep the test short
            locked.set()
            thawed.wait(120)

    with ThreadPoolExecutor() as threads:
        writing = threads.submit(frozen.store.write, freeze)
        assert locked.wait(60)
        study.optimize(lambda trial: 1.0, 2)
        assert not writing.done()
        thawed.set()
        writing.result()
    assert states(study) == ["complete"] * 2


def test_commits_are_durable_even_where_the_database_says_otherwise(postgres_server):
    postgres = postgres_server.new_database()
    name = postgres.rpartition("/")[2]
    Store(postgres).read(
        lambda connection: connection.exec_driver_sql(f"ALTER DATABASE {name} SET synchronous_commit = off")
    )
    assert (
        Store(postgres).read(lambda connection: connection.exec_driver_sql("SHOW synchronous_commit").scalar()) == "on"
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda url: url.replace("likelier:", "stranger:"), "authentication failed"),
        (lambda url: url + "x", "does not exist"),
        (lambda url: url.replace(PASSWORD, f"at@{PASSWORD}"), "%40"),
        (lambda url: "port/".join(url.rsplit("/", 1)), "Cannot read"),
        (lambda url: url.replace("postgresql://", "postgresql:/"), "Cannot read"),
        (lambda url: url.replace("postgresql", "mysql"), "not mysql"),
        (lambda url: url.replace(f":{PASSWORD}", "") + f"x?password={PASSWORD}", "does not exist"),
        (lambda url: url + "?no_such_option=1", "no_such_option"),
    ],
)
def test_a_bad_url_is_a_clear_error_that_shows_no_password(postgres, spoil, cause):
    url = spoil(postgres)
    with pytest.raises(LikelierError, match=cause) as caught:
        Study(SPACE, "s", store=url)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))


def test_a_server_that_never_answered_is_not_waited_for(wire, monkeypatch):
    monkeypatch.setattr(stores, "FIRST_PATIENCE", 0.2)
    wire.dead = True
    with pytest.raises(LikelierError, match="Cannot use the store postgresql://likelier@127"):
        Study(SPACE, "s", store=wire.url)
