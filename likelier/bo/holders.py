"""Names a run of `optimize`, so that a rerun on the same machine need not wait out a dead process's leases."""

import os
import secrets
import socket
from functools import cache
from hashlib import sha256
from pathlib import Path


def new_holder() -> str:
    return f"{_machine()}:{os.getpid()}:{secrets.token_hex(4)}"


def is_gone(holder: str | None) -> bool:
    """True only when the holder's process is known to have ended."""
    machine, _, rest = (holder or "").partition(":")
    if machine != _machine() or not (process := rest.partition(":")[0]).isdigit() or int(process) == os.getpid():
        return False
    import psutil

    return not psutil.pid_exists(int(process))


@cache
def _machine() -> str:
    """The same only where process ids mean the same: containers may share a host name."""
    marks = [socket.gethostname()]
    if (namespace := Path("/proc/self/ns/pid")).exists():
        marks += [str(namespace.readlink()), Path("/proc/sys/kernel/random/boot_id").read_text()]
    return sha256(" ".join(marks).encode()).hexdigest()[:12]
