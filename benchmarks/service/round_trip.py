"""A durable ask and tell over HTTP, beside the library's own, two empty FastAPI requests, and Optuna on SQLite."""

import multiprocessing
import socket
import statistics
import tempfile
import time
from collections.abc import Callable

import httpx
import optuna
from fastapi import FastAPI

from benchmarks.service.shared import SPACE, objective, print_table
from likelier import Study
from likelier.service.server import listen, run
from tests.service.serving import Server

ROUNDS, TRIALS = 10, 32  # the contestants take turns, so that the disk's moods fall on all alike


def serve_nothing(listener: socket.socket) -> None:
    app = FastAPI()

    @app.post("/")
    async def nothing() -> dict[str, str]:
        return {}

    run(app, listener)


def main() -> None:
    listener = listen("127.0.0.1", 0)
    empty = multiprocessing.Process(target=serve_nothing, args=[listener], daemon=True)
    empty.start()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, Server(f"{folder}/served.db") as server, server.client() as api:
        bare = httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False)
        local, remote = (Study(SPACE, "python", store=at, sampler="random") for at in (f"{folder}/own.db", server.url))
        api.post("/api/studies", json={"name": "plain", "space": SPACE, "sampler": "random"}).raise_for_status()
        peer = optuna.create_study(storage=f"sqlite:///{folder}/optuna.db", sampler=optuna.samplers.RandomSampler())

        def through(study: Study) -> Callable[[], object]:
            return lambda: study.tell(trial := study.ask(), objective(trial.params))

        def plain() -> None:
            trial = api.post("/api/studies/plain/ask").json()
            told = {"value": objective(trial["params"])}
            api.post(f"/api/studies/plain/trials/{trial['number']}/tell", json=told).raise_for_status()

        def with_optuna() -> None:
            trial = peer.ask()
            peer.tell(trial, objective({name: trial.suggest_float(name, 0, 1) for name in SPACE}))

        contestants = {
            "the library, on SQLite": through(local),
            "two empty FastAPI requests": lambda: (bare.post("/").json(), bare.post("/").json()),
            "the API": plain,
            "`Study` on a server": through(remote),
            "Optuna, on SQLite": with_optuna,
        }
        times: dict[str, list[float]] = {name: [] for name in contestants}
        for _ in range(ROUNDS):
            for name, once in contestants.items():
                for _ in range(TRIALS // 8 if once is with_optuna else TRIALS):
                    started = time.perf_counter()
                    once()
                    times[name].append(time.perf_counter() - started)
    empty.terminate()

    library, requests, *_, peers = medians = [1000 * statistics.median(each) for each in times.values()]
    rows = [
        (
            name,
            f"{ms:.2f}",
            *((f"{ms / (library + requests):.2f}×", f"{peers / ms:.1f}×") if place in (2, 3) else ("", "")),
        )
        for place, (name, ms) in enumerate(zip(times, medians, strict=True))
    ]
    print_table(("an ask and a tell", "ms", "of the library's plus two requests", "speed against Optuna"), rows)


if __name__ == "__main__":
    main()
