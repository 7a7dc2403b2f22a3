"""A store in one SQLite file: durable commits, many processes, forks and network mounts."""

import os
import sqlite3
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, QueuePool, create_engine

from likelier.errors import StoreError
from likelier.storage.mounts import claim_for_this_host, mount_of

if sys.platform != "win32":
    import fcntl

BUSY_SECONDS = 5

_open_files: weakref.WeakValueDictionary[Path, _File] = weakref.WeakValueDictionary()
_opening = threading.RLock()


class _File:
    """What the stores of one process share for one path, because POSIX locks belong to the process."""

    def __init__(self) -> None:
        self.threads = threading.RLock()
        self.users: weakref.WeakSet[SQLite] = weakref.WeakSet()
        self.lock: BinaryIO | None = None

    def __del__(self) -> None:
        if self.lock is not None:
            self.lock.close()


class SQLite:
    begin = "BEGIN IMMEDIATE"
    begin_snapshot = "BEGIN"

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < (3, 35):
            raise StoreError(f"A store needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}.")
        self.where = str(path)
        self._path = path
        self._mount = mount_of(path)
        self._wal = not self._mount.shared and sys.platform != "win32"
        self._inode: int | None = None
        self.engine = create_engine(
            "sqlite://", creator=lambda: _connect(path), poolclass=QueuePool, isolation_level="AUTOCOMMIT"
        )
        with _opening:
            self._file = _open_files.setdefault(path, _File())
            self._file.users.add(self)

    def exists(self) -> bool:
        return self._path.exists()

    @contextmanager
    def using(self, *, write: bool) -> Iterator[None]:
        with self._file.threads:
            self._check_file()
            if not (write and self._wal):
                yield
                return
            # Writers queue here and not in SQLite's sleep-and-retry loop. It also keeps a checkpoint from running
            # beside another connection's write, which can corrupt a WAL before SQLite 3.51.3.
            if self._file.lock is None:
                self._file.lock = self._path.with_name(self._path.name + ".lock").open("ab")
            try:
                fcntl.lockf(self._file.lock, fcntl.LOCK_EX)
                yield
            finally:
                fcntl.lockf(self._file.lock, fcntl.LOCK_UN)

    def _check_file(self) -> None:
        if self._inode is None:
            if self._path.is_dir():
                raise StoreError(
                    f"The store {self.where} is a folder. Name a file, such as {self._path / 'likelier.db'}."
                )
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._mount.locks_stay_local:
                claim_for_this_host(self._path)
            if self._path.exists():
                self._inode = self._path.stat().st_ino
        # SQLite would go on writing to a deleted file, and every result after that would be lost.
        elif not os.access(self.where, os.F_OK) or os.stat(self.where).st_ino != self._inode:  # noqa: PTH116
            raise StoreError(f"The store {self.where} was deleted or replaced while it was open. Open it again.")

    def adopt(self, connection: Connection) -> None:
        connection.exec_driver_sql(f"PRAGMA journal_mode={'WAL' if self._wal else 'DELETE'}").all()

    def lock_all(self, connection: Connection) -> None:
        """BEGIN IMMEDIATE has done so."""

    def will_pass(self, error: Exception) -> bool:
        return _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL)

    def explain(self, error: Exception) -> str:
        return {
            sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
            sqlite3.SQLITE_IOERR: "the disk refused a write or a read. It may be full, or over a quota",
            sqlite3.SQLITE_READONLY: "the file or its folder is read-only",
            sqlite3.SQLITE_CANTOPEN: "the file cannot be opened. Check its permissions, and its folder's",
            sqlite3.SQLITE_NOTADB: "the file is not a Likelier store, nor any SQLite database. Name another",
            sqlite3.SQLITE_CORRUPT: "the file is damaged. Restore it from a copy",
        }.get(_code(error), str(error))

    def close(self) -> None:
        self.engine.dispose()


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    # EXTRA is FULL, and with a rollback journal it also syncs the journal's deletion, which is the commit.
    # macOS flushes the drive's cache only with fullfsync.
    for pragma in ("synchronous=EXTRA", "fullfsync=ON", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")
    return connection


# A child that inherits an open connection believes that it holds the parent's locks, even on connections of its own.
# So all are closed before a fork, and both sides connect again when they next need to.
_held_over_fork: list[_File] = []


def _before_fork() -> None:
    _opening.acquire()
    for file in list(_open_files.values()):
        file.threads.acquire()
        _held_over_fork.append(file)
        for database in list(file.users):
            database.close()


def _after_fork() -> None:
    while _held_over_fork:
        _held_over_fork.pop().threads.release()
    _opening.release()


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
