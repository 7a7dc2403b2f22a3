import os
import signal
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import psutil
import pytest

from likelier import Float, LikelierError, Study
from tests.support import eventually, start_python, states


@pytest.fixture
def study():
    return Study({"x": Float(0, 1)}, sampler="random", seed=0)


def learner():
    """A closure, so that it travels by value as a notebook's functions do."""

    def learn(trial):
        for epoch in range(12):
            trial.report(epoch, loss := trial.params["x"] + 1 / (1 + epoch))
            if trial.should_stop():
                break
        return {"value": loss, "notes": os.getpid()}

    return learn


def test_workers_are_processes_that_report_and_are_pruned(anywhere):
    study = anywhere(seed=0)
    study.optimize(learner(), 20, workers=2)
    assert len(study.trials) == 20
    assert set(states(study)) == {"complete", "pruned"}
    assert len(study.best.reports) == 12
    workers = {trial.notes for trial in study.trials}
    assert os.getpid() not in workers
    assert not any(map(psutil.pid_exists, workers))


def test_a_crash_fails_one_trial_and_a_killed_worker_costs_none(study):
    def objective(trial):
        if trial.number == 1:
            os._exit(3)
        if trial.number == 2:
            os.kill(os.getpid(), signal.SIGSEGV)
        if trial.number == 3 and trial.attempt == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return 1.0

    study.optimize(objective, 6, workers=2)
    assert states(study) == ["complete", "failed", "failed", "complete", "complete", "complete"]
    assert "status 3" in study.trials[1].reason
    assert study.trials[3].attempt == 2


def test_a_workers_error_comes_back_with_its_traceback(study):
    with pytest.raises(KeyError) as caught:
        study.optimize(lambda trial: trial.params["ex"], 50, workers=2)
    assert "in <lambda>" in caught.value.__notes__[0]
    assert set(states(study)) == {"discarded"}


def test_quick_failures_do_not_end_a_run_whose_slow_trial_works(study):
    failures = threading.Semaphore(0)

    def objective(trial):
        if trial.number:
            failures.release()
            raise MemoryError
        for _ in range(5):
            failures.acquire()
        time.sleep(0.3)
        return 1.0

    with ThreadPoolExecutor(2) as executor:
        study.optimize(objective, 9, executor=executor)
    assert states(study) == ["complete"] + ["failed"] * 8


def test_an_objective_that_cannot_travel_is_refused_before_any_ask(study):
    with pytest.raises(LikelierError, match="must not refer to the study"):
        study.optimize(lambda trial: len(study.trials), 3, workers=2)
    assert not study.trials


def test_workers_end_when_their_driver_is_killed(tmp_path):
    code = """
        import os, sys, time
        from pathlib import Path
        from likelier import Float, Study

        folder = Path(sys.argv[1])
        objective = lambda trial: (folder / str(os.getpid())).touch() or time.sleep(600)
        Study({"x": Float(0, 1)}, sampler="random").optimize(objective, 2, workers=2)
    """
    driver = start_python(code, tmp_path)
    eventually(lambda: len(list(tmp_path.iterdir())) == 2)
    workers = [psutil.Process(int(path.name)) for path in tmp_path.iterdir()]
    driver.kill()
    driver.communicate(timeout=60)  # returns once nothing holds its pipes
    assert eventually(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in workers))


def test_any_executor_runs_a_lambda(study):
    with ProcessPoolExecutor(2, get_context("spawn")) as executor:
        study.optimize(lambda trial: os.getpid(), 6, executor=executor)
    assert states(study) == ["complete"] * 6
    assert os.getpid() not in [trial.value for trial in study.trials]


def test_reporting_on_another_executor_is_an_error_that_says_so(study):
    with ThreadPoolExecutor(2) as executor, pytest.raises(LikelierError, match="work with optimize"):
        study.optimize(learner(), 20, executor=executor)


def test_a_broken_executor_ends_the_run_and_fails_no_trial(study):
    with ProcessPoolExecutor(1, get_context("spawn")) as executor, pytest.raises(LikelierError, match="no more work"):
        study.optimize(lambda trial: os._exit(1), 6, executor=executor)
    assert states(study) == ["running"]
    assert study.ask().number == 0


def test_a_dask_cluster_reports_prunes_and_survives_a_killed_worker(sqlite, tmp_path):
    from distributed import Client, LocalCluster

    learn, killed = learner(), tmp_path / "killed"

    def objective(trial):
        if trial.number == 2 and not killed.exists():
            killed.touch()
            trial.report(0, 5.0)
            os.kill(os.getpid(), signal.SIGKILL)
        return learn(trial)

    study = Study({"x": Float(0, 1)}, "s", store=sqlite, sampler="random", seed=0)
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=60)
    with cluster, Client(cluster) as client:
        study.optimize(objective, 20, executor=client.get_executor(pure=False))
    assert killed.exists()
    assert len(study.trials) == 20
    assert set(states(study)) == {"complete", "pruned"}
    assert len(study.best.reports) == 12
