"""A real PostgreSQL server of our own: on loopback, in a temporary folder, and under an ordinary user."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

PASSWORD = "s3cret-word"


def programs():
    """The folder with PostgreSQL's server programs, which Debian keeps off the PATH; or None."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return Path(found[0]).resolve().parent if found[0] else None


class Postgres:
    def __init__(self, durable=False):
        self.folder = Path(tempfile.mkdtemp(prefix="likelier-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = itertools.count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if durable else 'off'}"

    def __enter__(self):
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "likelier", "--pwfile=password", "--auth=password", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", self._options)

    def stop(self, mode="immediate"):
        """ "immediate" is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    def url(self, database):
        return f"postgresql://likelier:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        import psycopg

        name = f"store{next(self._numbers)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, user=self._user, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
