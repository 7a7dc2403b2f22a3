import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from likelier import Float, Impact, LikelierError, Study
from likelier.storage import migrations, schema
from likelier.storage.analyses import save_analysis
from likelier.storage.store import Store, stored_version
from tests.storage.formats.record import FOLDER, fill_with_studies, studies_in

SPACE = {"x": Float(0, 1)}


def includes(now, then):
    """Later releases may say more about a thing, but nothing else."""
    if isinstance(then, dict):
        return all(key in now and includes(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(includes, now, then, strict=True))
    return repr(now) == repr(then)


@pytest.mark.parametrize("version", [f"{number:04}" for number in range(1, int(schema.VERSION) + 1)])
def test_a_store_of_every_format_opens_whole_and_goes_on(version, sqlite):
    shutil.copy(FOLDER / f"{version}.sqlite", sqlite)
    expected = json.loads((FOLDER / f"{version}.json").read_text())
    assert includes(json.loads(studies_in(sqlite)), expected["studies"])
    assert includes(Impact.open("launch", sqlite).to_dict(), expected["launch"])
    study = Study.open("tuning é", sqlite)
    assert study.tell(study.ask(), 9.0).params == {"rate": 0.25, "kind": 1}


@pytest.fixture
def next_release(tmp_path, monkeypatch):
    """Installs, when called, a release whose format has one more revision, with these lines in it."""

    def install(*lines):
        folder = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
        newer = f"{int(schema.VERSION) + 1:04}"
        head = f"from alembic import op\nrevision, down_revision = {newer!r}, {schema.VERSION!r}\ndef upgrade():\n"
        (folder / "versions" / "next.py").write_text(head + "".join(f"    {line}\n" for line in lines))
        monkeypatch.setattr(migrations, "__file__", str(folder / "__init__.py"))
        monkeypatch.setattr(schema, "VERSION", newer)

    return install


def test_an_older_store_upgrades_itself_once_among_many_openings(database, next_release):
    fill_with_studies(database)
    before = studies_in(database)
    next_release("op.execute('ALTER TABLE likelier_trials ADD COLUMN extra text')")
    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(studies_in, [database] * 6)) == {before}
    assert Store(database).read(stored_version) == schema.VERSION


def test_an_upgrade_that_fails_leaves_the_store_as_it_was(database, next_release, monkeypatch):
    fill_with_studies(database)
    before = studies_in(database)
    next_release("op.execute('DROP TABLE likelier_reports')", "op.execute('no such statement')")
    with pytest.raises(LikelierError):
        studies_in(database)
    monkeypatch.undo()
    assert studies_in(database) == before


@pytest.mark.parametrize("change", ["SELECT 1", "ALTER TABLE likelier_studies RENAME COLUMN revision TO other"])
def test_a_newer_store_is_refused_untouched_also_by_a_worker_that_was_running(database, change):
    study = Study(SPACE, "s", store=database, sampler="random")
    trial = study.ask()
    store = Store(database)
    for statement in ("UPDATE likelier_version SET version_num = '0999'", change):
        store.read(lambda connection, statement=statement: connection.exec_driver_sql(statement))

    def contents(connection):
        return [connection.exec_driver_sql(f"SELECT * FROM {table}").all() for table in schema.metadata.tables]

    before = store.read(contents)
    for use in (
        lambda: study.tell(trial, 1.0),
        study.ask,
        study.delete,
        lambda: Study(SPACE, "new", store=database),
        lambda: save_analysis(Store(database), "a", "impact", {}, b""),
    ):
        with pytest.raises(LikelierError, match="newer release"):
            use()
    assert store.read(contents) == before
