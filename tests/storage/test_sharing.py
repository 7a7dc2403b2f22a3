"""What holds on every database when several processes use one store."""

import multiprocessing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

from benchmarks.store.faults import MUST_BE_ZERO, Plan, fault_run
from likelier import Float, LikelierError, Study
from likelier.storage import schema
from likelier.storage.analyses import list_analyses, load_analysis, save_analysis
from likelier.storage.store import Store
from likelier.storage.studies import list_studies
from tests.postgres import Postgres
from tests.support import states

SPACE = {"x": Float(0, 1)}

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def in_forks(count, work):
    context = multiprocessing.get_context("fork")
    together = context.Barrier(count)
    processes = [context.Process(target=lambda: (together.wait(), work())) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(300)
    assert [process.exitcode for process in processes] == [0] * count


def test_32_processes_start_at_once_on_an_empty_store_and_share_one_budget(database):
    in_forks(32, lambda: Study(SPACE, "s", store=database, sampler="random", seed=1).optimize(lambda trial: 1.0, 64))
    assert [(study.name, study.counts) for study in list_studies(Store(database))] == [("s", {"complete": 64})]


def test_a_forked_child_has_its_own_connection_and_random_stream(database):
    study = Study(SPACE, "s", store=database, sampler="random", seed=1, noisy=True)
    study.optimize(lambda trial: 1.0, 1)
    in_forks(3, lambda: [study.tell(study.ask(), 1.0) for _ in range(10)])
    study.optimize(lambda trial: 1.0, 32)
    assert states(study) == ["complete"] * 32
    assert len({trial.params["x"] for trial in study.trials}) == 32


def test_the_databases_other_tables_are_left_alone(database):
    engine = Store(database).database.engine
    with engine.connect() as connection:
        for table in ("trials", "alembic_version"):
            connection.exec_driver_sql(f"CREATE TABLE {table} (version_num text)")
            connection.exec_driver_sql(f"INSERT INTO {table} VALUES ('theirs')")
        Study(SPACE, "s", store=database, sampler="random").optimize(lambda trial: 1.0, 2)
        for table in ("trials", "alembic_version"):
            assert connection.exec_driver_sql(f"SELECT * FROM {table}").all() == [("theirs",)]
        others = {name for name in inspect(connection).get_table_names() if not name.startswith("likelier_")}
    assert others == {"trials", "alembic_version"}


def test_the_migrations_make_the_tables_that_the_code_expects(database):
    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": schema.version.name})
        return context.get_current_revision(), compare_metadata(context, schema.metadata)

    assert Store(database).write(differences) == (schema.VERSION, [])


def test_a_name_is_text_whatever_it_holds(database):
    names = ["x'); DROP TABLE likelier_trials; --", "100% é/ü :name %(study)s"]
    for name in names:
        Study(SPACE, name, store=database, sampler="random").ask()
    assert [study.name for study in list_studies(Store(database))] == names
    with pytest.raises(LikelierError, match="one line of text"):
        Study(SPACE, "two\nlines", store=database)


def test_saving_an_analysis_again_keeps_the_earlier_versions(database):
    store = Store(database)
    assert list_analyses(store) == []
    versions = [save_analysis(store, "a", "impact", {"n": n}, bytes([0, n]), token) for n, token in enumerate("xyy")]
    assert versions == [1, 2, 2]
    assert [(each.name, each.version) for each in list_analyses(store)] == [("a", 2)]
    assert (load_analysis(store, "a").document, load_analysis(store, "a", 1).data) == ({"n": 1}, b"\0\0")
    with pytest.raises(LikelierError, match="versions 1 to 2"):
        load_analysis(store, "a", 3)


SHORT = Plan(workers=6, budget=200, kills=15, freezes=2, restarts=2, seconds=400)


def test_no_result_is_lost_or_doubled_among_killed_and_frozen_workers_on_sqlite(sqlite):
    run = fault_run(sqlite, SHORT)
    assert (run["kills"], [name for name in MUST_BE_ZERO if run[name]]) == (15, [])


@pytest.mark.usefixtures("postgres_server")
def test_no_result_is_lost_or_doubled_when_postgres_crashes_too():
    with Postgres() as server:
        run = fault_run(server.new_database(), SHORT, server)
    assert (run["kills"], run["restarts"], [name for name in MUST_BE_ZERO if run[name]]) == (15, 2, [])
