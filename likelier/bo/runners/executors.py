"""Runs trials on any `concurrent.futures` executor."""

import os
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from typing import Any

from loky import wrap_non_picklable_objects

from likelier.bo.runners import Lost, Objective, Outcome, Raised, Returned
from likelier.bo.trial import Detached, Trial
from likelier.errors import LikelierError


class OnExecutor:
    inline = False

    def __init__(self, objective: Objective, executor: Executor, workers: int) -> None:
        # The interface has no way to ask an executor's size, but the standard ones and loky's all keep it here.
        self.slots = workers if workers > 1 else getattr(executor, "_max_workers", None) or os.cpu_count() or 1
        self._objective = wrap_non_picklable_objects(lambda trial: objective(trial), keep_wrapper=False)
        self._executor = executor
        self._futures: set[Future[Any]] = set()

    def run(self, trial: Trial) -> Outcome:
        return self._await(self._submit(self._objective, trial.linked(Detached(trial.reports))))

    def close(self) -> None:
        """The executor is the user's, and stays open."""
        for future in list(self._futures):
            future.cancel()

    def _submit(self, *call: Any) -> Future[Any]:
        try:
            future = self._executor.submit(*call)
        except RuntimeError as error:
            raise LikelierError(f"The executor takes no more work: {error} Run again with a new one.") from error
        self._futures.add(future)
        future.add_done_callback(self._futures.discard)
        return future

    def _await(self, future: Future[Any]) -> Outcome:
        try:
            return Returned(future.result())
        except (BrokenExecutor, CancelledError) as error:
            return Lost(repr(error))
        except Exception as error:
            return Raised(error)
