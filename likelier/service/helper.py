"""A process beside the server for slow work, which would otherwise hold the interpreter's lock while asks wait.

It runs at a lower priority and on one thread. It starts on first use, and ends with the server, even a killed one.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from multiprocessing.connection import Connection, Pipe
from typing import Any, Concatenate

import loky
import psutil
from anyio import to_thread

from likelier.errors import LikelierError
from likelier.service.studies import Studies
from likelier.storage.store import Store

IDLE = 1800  # seconds without a task, after which it ends and gives back its memory
NICENESS = 4  # any more, and it all but stops on a machine where workers keep every core busy

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Crashed(LikelierError):
    """The helper's process ended in the middle of a task."""


class Helper:
    """A task is a module's function. Its first argument is the helper's own `Studies`, on the server's store."""

    def __init__(self, location: str, patience: float) -> None:
        self._arguments = location, patience, os.getpid()
        self._executor: Any = None
        self._lock = threading.Lock()

    def start[**P, T](self, task: Callable[Concatenate[Studies, P], T], *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        with self._lock:
            if self._executor is not None:
                try:
                    return self._executor.submit(_perform, task, *args, **kwargs)
                except BrokenExecutor:
                    self._executor.shutdown(wait=False)
            self._news, outlet = Pipe(duplex=False)
            arguments = *self._arguments, outlet
            self._executor = loky.ProcessPoolExecutor(
                1, timeout=IDLE, initializer=_begin, initargs=arguments, env=_ONE_THREAD
            )
            return self._executor.submit(_perform, task, *args, **kwargs)

    def run[**P, T](self, task: Callable[Concatenate[Studies, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return result_of(self.start(task, *args, **kwargs))

    async def wait[**P, T](self, task: Callable[Concatenate[Studies, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await to_thread.run_sync(lambda: self.run(task, *args, **kwargs))

    def news(self) -> dict[str, Any]:
        """The latest that a task has announced, if it has since the last call."""
        latest = {}
        while self._news.poll():
            latest = self._news.recv()
        return latest

    def stop(self) -> None:
        """End the process, and any task in it. The next task starts another."""
        with self._lock:
            executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)


def result_of[T](future: Future[T]) -> T:
    try:
        return future.result()
    except BrokenExecutor:
        raise Crashed("The process that did this work was killed, most likely for using too much memory.") from None


# In the helper's process

_studies: Studies
_outlet: Connection


def announce(**news: Any) -> None:
    """Tell the server how a task is doing. Writing it to the store would hold the store's lock at a low priority."""
    _outlet.send(news)


def _begin(location: str, patience: float, server: int, outlet: Connection) -> None:
    global _studies, _outlet
    _studies, _outlet = Studies(Store(location, patience=patience)), outlet
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which ends this process in good order
    psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else os.nice(0) + NICENESS)
    threading.Thread(target=_end_with, args=[server], daemon=True).start()


def _end_with(server: int) -> None:
    while (parent := psutil.Process().parent()) is not None and parent.pid == server:
        time.sleep(0.5)
    os._exit(1)


def _perform[T](task: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    return task(_studies, *args, **kwargs)
