"""Ways to run one trial: here, in a process, on an executor, or as a command."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple, Protocol

from likelier.bo import results
from likelier.bo.trial import Trial
from likelier.errors import InputError

type Objective = Callable[[Trial], Any]

MAX_WORKERS = 1024


class Returned(NamedTuple):
    value: Any
    notes: Any = None  # kept only if the value turns out to be a failure


class Raised(NamedTuple):
    error: BaseException
    notes: Any = None


class Lost(NamedTuple):
    """The worker went away, which says nothing about the parameters."""

    reason: str


type Outcome = Returned | Raised | Lost


class Runner(Protocol):
    slots: int  # how many trials may run at once
    inline: bool  # whether `run` is called on the caller's thread, and not on a thread for each slot

    def run(self, trial: Trial) -> Outcome:
        """Blocks until the trial ends. It raises only if no further trial could run either."""

    def close(self) -> None:
        """End whatever still runs."""


class Inline:
    slots, inline = 1, True

    def __init__(self, objective: Objective) -> None:
        self._objective = objective

    def run(self, trial: Trial) -> Outcome:
        try:
            return Returned(self._objective(trial))
        except Exception as error:
            return Raised(error)

    def close(self) -> None:
        pass


def runner_for(objective: Objective, workers: int, executor: Executor | None) -> Runner:
    if not callable(objective):
        raise InputError(f"The objective is a function of a trial, not {objective!r:.60}.")
    workers = results.whole(workers, "workers", 1, MAX_WORKERS)
    if executor is None and workers == 1:
        return Inline(objective)
    if executor is None:
        from likelier.bo.runners.processes import Processes

        return Processes(objective, workers)
    if not isinstance(executor, Executor):
        raise InputError(
            f"executor is a concurrent.futures.Executor, not a {type(executor).__name__}. "
            "For Dask, pass client.get_executor(pure=False)."
        )
    if type(executor).__module__.startswith("distributed."):
        from likelier.bo.runners.dask import OnDask

        return OnDask(objective, executor, workers)
    from likelier.bo.runners.executors import OnExecutor

    return OnExecutor(objective, executor, workers)
