"""The fault run: workers share a study while they are killed and frozen, and the database crashes.

Each worker logs every result before it tells it, and again when the tell has returned. The store must agree.

    python -m benchmarks.store.faults
"""

import argparse
import json
import logging
import multiprocessing
import os
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from likelier import Float, Study
from likelier.bo import holders, loop
from tests.postgres import Postgres

LEASE = 2.0
SPACE = {f"x{index}": Float(0, 1) for index in range(10)}


class Plan(NamedTuple):
    workers: int = 16
    budget: int = 3000
    kills: int = 200
    freezes: int = 12
    restarts: int = 10
    seconds: float = 900  # the run is given up after this
    seed: int = 0


def work(store, plan, log_path, all_struck):
    logging.disable(logging.ERROR)
    loop.LEASE = LEASE
    if os.getpid() % 2:  # as if on another host, so that only its lease tells of its death
        holders._machine = lambda: f"host{os.getpid()}"
    log = os.open(log_path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    study = Study(SPACE, "faults", store=store, sampler="random", seed=plan.seed)
    edit = study._keeper.edit

    def logged_edit(edits):
        records = edit(edits)
        for action, number, _, arguments in edits:
            if action == "tell":
                os.write(log, json.dumps(["acknowledged", number, arguments["value"]]).encode() + b"\n")
        return records

    def objective(trial):
        while trial.number == plan.budget - 1 and not all_struck.value:
            time.sleep(0.05)
        time.sleep(random.uniform(0, 0.05))
        os.write(log, json.dumps(["computed", trial.number, value := random.random()]).encode() + b"\n")
        return value

    study._keeper.edit = logged_edit
    study.optimize(objective, plan.budget)


def fault_run(store, plan, server=None):
    """Returns what happened, by name. `server` is the PostgreSQL to crash."""
    context, rng = multiprocessing.get_context("fork"), random.Random(plan.seed)
    faults = ["kills"] * plan.kills + ["freezes"] * plan.freezes + ["restarts"] * (plan.restarts if server else 0)
    rng.shuffle(faults)
    all_struck, deadline = context.RawValue("b"), time.monotonic() + plan.seconds
    counts, thaw_at = Counter(dict.fromkeys(["kills", "freezes", "restarts", "workers that raised"], 0)), {}

    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "log")).touch()

        def start():
            process = context.Process(target=work, args=(store, plan, log, all_struck), daemon=True)
            process.start()
            return process

        workers = [start() for _ in range(plan.workers)]
        try:
            while any(worker.is_alive() for worker in workers):
                assert time.monotonic() < deadline, "the run did not end in time"
                time.sleep(rng.uniform(0, 0.03))
                for worker in [worker for worker, at in thaw_at.items() if at < time.monotonic()]:
                    os.kill(worker.pid, signal.SIGCONT)
                    del thaw_at[worker]
                # Faults keep pace with the work, and the last trial waits for the last fault.
                struck, done = counts.total(), log.read_bytes().count(b"computed")
                all_struck.value = struck == len(faults)
                awake = [worker for worker in workers if worker not in thaw_at and worker.is_alive()]
                if all_struck.value or not awake or done < 0.8 * plan.budget * (struck + 1) / len(faults):
                    continue
                counts[fault := faults[struck]] += 1
                victim = rng.choice(awake)
                if fault == "kills":
                    victim.kill()
                    victim.join()
                    workers[workers.index(victim)] = start()
                elif fault == "freezes":
                    os.kill(victim.pid, signal.SIGSTOP)
                    thaw_at[victim] = time.monotonic() + 1.5 * LEASE
                else:
                    server.stop()
                    server.start()
            counts["workers that raised"] = sum(worker.exitcode != 0 for worker in workers)
        finally:
            for worker in workers:
                worker.kill()
        events = [json.loads(line) for line in log.read_text().splitlines()]
    return {**counts, **compare(Study.open("faults", store).trials, events, plan.budget)}


def compare(trials, events, budget):
    acknowledged = {(number, value) for kind, number, value in events if kind == "acknowledged"}
    computed = {(number, value) for kind, number, value in events if kind == "computed"}
    held = [(t.number, value) for t in trials for value in (t.value, *(entry.get("value") for entry in t.earlier))]
    stored = Counter(pair for pair in held if pair[1] is not None)
    return {
        "results acknowledged": len(acknowledged),
        "trials handed out again": sum(trial.attempt > 1 for trial in trials),
        "second results kept aside": sum(len(trial.earlier) for trial in trials),
        "lost": len(acknowledged - stored.keys()),
        "doubled": stored.total() - len({value for _, value in stored}),
        "never computed": len(stored.keys() - computed),
        "left running": sum(trial.state == "running" for trial in trials),
        "trials over or under the budget": abs(len(trials) - budget),
    }


MUST_BE_ZERO = (
    "workers that raised",
    "lost",
    "doubled",
    "never computed",
    "left running",
    "trials over or under the budget",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    plan = Plan(seed=parser.parse_args().seed)
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as server:
        runs = [fault_run(f"{folder}/store.db", plan), fault_run(server.new_database(), plan, server)]
    print(f"| {plan.workers} workers, {plan.budget:,} trials | SQLite | PostgreSQL |\n|---|--:|--:|")
    for name in runs[0]:
        print(f"| {name} | {runs[0][name]:,} | {runs[1][name]:,} |")
    raise SystemExit(any(run[name] for run in runs for name in MUST_BE_ZERO))


if __name__ == "__main__":
    main()
