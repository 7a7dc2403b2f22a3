import gc
import socket
import sqlite3
import tempfile
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from likelier import Float, LikelierError, Study
from likelier.storage.store import Store
from tests.support import output_of, start_python, states

SPACE = {"x": Float(0, 1)}


def pragma(location, name):
    return Store(location).write(lambda connection: connection.exec_driver_sql(f"PRAGMA {name}").scalar())


def test_a_local_store_syncs_every_commit_to_a_write_ahead_log(sqlite):
    assert pragma(sqlite, "journal_mode") == "wal"
    assert pragma(sqlite, "synchronous") >= 2


def test_a_result_outlives_its_process_from_the_moment_tell_returns(sqlite):
    code = """
        import os, sys
        from likelier import Float, Study
        study = Study({"x": Float(0, 1)}, "s", store=sys.argv[1], sampler="random")
        study.tell(study.ask(), 0.5)
        os.kill(os.getpid(), 9)
    """
    assert f"created in {sqlite}" in start_python(code, sqlite).communicate()[1]
    assert Study.open("s", sqlite).best.value == 0.5


def mount(monkeypatch, folder, kind, options):
    """No test can mount a network file system, so the system's list of mounts gains one."""
    mounts = [*psutil.disk_partitions(all=True), SimpleNamespace(mountpoint=str(folder), fstype=kind, opts=options)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


@pytest.mark.parametrize(("kind", "options"), [("nfs4", "rw,local_lock=none"), ("lustre", "rw,flock"), ("cifs", "rw")])
def test_on_a_network_mount_it_works_from_any_host_without_wal(tmp_path, sqlite, monkeypatch, kind, options):
    Study(SPACE, "s", store=sqlite, sampler="random").optimize(lambda trial: 1.0, 1)  # made on a local disk
    gc.collect()
    mount(monkeypatch, tmp_path, kind, options)
    for budget, host in enumerate(["one", "two"], 2):
        monkeypatch.setattr(socket, "gethostname", lambda host=host: host)
        Study.open("s", sqlite).optimize(lambda trial: 1.0, budget)
    assert states(Study.open("s", sqlite)) == ["complete"] * 3
    assert pragma(sqlite, "journal_mode") == "delete"


@pytest.mark.parametrize(("kind", "options"), [("nfs", "nolock"), ("nfs4", "local_lock=all"), ("lustre", "localflock")])
def test_where_locks_stay_on_one_host_a_second_is_refused(tmp_path, sqlite, monkeypatch, kind, options):
    mount(monkeypatch, tmp_path, kind, f"rw,{options}")
    for _ in range(2):
        Study(SPACE, "s", store=sqlite, sampler="random").ask()
    monkeypatch.setattr(socket, "gethostname", lambda: "another")
    with pytest.raises(LikelierError, match="PostgreSQL or `likelier serve`"):
        Study.open("s", sqlite)


def test_a_full_disk_is_a_clear_error_and_the_study_goes_on_when_there_is_room(sqlite):
    code = """
        import resource, sys
        from likelier import Float, LikelierError, Study
        study = Study({"x": Float(0, 1)}, "s", store=sys.argv[1], sampler="random")
        trials = study.ask_batch(50)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, resource.RLIM_INFINITY))
        for trial in trials:
            try:
                study.tell(trial, 1.0, notes="x" * 50_000)
            except LikelierError as error:
                print(trial.number, error)
                break
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        study.tell(trial, 2.0)
    """
    number, message = output_of(start_python(code, sqlite)).split(" ", 1)
    assert "full" in message
    assert [trial.value for trial in Study.open("s", sqlite).trials if trial.value] == [1.0] * int(number) + [2.0]


def test_a_read_only_store_can_be_read_and_a_write_is_a_clear_error():
    code = """
        import os, sys
        from likelier import Float, LikelierError, Study
        Study({"x": Float(0, 1)}, "s", store=sys.argv[1], sampler="random").add({"x": 0}, 0.5)
        Study.open("s", sys.argv[1]).ask()
        os.chmod(sys.argv[1], 0o444)
        if os.geteuid() == 0:  # root may write to anything
            os.seteuid(65534)
        study = Study.open("s", sys.argv[1])
        print(study.best.value)
        try:
            study.ask()
        except LikelierError as error:
            print(error)
    """
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        value, message = output_of(start_python(code, f"{folder}/store.db", umask=0)).splitlines()
    assert value == "0.5"
    assert "read-only" in message


def test_a_file_that_is_not_a_store_is_left_as_it_is(tmp_path):
    (path := tmp_path / "results.csv").write_text(text := "x,value\n" * 100)
    with pytest.raises(LikelierError, match="not a Likelier store"):
        Study(SPACE, "s", store=path)
    with pytest.raises(LikelierError, match="is a folder"):
        Study(SPACE, "s", store=tmp_path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], text)


def test_a_write_waits_for_another_programs_lock(sqlite, monkeypatch):
    monkeypatch.setattr("likelier.storage.sqlite.BUSY_SECONDS", 0.05)
    study = Study(SPACE, "s", store=sqlite, sampler="random")
    trial = study.ask()
    with closing(sqlite3.connect(sqlite, isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.4, other.rollback).start()
        assert study.tell(trial, 1.0).state == "complete"


def test_a_path_is_taken_as_typed(tmp_path):
    path = tmp_path / "a folder?" / "100% #1.db"
    Study(SPACE, "s", store=path, sampler="random").ask()
    assert len(Study.open("s", Path(path)).trials) == 1
