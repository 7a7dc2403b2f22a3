"""Starts real servers on loopback, for tests and benchmarks."""

import os
import re
import secrets
import subprocess
import sys
from contextlib import contextmanager

import httpx
import numpy as np
import pandas as pd


def token():
    """The one in $LIKELIER_TOKEN, which is set if it is not, so that a `Study` in this process can connect."""
    return os.environ.setdefault("LIKELIER_TOKEN", secrets.token_urlsafe(16))


def client_of(url):
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token()}"}, timeout=180, trust_env=False)


def sales():
    """Something to upload: north rises by 15 from 2026-03-16."""
    rng = np.random.default_rng(0)
    values = 100 + rng.normal(size=(90, 1)).cumsum(axis=0) + rng.normal(size=(90, 2))
    values[74:, 0] += 15
    return pd.DataFrame(values.round(1), pd.date_range("2026-01-01", periods=90, name="date"), ["north", "south"])


class Server:
    """A `likelier serve` process. It keeps its port when it is started again."""

    def __init__(self, store, *options, log=None):
        self.store, self.options, self.log, self.port = str(store), options, log, 0

    def start(self):
        token()
        command = ["-m", "likelier", "serve", "--port", str(self.port), "--store", self.store, *self.options]
        self.process = subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE, stderr=self.log, text=True)
        with self.process.stdout:
            found = re.search(r"http://127\.0\.0\.1:(\d+)$", self.process.stdout.readline())
        assert found, "the server did not start"
        self.url, self.port = found[0], int(found[1])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.kill()

    def client(self):
        return client_of(self.url)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


@contextmanager
def served(store):
    """The address of a server on `store`."""
    with Server(store) as server:
        yield server.url
