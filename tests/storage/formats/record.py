"""Writes a store of today's format, with one of everything, and what it must read as ever after.

Run it once for each new format, and never again for an old one:  python -m tests.storage.formats.record
"""

import json
import math
import time
from pathlib import Path

import numpy as np
import pandas as pd

from likelier import Choice, Float, Impact, Int, Study, causal_impact
from likelier.storage.schema import VERSION
from likelier.storage.store import Store
from likelier.storage.studies import list_studies

FOLDER = Path(__file__).parent


def fill_with_studies(store):
    space = {
        "rate": Float(1e-5, 1, log=True),
        "kind": Choice([None, True, 1, "1"]),
        "depth": Int(2, 8, step=2, when={"kind": [None, "1"]}),
    }
    study = Study(space, "tuning é", store=store, sampler="random", seed=2**70, direction="maximize")
    first, second, third, fourth, _ = study.ask_batch(5)
    first.report(0, math.nan)
    first.report(1, 0.1 + 0.2)
    study.tell(first, 1.0, stderr=0.1, constraints=[-1.0], notes={"z": 2**80, "a": "\0"}, analysis="launch")
    study.correct(first, 1e-300)
    study.fail(second, "out of memory")
    study.discard(third)
    study.add({"rate": 0.5, "kind": True}, -2.0)
    late = study.ask(lease=0.001)
    time.sleep(0.01)
    study.tell(study.ask(), 3.0)
    study.tell(late, 4.0)
    study.tell(fourth, math.inf)
    study.add({"rate": 0.25, "kind": 1})

    mixture = {name: Float(0, 100, step=5) for name in "ab"}
    directions = {"taste": "maximize", "cost": "minimize"}
    lab = Study(mixture, "lab", store=store, sampler="random", require="a + b == 100", direction=directions, noisy=True)
    lab.tell(lab.ask(), {"taste": 7, "cost": 2}, stderr={"taste": 0.5})


def studies_in(store):
    """All that a user can read of them, as text in which NaN equals itself and order counts."""
    listed = list_studies(Store(store))
    trials = [
        [trial.to_dict() | {"reports": trial.reports} for trial in Study.open(each.name, store).trials]
        for each in listed
    ]
    return json.dumps(
        [{"name": each.name, "settings": each.settings, "trials": t} for each, t in zip(listed, trials, strict=True)]
    )


def main():
    store = Store(FOLDER / f"{VERSION}.sqlite")
    assert not store.exists(), "this format has been recorded"
    fill_with_studies(store)
    noise = np.random.default_rng(0).normal(size=(60, 2))
    data = pd.DataFrame(
        50 + noise.cumsum(axis=0)[:, :1] + noise, pd.date_range("2026-01-05", periods=60), ["north", "south"]
    )
    causal_impact(data, "north", "2026-02-20", draws=100).save("launch", store.where)
    expected = {"studies": json.loads(studies_in(store.where)), "launch": Impact.open("launch", store.where).to_dict()}
    (FOLDER / f"{VERSION}.json").write_text(json.dumps(expected, indent=1) + "\n")
    store.read(lambda connection: connection.exec_driver_sql("VACUUM"))


if __name__ == "__main__":
    main()
