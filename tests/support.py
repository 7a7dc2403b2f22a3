"""Helpers that tests share."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest


def missing(what, remedy):
    """Skip a test that needs a program which this machine lacks. CI installs them all, so there it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Left out: it needs {what}. {remedy}")


def start_python(code, *arguments, **options):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    return subprocess.Popen(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options})


def run_in(folder, *command):
    """The output of a command that must succeed, with this environment's `likelier` on the path."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(command, cwd=folder, env={**os.environ, "PATH": path}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def output_of(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


def states(study):
    return [trial.state for trial in study.trials]
