"""Keeps BLAS on one thread while our numerics run.

At these sizes more threads are slower, by hundreds of times when other work has the cores, and the rounding would
depend on their number.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  # Numba calls its BLAS, which must be loaded for the controller to find it
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The limit is the whole process's, so the first to come sets it and the last to leave lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
