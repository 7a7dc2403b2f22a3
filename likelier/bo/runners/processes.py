"""Runs trials in worker processes. Each has a pipe of its own, so a crash takes only its own trial with it."""

import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil
from loky import cpu_count
from loky.backend import get_context

from likelier.bo.runners import Lost, Objective, Outcome, Raised
from likelier.bo.runners.relay import Answer, Call, answer, packed, run_far
from likelier.bo.trial import Trial
from likelier.errors import LikelierError

THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class Processes:
    inline = False

    def __init__(self, objective: Objective, workers: int) -> None:
        self.slots = workers
        self._objective = packed(objective)
        self._own = threading.local()  # each of the loop's threads drives one worker
        self._started: list[Any] = []
        self._starting, self._closed = threading.Lock(), False

    def run(self, trial: Trial) -> Outcome:
        process, pipe = self._worker()
        with suppress(EOFError, OSError):
            pipe.send(trial)
            # A child of the worker may hold the pipe open after the worker has died.
            while wait([pipe], 1.0) or process.is_alive():
                if pipe.poll():
                    if isinstance(message := pipe.recv(), bytes):
                        return pickle.loads(message)
                    pipe.send(answer(trial, message))
        process.join()
        return ending(process.exitcode, "its process")

    def close(self) -> None:
        with self._starting:
            self._closed = True
            while self._started:
                process = self._started.pop()
                if process.is_alive():
                    kill_tree(process.pid)
                process.join()

    def _worker(self) -> tuple[Any, Connection]:
        with self._starting:
            if self._closed:
                raise LikelierError("The run has ended.")
            if not hasattr(self._own, "process") or not self._own.process.is_alive():
                # loky's processes do not import the main script again, so it needs no `if __name__ == "__main__"`.
                context: Any = get_context("loky")
                self._own.pipe, theirs = context.Pipe()
                self._own.process = context.Process(
                    target=_serve, args=(theirs, os.getpid()), env=shared_cores(self.slots)
                )
                self._own.process.start()
                self._started.append(self._own.process)
                theirs.close()
                with suppress(OSError):
                    self._own.pipe.send_bytes(self._objective)
        return self._own.process, self._own.pipe


def shared_cores(workers: int) -> dict[str, str]:
    """Environment variables that stop each worker's libraries from taking every core."""
    share = str(max(1, cpu_count() // workers))
    return {name: os.environ.get(name, share) for name in THREAD_COUNTS} if workers > 1 else {}


def ending(status: int, what: str) -> Lost | Raised:
    """What it means that a process ended with `status` in the middle of a trial."""
    if status >= 0:
        return Raised(LikelierError(f"{what} exited with status {status}"))
    name = signal.strsignal(-status) or "a signal"
    reason = f"{what} was ended by signal {-status} ({name})"
    # These come from outside: an operator, a scheduler, or the kernel when memory runs out.
    return Lost(reason) if -status in (1, 2, 9, 15) else Raised(LikelierError(reason))


def kill_tree(process_id: int) -> None:
    with suppress(psutil.Error):
        root = psutil.Process(process_id)
        for process in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                process.kill()


def _serve(pipe: Connection, driver: int) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # on Ctrl-C the driver ends us, once it has stopped asking
    threading.Thread(target=_end_with, args=(driver,), daemon=True).start()
    one_call = threading.Lock()

    def send(call: Call) -> Answer:
        with one_call:
            pipe.send(call)
            return pipe.recv()

    with suppress(EOFError, BrokenPipeError):
        objective = pipe.recv_bytes()
        load = cache(lambda: pickle.loads(objective))  # inside a trial, so that an import error is that trial's
        while True:
            outcome = run_far(lambda trial: load()(trial), pipe.recv(), send)
            sys.stdout.flush()
            pipe.send(outcome)


def _end_with(driver: int) -> None:
    while os.getppid() == driver:
        time.sleep(1)
    kill_tree(os.getpid())
