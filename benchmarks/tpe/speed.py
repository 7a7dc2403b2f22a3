"""CPU time of TPE's ask and tell through an in-memory study, or with --first-ask the time that a new process takes."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.optimizer.speed import random_trials

ASKS = 40
Step = Callable[[], object]


def objective(params: dict[str, float]) -> float:
    return sum((value - 0.3) ** 2 for value in params.values())


def likelier_step(dimensions: int, trials: int, **settings: Any) -> Step:
    from likelier import Study

    space, known = random_trials(dimensions, trials)
    study = Study(space, sampler="tpe", **settings)
    for params in known:
        study.add(params, objective(params))
    return lambda: study.tell(trial := study.ask(), objective(trial.params))


def peer_step(library: Any, dimensions: int, trials: int, **settings: Any) -> Step:
    """Rustuna and Optuna share these calls."""
    space, known = random_trials(dimensions, trials)
    study = library.create_study(sampler=library.samplers.TPESampler(), **settings)
    ranges = dict.fromkeys(space, library.distributions.FloatDistribution(0, 1))
    for params in known:
        study.add_trial(library.trial.create_trial(params=params, distributions=ranges, value=objective(params)))

    def step() -> None:
        trial = study.ask()
        study.tell(trial.number, objective({name: trial.suggest_float(name, 0, 1) for name in space}))

    return step


def milliseconds(step: Step, asks: int) -> float:
    step()
    started = time.process_time()
    for _ in range(asks):
        step()
    return (time.process_time() - started) / asks * 1000


def steady_asks() -> None:
    import optuna
    import rustuna

    print("| trials | parameters | Likelier, ms | Rustuna, ms | Optuna, ms | speed over Rustuna | over Optuna |")
    print("|---" * 7 + "|")
    for trials, repeats in ((100, 15), (1000, 3), (10_000, 1)):
        for d in (6, 20):
            start = trials - ASKS // 2  # so that the timed asks lie around `trials`
            ours = median(milliseconds(likelier_step(d, start), ASKS) for _ in range(repeats))
            rust = median(milliseconds(peer_step(rustuna, d, start), ASKS) for _ in range(repeats))
            theirs = milliseconds(peer_step(optuna, d, trials - 3), 6)
            cells = f"{ours:.3f} | {rust:.3f} | {theirs:.1f} | {rust / ours:.1f}× | {theirs / ours:.0f}×"
            print(f"| {trials:,} | {d} | {cells} |", flush=True)


def first_asks() -> None:
    import optuna

    def seconds(command: list[Any]) -> float:
        started = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started

    print("| a new process, 200 stored trials | Likelier, s | Optuna, s | speed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        store, url, scripts = f"{folder}/likelier.db", f"sqlite:///{folder}/optuna.db", Path(sys.executable).parent
        likelier_step(6, 200, name="timed", store=store)
        peer_step(optuna, 6, 200, study_name="timed", storage=url)
        ranges = {f"x{i}": {"name": "FloatDistribution", "attributes": {"low": 0, "high": 1}} for i in range(6)}
        optunas_ask = (
            f"import optuna; trial = optuna.load_study(study_name='timed', storage={url!r}).ask(); "
            "[trial.suggest_float(f'x{i}', 0, 1) for i in range(6)]"
        )
        optunas_options = ["--storage", url, "--study-name", "timed", "--sampler", "TPESampler"]
        rivals: dict[str, tuple[list[Any], list[Any]]] = {
            "open the study and ask, in Python": (
                [sys.executable, "-c", f"import likelier; likelier.Study.open('timed', {store!r}).ask()"],
                [sys.executable, "-c", optunas_ask],
            ),
            "`likelier ask` and `optuna ask`": (
                [scripts / "likelier", "ask", "timed", "--store", store],
                [scripts / "optuna", "ask", *optunas_options, "--search-space", json.dumps(ranges)],
            ),
        }
        for label, commands in rivals.items():
            ours, theirs = (min(seconds(command) for _ in range(3)) for command in commands)
            print(f"| {label} | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}× |", flush=True)


def main() -> None:
    import optuna

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-ask", action="store_true")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    threadpool_limits(1)
    first_asks() if options.first_ask else steady_asks()


if __name__ == "__main__":
    main()
