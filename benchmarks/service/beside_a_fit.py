"""How long asks take while the server runs an analysis, against an idle server."""

import tempfile
import time

import httpx
import numpy as np
import pandas as pd

from benchmarks.service.shared import SPACE, objective, print_table
from tests.service.serving import Server

SECONDS = 6  # of asking, before the job and after it; twice that while it runs


def asks(api: httpx.Client, seconds: float) -> list[float]:
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        started = time.perf_counter()
        trial = api.post("/api/studies/asks/ask").json()
        times.append(1000 * (time.perf_counter() - started))
        api.post(f"/api/studies/asks/trials/{trial['number']}/tell", json={"value": objective(trial["params"])})
    return times


def main() -> None:
    walks = 100 + np.random.default_rng(0).normal(size=(3000, 20)).cumsum(axis=0)
    file = pd.DataFrame(walks, pd.date_range("2018-01-01", periods=3000, name="date")).add_prefix("c").to_csv()
    with tempfile.TemporaryDirectory() as folder, Server(f"{folder}/store.db") as server, server.client() as api:
        api.post("/api/studies", json={"name": "asks", "space": SPACE, "sampler": "random"}).raise_for_status()
        series = api.post("/api/series", content=file).json()["id"]
        idle = asks(api, SECONDS)
        wanted = {"name": "long", "series": series, "response": "c0", "start": "2026-01-01", "draws": 20_000}
        job = api.post("/api/jobs/impact", json=wanted).raise_for_status().json()["id"]
        busy = asks(api, 2 * SECONDS)
        assert api.get(f"/api/jobs/{job}").json()["state"] == "running", "the job did not outlast the asks"
        api.post(f"/api/jobs/{job}/cancel")
        time.sleep(1.5)
        idle += asks(api, SECONDS)

    def row(name: str, times: list[float]) -> tuple[object, ...]:
        median, tail = np.percentile(times, [50, 99])
        return name, f"{len(times):,}", f"{median:.2f}", f"{tail:.2f}", f"{tail / np.percentile(idle, 99):.2f}×"

    headings = "the server", "asks", "median, ms", "99th percentile, ms", "of the idle one"
    print_table(headings, [row("idle", idle), row("running a job", busy)])


if __name__ == "__main__":
    main()
