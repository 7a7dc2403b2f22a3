"""What the file system under a SQLite store can be trusted with."""

import socket
from pathlib import Path
from typing import NamedTuple

import psutil

from likelier.errors import StoreError

NETWORK = ("nfs", "lustre", "cifs", "smb", "gpfs", "beegfs", "ceph", "afs", "panfs", "weka", "9p", "virtiofs", "fuse.")
HOST_LOCKS = {"nolock", "nolocks", "nobrl", "localflock", "local_lock=all", "local_lock=posix", "local_lock=flock"}


class Mount(NamedTuple):
    shared: bool  # other hosts may see it, so WAL's shared memory is unsafe
    locks_stay_local: bool


def mount_of(path: Path) -> Mount:
    holding = [each for each in psutil.disk_partitions(all=True) if path.is_relative_to(each.mountpoint)]
    if not holding:  # a UNC path on Windows
        return Mount(shared=True, locks_stay_local=False)
    # Of two mounts on one folder, the later hides the earlier.
    mount = max(reversed(holding), key=lambda each: len(each.mountpoint))
    options = set(mount.opts.split(","))
    shared = mount.fstype.lower().startswith(NETWORK) or "remote" in options
    return Mount(shared, shared and bool(options & HOST_LOCKS or mount.fstype == "fuse.sshfs"))


def claim_for_this_host(path: Path) -> None:
    """Where locks do not reach other hosts, only the first host to come may use the store."""
    claim, host = path.with_name(path.name + ".host"), socket.gethostname()
    # A link is made whole or not at all, on NFS too, so no host ever reads half a claim.
    try:
        claim.symlink_to(host)
    except FileExistsError:
        if (owner := str(claim.readlink())) != host:
            raise StoreError(
                f"The store {path} is in use by the host {owner!r}, and this mount's locks do not hold across hosts, "
                "so a second one would corrupt it. Share a study through PostgreSQL or `likelier serve`. "
                f"If {owner!r} has finished with it, delete {claim}."
            ) from None
