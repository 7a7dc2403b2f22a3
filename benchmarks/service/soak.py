"""Many clients share a study while the server is killed and restarted. The store must then match their own logs.

Half are `Study` objects, and half use the plain API and repeat a request that got no answer. The kills fall in the
first half of the run, so that the second shows the memory of one process that lives on.
"""

import argparse
import itertools
import random
import secrets
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import psutil

from benchmarks.service.shared import SPACE, print_table
from likelier import Study
from tests.service.serving import Server

NAME = "soak"


class Soak:
    def __init__(self, server: Server, pause: float) -> None:
        self.server, self.pause, self.over = server, pause, threading.Event()
        self.statuses: list[int] = []
        self.unanswered = itertools.count()
        self.values = itertools.count()  # no two results are equal, so one that is doubled shows

    def post(self, api: httpx.Client, path: str, body: Any = None) -> Any:
        key = {"Idempotency-Key": secrets.token_hex(8)}
        for _ in range(600):
            try:
                answer = api.post(f"/api/studies/{NAME}/{path}", json=body, headers=key)
            except httpx.TransportError:
                next(self.unanswered)
                time.sleep(0.5)
            else:
                self.statuses.append(answer.status_code)
                if answer.status_code < 500:
                    return answer.raise_for_status().json()
        raise TimeoutError("the server did not come back")

    def client(self, study: Study | None, seed: int) -> list[tuple[int, dict[str, float], float]]:
        """The number, parameters and value of each result that was acknowledged."""
        log, rng = [], random.Random(seed)
        with self.server.client() as api:
            while not self.over.wait(rng.uniform(0, 2 * self.pause)):
                value = float(next(self.values))
                if study is None:
                    asked = self.post(api, "ask")
                    self.post(api, f"trials/{asked['number']}/tell", {"value": value, "attempt": asked["attempt"]})
                    log.append((asked["number"], asked["params"], value))
                else:
                    study.tell(trial := study.ask(), value)
                    log.append((trial.number, trial.params, value))
        return log

    def watched(self) -> Study:
        study = Study(SPACE, NAME, store=self.server.url, sampler="random")
        hooks = study._keeper._server._http.event_hooks
        hooks["response"].append(lambda answer: self.statuses.append(answer.status_code))
        return study

    def megabytes(self) -> float:
        return psutil.Process(self.server.process.pid).memory_info().rss / 1e6


def soak(store: str, clients: int, seconds: float, kills: int, pause: float) -> dict[str, Any]:
    with Server(store) as server, ThreadPoolExecutor(clients) as threads:
        run, rng = Soak(server, pause), random.Random(0)
        studies = [None if place % 2 else run.watched() for place in range(clients)]
        logs = [threads.submit(run.client, study, seed) for seed, study in enumerate(studies)]
        try:
            for _ in range(kills):
                time.sleep(rng.uniform(0.5, 1.5) * seconds / 2 / kills)
                server.kill()
                server.start()
            memory = []
            for _ in range(5):
                time.sleep(seconds / 10)
                memory.append((run.megabytes(), len(run.statuses) // 2))
        finally:
            run.over.set()
        acknowledged = [entry for log in logs for entry in log.result()]
    stored = {trial.number: (trial.number, trial.params, trial.value) for trial in Study.open(NAME, store).trials}
    values = Counter(value for _, _, value in stored.values())
    (first, trials_then), (last, trials_now) = memory[0], memory[-1]
    return {
        "results acknowledged": len(acknowledged),
        "kills": kills,
        "plain requests that got no answer, and were repeated": next(run.unanswered),
        "results lost or changed": sum(stored.get(entry[0]) != entry for entry in acknowledged),
        "results doubled": sum(count - 1 for value, count in values.items() if value is not None),
        "trials that no client knows of": len(stored.keys() - {entry[0] for entry in acknowledged}),
        "answers with a 5xx status": sum(status >= 500 for status in run.statuses),
        "the server's MB, at five times in the second half": ", ".join(f"{each:.0f}" for each, _ in memory),
        "its growth for each new trial, in kB": round(1000 * (last - first) / max(trials_now - trials_then, 1), 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--pause", type=float, default=4, help="a client's mean seconds between trials")
    with tempfile.TemporaryDirectory() as folder:
        print_table(("", "measured"), soak(f"{folder}/store.db", **vars(parser.parse_args())).items())


if __name__ == "__main__":
    main()
