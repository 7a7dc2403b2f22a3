"""The store's speed beside Optuna's and Rustuna's: a random sampler, 10 parameters, every commit durable.

python -m benchmarks.store.speed [sqlite] [postgres] [opening] [growth]
"""

import logging
import multiprocessing
import statistics
import sys
import tempfile
import time
from datetime import datetime

import psutil
from sqlalchemy import Column, Double, Integer, MetaData, Table, bindparam, create_engine, event, insert, update

from likelier import Float, Study
from likelier.bo.keeper import Edit
from tests.postgres import Postgres

NAMES = [f"x{index}" for index in range(10)]
SPACE = {name: Float(0, 1) for name in NAMES}


# Each of these opens a store, and returns a function that makes one trial.


def likelier(location):
    study = Study(SPACE, "s", store=location, sampler="random")
    return lambda: study.tell(trial := study.ask(), sum(trial.params.values()))


def optuna(location):
    import optuna

    optuna.logging.set_verbosity(logging.ERROR)
    url = location.replace("postgresql:", "postgresql+psycopg:") if "://" in location else f"sqlite:///{location}"
    study = optuna.create_study(
        study_name="s", storage=url, sampler=optuna.samplers.RandomSampler(), load_if_exists=True
    )
    return lambda: study.tell(trial := study.ask(), sum(trial.suggest_float(name, 0, 1) for name in NAMES))


def rustuna(location):
    import rustuna

    study = rustuna.create_study(
        storage=rustuna.storages.SQLite3Storage(location), sampler=rustuna.samplers.RandomSampler()
    )
    return lambda: study.tell((trial := study.ask()).number, sum(trial.suggest_float(name, 0, 1) for name in NAMES))


def two_transactions(location):
    """The least that a durable ask and tell can be in SQLAlchemy Core: one insert, and one update."""
    engine = create_engine(f"sqlite:///{location}")

    @event.listens_for(engine, "connect")
    def set_up(connection, _):
        connection.isolation_level = None
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    table = Table("trials", MetaData(), Column("id", Integer, primary_key=True), Column("value", Double))
    table.create(engine)
    ask, tell = insert(table), update(table).where(table.c.id == bindparam("number")).values(value=1.0)

    def trial():
        with engine.begin() as connection:
            (number,) = connection.execute(ask).inserted_primary_key
        with engine.begin() as connection:
            connection.execute(tell, {"number": number})

    return trial


def rate(trial, seconds):
    count, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        trial()
        count += 1
    return count / elapsed


def rates(trials, rounds=5, seconds=0.6):
    """Trials a second: the median of rounds that take turns, so that a slow spell of the disk hits all alike."""
    for trial in trials.values():
        trial()
    measured = [{name: rate(trial, seconds) for name, trial in trials.items()} for _ in range(rounds)]
    return {name: statistics.median(each[name] for each in measured) for name in trials}


def row(work, ours, peer, theirs, unit, ratio):
    print(f"| {work} | {ours:,.4g} {unit} | {peer} | {theirs:,.4g} {unit} | {ratio:.2f}× |", flush=True)


def on_sqlite(folder):
    measured = rates(
        {tool.__name__: tool(f"{folder}/{tool.__name__}.db") for tool in (likelier, optuna, rustuna, two_transactions)}
    )
    ours = measured.pop("likelier")
    for peer, theirs in measured.items():
        row("trials on SQLite", ours, peer.replace("_", " ").capitalize(), theirs, "/s", ours / theirs)


def on_postgres(_):
    context = multiprocessing.get_context("fork")

    def together(tool, url, workers, seconds=6):
        ready, results = context.Barrier(workers), context.SimpleQueue()

        def work():
            (trial := tool(url))()
            ready.wait()
            results.put(rate(trial, seconds))

        tool(url)()
        processes = [context.Process(target=work) for _ in range(workers)]
        for process in processes:
            process.start()
        return sum(results.get() for _ in processes)

    with Postgres(durable=True) as server:
        ours, theirs = rates({tool: tool(server.new_database()) for tool in (likelier, optuna)}).values()
        row("trials on PostgreSQL, 1 worker", ours, "Optuna", theirs, "/s", ours / theirs)
        ours, theirs = (together(tool, server.new_database(), 16) for tool in (likelier, optuna))
        row("trials on PostgreSQL, 16 workers", ours, "Optuna", theirs, "/s", ours / theirs)


def filled(location, count):
    study = Study(SPACE, "s", store=location, sampler="random")
    for start in range(0, count, 100):
        asked = study.ask_batch(min(100, count - start))
        study._keeper.edit([Edit("tell", each.number, 1, {"value": sum(each.params.values())}) for each in asked])
    return study


def opening(folder, count=10_000):
    import optuna as peer
    from optuna.storages._rdb.models import TrialModel, TrialParamModel, TrialValueModel

    trials = filled(f"{folder}/ours.db", count).trials
    optuna(f"{folder}/theirs.db")
    # Its own calls would take minutes to store as many.
    with create_engine(url := f"sqlite:///{folder}/theirs.db").begin() as connection:
        kind = peer.distributions.distribution_to_json(peer.distributions.FloatDistribution(0, 1))
        ended = {
            "study_id": 1,
            "state": "COMPLETE",
            "datetime_start": datetime.now(),
            "datetime_complete": datetime.now(),
        }
        connection.execute(insert(TrialModel), [{"number": t.number, **ended} for t in trials])
        values = [{"trial_id": t.number + 1, "objective": 0, "value": t.value, "value_type": "FINITE"} for t in trials]
        connection.execute(insert(TrialValueModel), values)
        params = [(t.number + 1, *param, kind) for t in trials for param in t.params.items()]
        columns = ("trial_id", "param_name", "param_value", "distribution_json")
        connection.execute(insert(TrialParamModel), [dict(zip(columns, each, strict=True)) for each in params])

    def seconds(read):
        started = time.perf_counter()
        assert len(read()) == count
        return time.perf_counter() - started

    readers = (
        lambda: Study.open("s", f"{folder}/ours.db").trials,
        lambda: peer.load_study(study_name="s", storage=url).get_trials(deepcopy=False),
    )
    ours, theirs = map(statistics.median, zip(*[list(map(seconds, readers)) for _ in range(3)], strict=True))
    row(f"opening {count:,} trials and reading them", ours, "Optuna", theirs, "s", theirs / ours)


def _grown(folder):
    logging.disable()
    small, large = (likelier(f"{folder}/{count}.db") for count in (100, 100_000))
    measured = rates({"small": small, "large": large}, seconds=0.3)
    row(
        "trials on SQLite, at 100,000",
        measured["large"],
        "our own, from 100",
        measured["small"],
        "/s",
        measured["large"] / measured["small"],
    )
    print(f"| memory of that process | {psutil.Process().memory_info().rss / 1e6:.0f} MB | | | |")


def growth(folder):
    for count in (100, 100_000):
        filled(f"{folder}/{count}.db", count)
    process = multiprocessing.get_context("spawn").Process(target=_grown, args=(folder,))
    process.start()
    process.join()


PARTS = {"sqlite": on_sqlite, "postgres": on_postgres, "opening": opening, "growth": growth}

if __name__ == "__main__":
    logging.disable()
    print("| work | Likelier | beside | its figure | our speed ÷ its |\n|---|--:|---|--:|--:|", flush=True)
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](scratch)
