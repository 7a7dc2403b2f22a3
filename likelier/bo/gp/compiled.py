"""How the sampler's inner loops are compiled, and how its small matrices are kept on one thread."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numba
from threadpoolctl import ThreadpoolController

# Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})

_controller = cache(ThreadpoolController)
_limit_lock = threading.RLock()  # the limit is the whole process's, so two threads would restore each other's


@contextmanager
def one_thread() -> Iterator[None]:
    """BLAS is slower on many threads at these sizes, and its rounding would depend on their number."""
    with _limit_lock, _controller().limit(limits=1, user_api="blas"):
        yield
