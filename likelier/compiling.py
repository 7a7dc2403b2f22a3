"""How the inner loops are compiled, and the message that explains the wait."""

from functools import cache

from numba import njit
from numba.core import event

from likelier.log import log

# Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
compiled = njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz", "arcp"})


@cache
def _say_once() -> None:
    log.info("Compiling for this machine, which takes up to half a minute. The result is kept for later runs.")


class _Announcer(event.Listener):
    """Numba tells it of each compilation, and not of a load from the cache."""

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""  # PyMC's generated functions have none
        if module.startswith("likelier."):
            _say_once()

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
