"""Keeps the sampler's small matrices on one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_limit_lock = threading.RLock()  # the limit is the whole process's, so two threads would restore each other's


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS is slower on many threads at these sizes, and its rounding would depend on their number."""
    with _limit_lock, _controller().limit(limits=1, user_api="blas"):
        yield
