"""CPU time of the GP's ask and tell, on one thread, beside Optuna's GP. Consecutive asks are timed, so refits count."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.optimizer.optimizers import suggest
from benchmarks.optimizer.spaces import Space, real

PEER_LIMIT = 1000  # Optuna's GP is exact, so its time grows with the cube of the trials
FIRST_ASK = {
    "likelier": "import likelier; likelier.Study.open('timed', '{folder}/likelier.db').ask()",
    "optuna": "import optuna; optuna.load_study(study_name='timed', storage='sqlite:///{folder}/optuna.db', "
    "sampler=optuna.samplers.GPSampler()).ask().suggest_float('x0', 0, 1)",
}


def objective(params: dict[str, float]) -> float:
    x = np.array(list(params.values())) - np.linspace(0.2, 0.7, len(params))
    return float(np.sum(x**2 - 0.05 * np.cos(15 * x)))


def random_trials(dimensions: int, trials: int) -> tuple[Space, list[dict[str, float]]]:
    space = {f"x{i}": real(0, 1) for i in range(dimensions)}
    points = np.random.default_rng(0).random((trials, dimensions)).tolist()
    return space, [dict(zip(space, point, strict=True)) for point in points]


def our_step(dimensions: int, trials: int, **settings: Any) -> Callable[[], object]:
    from likelier import Study

    space, known = random_trials(dimensions, trials)
    study = Study(space, seed=0, **settings)
    for params in known:
        study.add(params, objective(params))
    return lambda: study.tell(trial := study.ask(), objective(trial.params))


def optunas_step(dimensions: int, trials: int, sampler: Any = None, **settings: Any) -> Callable[[], object]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space, known = random_trials(dimensions, trials)
    study = optuna.create_study(sampler=sampler or optuna.samplers.GPSampler(seed=0), **settings)
    ranges = dict.fromkeys(space, optuna.distributions.FloatDistribution(0, 1))
    study.add_trials(optuna.create_trial(params=each, distributions=ranges, value=objective(each)) for each in known)
    return lambda: study.tell(trial := study.ask(), objective(suggest(trial, space)))


def milliseconds(step: Callable[[], object], asks: int) -> float:
    step()  # imports, and the fit from nothing: `--first-ask` times those
    with threadpool_limits(1):
        started = time.process_time()
        for _ in range(asks):
            step()
        return (time.process_time() - started) / asks * 1000


def first_asks() -> dict[str, float]:
    """Seconds for a new process to open a stored study of 200 trials and ask once: the better of two tries."""
    seconds = dict.fromkeys(FIRST_ASK, np.inf)
    with tempfile.TemporaryDirectory() as folder:
        our_step(6, 200, name="timed", store=f"{folder}/likelier.db")
        optunas_step(6, 200, study_name="timed", storage=f"sqlite:///{folder}/optuna.db")
        for tool, program in [*FIRST_ASK.items()] * 2:
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", program.format(folder=folder)], check=True, capture_output=True)
            seconds[tool] = min(seconds[tool], time.perf_counter() - started)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", nargs="+", type=int, default=[50, 200, 1000, 10_000])
    parser.add_argument("--first-ask", action="store_true", help="time the first ask of a new process instead")
    options = parser.parse_args()

    if options.first_ask:
        ours, theirs = first_asks().values()
        print("| | Likelier, s | Optuna, s | speed |\n|---|---|---|---|")
        print(f"| first ask of a new process, 200 stored trials | {ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}× |")
        return
    print("| trials | parameters | Likelier, ms | Optuna, ms | speed |\n|---|---|---|---|---|")
    for trials in options.trials:
        for dimensions in (6, 20):
            few = trials < PEER_LIMIT
            ours, peer = milliseconds(our_step(dimensions, trials), 20 if few else 100), " | "
            if trials <= PEER_LIMIT:
                theirs = milliseconds(optunas_step(dimensions, trials), 20 if few else 2)
                peer = f"{theirs:,.0f} | {theirs / ours:.0f}×"
            print(f"| {trials:,} | {dimensions} | {ours:.1f} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
