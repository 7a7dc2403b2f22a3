"""Runs each trial as a command, with no shell in between. The last line that it prints is its result."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import IO, Any

from likelier.bo.runners import Outcome, Raised, Returned
from likelier.bo.runners.processes import ending, kill_tree, shared_cores
from likelier.bo.space import Space
from likelier.bo.trial import Trial
from likelier.errors import InputError, LikelierError
from likelier.log import log

KEPT_OUTPUT = 20_000  # bytes from the end of each stream, for a failed trial
LONGEST_LINE = 2_000_000


class Command:
    inline = False

    def __init__(self, arguments: Sequence[str], space: Space, workers: int, time_limit: float | None) -> None:
        self.slots, self._arguments, self._time_limit = workers, list(arguments), time_limit
        self._names = [*space.names, "number", "attempt"]
        self._placeholder = re.compile(rf"\{{({'|'.join(map(re.escape, self._names))})\}}")
        self._running: set[subprocess.Popen[bytes]] = set()
        self._closed = False
        self._check(space)

    def _check(self, space: Space) -> None:
        if not self._arguments:
            raise InputError("Give the command after --, such as: -- python train.py --rate {rate}")
        if not self._placeholder.search(self._arguments[0]) and not shutil.which(self._arguments[0]):
            raise InputError(f"There is no program {self._arguments[0]!r} that can be run.")
        text = "\n".join(self._arguments)
        unused = [name for name in space.names if name not in self._placeholder.findall(text)]
        # Other braces are the command's own, as in awk or JSON, unless they look like a slip.
        for argument in self._arguments:
            for word in set(re.findall(r"\{(\w+)\}", argument)) - set(self._names):
                if get_close_matches(word, unused, n=1) or (
                    re.fullmatch(rf"(-[\w-]+=)?\{{{word}\}}", argument) and unused
                ):
                    raise InputError(
                        f"The command has {{{word}}}, which is no parameter. It lacks {', '.join(unused)}."
                    )
        if unused:
            log.warning("The command does not name %s. It can read them from $LIKELIER_PARAMS.", ", ".join(unused))

    def run(self, trial: Trial) -> Outcome:
        told = {"LIKELIER_PARAMS": json.dumps(trial.params), "LIKELIER_NUMBER": str(trial.number)}
        # Files and not pipes: the command never waits for us, and a child that outlives it does not hold us up.
        with tempfile.TemporaryDirectory(prefix="likelier-", ignore_cleanup_errors=True) as folder:
            out, err = Path(folder, "stdout"), Path(folder, "stderr")
            try:
                with out.open("ab") as stdout, err.open("ab") as stderr:
                    process = subprocess.Popen(
                        self._filled(trial),
                        stdin=subprocess.DEVNULL,
                        stdout=stdout,
                        stderr=stderr,
                        env={"PYTHONUNBUFFERED": "1", **os.environ, **shared_cores(self.slots), **told},
                        start_new_session=True,
                    )
            except (OSError, ValueError) as error:
                return Raised(LikelierError(f"the command could not start: {error}"))
            self._running.add(process)
            try:
                with out.open("rb") as printed:
                    outcome = self._follow(process, printed, trial)
            finally:
                _kill(process)
                self._running.discard(process)
            output = {"stdout": _tail(out), "stderr": _tail(err)}
        if isinstance(outcome, Raised):
            last_words = "\n".join(output["stderr"].strip().splitlines()[-10:])
            return Raised(LikelierError(f"{outcome.error}\n{last_words}".strip()), output)
        return outcome._replace(notes=output) if isinstance(outcome, Returned) else outcome

    def close(self) -> None:
        self._closed = True
        for process in list(self._running):
            _kill(process)

    def _filled(self, trial: Trial) -> list[str]:
        """An argument that names an inactive parameter is left out, and so is the option that it is the value of."""
        values = {"number": trial.number, "attempt": trial.attempt, **trial.params}
        filled: list[str] = []
        for before, argument in zip(["", *self._arguments], self._arguments, strict=False):
            if all(name in values for name in self._placeholder.findall(argument)):
                filled.append(self._placeholder.sub(lambda match: _spelt(values[match[1]]), argument))
            elif self._placeholder.fullmatch(argument) and re.fullmatch(r"--?\w[\w.-]*", before):
                filled.pop()
        return filled

    def _follow(self, process: subprocess.Popen[bytes], printed: IO[bytes], trial: Trial) -> Outcome:
        last, reported = "", None
        try:
            for line in self._lines(process, printed):
                last = line
                if (
                    line.startswith("{")
                    and isinstance(said := _parsed(line), dict)
                    and said.keys() == {"step", "value"}
                ):
                    trial.report(said["step"], reported := said["value"])
                    last = json.dumps(reported)
                    if trial.should_stop():
                        return Returned(reported)
        except InputError as error:
            return Raised(error)
        if process.returncode:
            return ending(process.returncode, "the command")
        if isinstance(result := _parsed(last), dict | float | int) and not isinstance(result, bool):
            return Returned(result)
        printed_last = f"was {last[:200]!r}" if last else "is missing, as it printed nothing"
        return Raised(LikelierError(f"the command's last line must be a number or JSON, but {printed_last}"))

    def _lines(self, process: subprocess.Popen[bytes], printed: IO[bytes]) -> Iterator[str]:
        """What the command prints, as it comes, until it ends."""
        started, partial, ended = time.monotonic(), b"", False
        while True:
            block = printed.read(1 << 20)
            *lines, partial = re.split(
                rb"[\r\n]", partial[-LONGEST_LINE:] + block + (b"\n" if ended and not block else b"")
            )
            yield from filter(None, (line.decode(errors="replace").strip() for line in lines))
            if ended and not block:
                return
            elapsed = time.monotonic() - started
            if not block:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(min(0.005 + elapsed / 20, 0.2))
            if not ended and (ended := process.poll() is not None):
                _kill(process)  # a child that it left behind could go on printing
            elif not ended and (self._closed or (self._time_limit and elapsed > self._time_limit)):
                raise InputError(f"the command ran past its time limit of {self._time_limit or 0:g} s")


def _spelt(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _parsed(line: str) -> Any:
    for parse in (float, json.loads):
        with suppress(ValueError, RecursionError):
            return parse(line)
    return None


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - KEPT_OUTPUT))
        return file.read().decode(errors="replace")


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        kill_tree(process.pid)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()
