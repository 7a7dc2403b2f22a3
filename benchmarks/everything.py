"""Wall time of each feature through Python, the command line and HTTP, on a small, a usual and a tenfold input.

A command is a whole process. Python and HTTP are timed warm. Thread settings are left as they are.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from itertools import count
from pathlib import Path

import httpx
import numpy as np

import likelier
from benchmarks.analyst.speed import markets
from benchmarks.series.tables import print_table
from benchmarks.service.shared import SPACE, objective
from likelier import Study
from tests.service.serving import Server

TRIALS = (20, 300, 3000)
DAYS = (100, 400, 4000)
type Ways = dict[str, tuple[Callable[[], object] | None, ...]]  # by feature: Python, the command line, HTTP
_serial = count()


def command(*lines: str) -> Callable[[], object]:
    def run() -> None:
        for line in lines:
            subprocess.run([sys.executable, "-m", "likelier", *line.split()], check=True, capture_output=True)

    return run


def study_features(api: httpx.Client, trials: int) -> Ways:
    ways, rng = {}, np.random.default_rng(trials)
    for sampler in ("tpe", "gp"):
        name = f"{sampler}-{trials}"
        study = Study(SPACE, name, sampler=sampler, seed=0)
        for point in rng.random((trials, len(SPACE))).tolist():
            study.add(params := dict(zip(SPACE, point, strict=True)), objective(params))

        def in_python(study: Study = study) -> None:
            study.tell(trial := study.ask(), objective(trial.params))

        def in_a_shell(study: Study = study) -> None:
            command(f"ask {study.name}")()
            command(f"tell {study.name} {study.trials[-1].number} 1")()

        def over_http(path: str = f"/api/studies/{name}") -> None:
            trial = api.post(f"{path}/ask").json()
            api.post(f"{path}/trials/{trial['number']}/tell", json={"value": objective(trial["params"])})

        ways[f"ask and tell, {sampler}"] = in_python, in_a_shell, over_http

    def fresh() -> Study:
        return Study.open(name)

    def changed(path: str) -> Callable[[], object]:
        return lambda: (study.add(params, rng.random()), api.get(path))  # so that no answer is reused

    Path(f"{name}.csv").write_bytes(sheet := api.get(f"/api/studies/{name}/export").content)
    return ways | {
        "best and importances": (
            lambda: (fresh().best, fresh().importances()),
            command(f"show {name}"),
            changed(f"/api/studies/{name}/importances"),
        ),
        "charts": (
            lambda: fresh().plot().save("study.png"),
            command(f"show {name} --plot study.png"),
            None,
        ),
        "export": (
            lambda: fresh().to_frame(),
            command(f"export {name} sheet.xlsx --force"),
            lambda: api.get(f"/api/studies/{name}/export?format=xlsx"),
        ),
        "import": (
            None,
            command(f"import {name} {name}.csv"),
            lambda: api.post(f"/api/studies/{name}/import", content=sheet),
        ),
        "copy": (None, lambda: command(f"copy copy-{next(_serial)}.db --study {name}")(), None),
        "a batch of 8, gp": (
            lambda: study.ask_batch(8),
            command(f"ask {name} --count 8"),
            lambda: api.post(f"/api/studies/{name}/ask-batch", json={"count": 8}),
        ),
    }


def series_features(api: httpx.Client, days: int) -> Ways:
    file = Path(f"{days}.csv")
    markets(8, days).rename(columns=lambda name: name.replace(" ", "")).round().to_csv(file, index_label="date")
    data = likelier.read_series(file)
    start = f"{data.index[-14]:%Y-%m-%d}"

    def upload() -> str:
        return api.post("/api/series", content=file.read_bytes()).json()["id"]

    def job(kind: str, **settings: object) -> None:
        body = {"name": kind, "series": upload(), "response": "market0", "seed": next(_serial)}
        path = f"/api/jobs/{api.post(f'/api/jobs/{kind}', json=body | settings).json()['id']}"
        while (state := api.get(path).json()["state"]) in ("queued", "running"):
            time.sleep(0.02)
        assert state == "done"

    def impact() -> likelier.Impact:
        return likelier.causal_impact(data, "market0", start)

    on = f"{file} --response market0"
    return {
        "read a file": (lambda: likelier.read_series(file), None, upload),
        "impact": (impact, command(f"impact {on} --start {start}"), None),
        "impact with its report": (
            lambda: impact().report("report.html"),
            command(f"impact {on} --start {start} --report report.html"),
            lambda: (job("impact", start=start), api.get("/api/analyses/impact/report")),
        ),
        "forecast": (
            lambda: likelier.forecast(data, "market0", 14),
            command(f"forecast {on} --horizon 14"),
            lambda: job("forecast", horizon=14),
        ),
        "backtest": (lambda: likelier.backtest(data, "market0", 14), command(f"backtest {on} --horizon 14"), None),
        "power": (lambda: likelier.power(data, "market0", 14), command(f"power {on} --duration 14"), None),
    }


def seconds(call: Callable[[], object]) -> float:
    """The better of two tries, unless the first was slow."""
    times: list[float] = []
    while len(times) < 2 and sum(times) < 4:
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def table(sizes: tuple[int, ...], unit: str, features: list[Ways]) -> None:
    print_table(
        {f"seconds, for {' / '.join(f'{size:,}' for size in sizes)} {unit}": name}
        | {
            way: " / ".join(f"{seconds(each[name][i]):.3g}" for each in features) if features[0][name][i] else ""
            for i, way in enumerate(("Python", "command line", "HTTP"))
        }
        for name in features[0]
    )


def start_up() -> None:
    programs = {
        "`import likelier`": ["-c", "import likelier"],
        "`import scipy.stats`": ["-c", "import scipy.stats"],
        "`likelier --help`": ["-m", "likelier", "--help"],
        "`optuna --help`": ["-c", "from optuna.cli import main; main()", "--help"],
    }
    rows = {
        name: seconds(lambda arguments=arguments: subprocess.run([sys.executable, *arguments], capture_output=True))
        for name, arguments in programs.items()
    }
    markets(3, 100).to_csv("first.csv")
    first = [sys.executable, "-m", "likelier", "impact", "first.csv", "--response", "market 0", "--start", "2024-03-25"]
    with tempfile.TemporaryDirectory() as cache:
        empty = os.environ | {"NUMBA_CACHE_DIR": cache}
        started = time.perf_counter()
        subprocess.run(first, env=empty, check=True, capture_output=True)
        rows["the first `likelier impact`, which compiles"] = time.perf_counter() - started
    print_table({"a whole process": name, "seconds": f"{value:.2f}"} for name, value in rows.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["start", "studies", "series"])
    only = parser.parse_args().only
    logging.disable(logging.WARNING)
    os.environ.pop("LIKELIER_STORE", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server("likelier.db") as server:
        api = server.client()
        api.event_hooks["response"].append(httpx.Response.raise_for_status)
        if only in (None, "start"):
            start_up()
        if only in (None, "studies"):
            table(TRIALS, "trials", [study_features(api, trials) for trials in TRIALS])
        if only in (None, "series"):
            table(DAYS, "days of 8 series", [series_features(api, days) for days in DAYS])


if __name__ == "__main__":
    main()
