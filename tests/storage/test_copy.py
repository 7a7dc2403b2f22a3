import threading

import pytest

from likelier import Float, LikelierError, Study
from likelier.storage.analyses import load_analysis, save_analysis
from likelier.storage.copy import copy_store
from likelier.storage.store import Store
from likelier.storage.studies import list_studies
from tests.storage.formats.record import fill_with_studies, studies_in


@pytest.fixture
def source(sqlite):
    fill_with_studies(sqlite)
    for name in ("launch", "launch", "unrelated"):
        save_analysis(Store(sqlite), name, "impact", {"z": 1, "a": float("inf")}, bytes(range(256)))
    return Store(sqlite)


def test_a_store_goes_to_postgres_and_back_exactly(source, postgres, tmp_path):
    back = Store(tmp_path / "back.db")
    copy_store(source, Store(postgres))
    assert copy_store(Store(postgres), back) == (["tuning é", "lab"], ["launch", "unrelated"])
    assert studies_in(source.where) == studies_in(postgres) == studies_in(back.where)
    assert load_analysis(back, "launch", 1) == load_analysis(source, "launch", 1)
    # It goes on where the original would have.
    assert len({repr([t.params for t in Study.open("tuning é", at).ask_batch(3)]) for at in (source, postgres)}) == 1
    Study({"x": Float(0, 1)}, "a new one", store=postgres)


def test_one_study_takes_along_the_analyses_that_measured_it(source, tmp_path):
    assert copy_store(source, Store(tmp_path / "one.db"), ["tuning é"]) == (["tuning é"], ["launch"])


def test_a_copy_overwrites_nothing_and_is_whole_or_not_made(source, tmp_path):
    target = Store(tmp_path / "target.db")
    for _ in range(2):
        copy_store(source, target, ["lab"])
    Study.open("lab", target).ask()
    with pytest.raises(LikelierError, match="already has a study 'lab'"):
        copy_store(source, target)
    assert [(study.name, study.counts) for study in list_studies(target)] == [("lab", {"complete": 1, "running": 1})]


def test_a_backup_of_a_running_study_shows_one_moment(database, tmp_path):
    study, done = Study({"x": Float(0, 1)}, "s", store=database, sampler="random"), threading.Event()

    def work():
        while not done.is_set():
            trial = study.ask()
            trial.report(0, 1.0)
            study.tell(trial, 1.0)

    (worker := threading.Thread(target=work)).start()
    try:
        for index in range(4):
            copy_store(Store(database), backup := Store(tmp_path / f"backup{index}.db"))
            copied = Study.open("s", backup)
            assert all(bool(trial.reports) == (trial._record.step == 0) for trial in copied.trials)
            newest = "SELECT revision - (SELECT max(revision) FROM likelier_trials) FROM likelier_studies"
            assert backup.read(lambda connection, newest=newest: connection.exec_driver_sql(newest).scalar()) in (
                0,
                None,
            )
    finally:
        done.set()
        worker.join()
    assert copied.trials
