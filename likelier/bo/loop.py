"""The loop of `optimize`: ask, run, tell, within the study's budget, holding a lease on each running trial."""

import math
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from likelier.bo import results
from likelier.bo.holders import new_holder
from likelier.bo.keeper import Edit, Request
from likelier.bo.progress import Progress
from likelier.bo.record import State
from likelier.bo.runners import Lost, Outcome, Raised, Returned, Runner
from likelier.bo.trial import Trial
from likelier.errors import ConflictError, InputError, LikelierError, SpaceExhausted
from likelier.log import log

if TYPE_CHECKING:
    from likelier.bo.study import Study

LEASE = 30.0  # seconds
RENEWALS = 6  # in the time of one lease
POLL = 0.2  # seconds between looks at a budget that other workers hold
FALSE_STARTS = 5  # when this many trials raise and none returns, the fault is not in the parameters


def optimize(study: Study, runner: Runner, trials: int | None, timeout: float | None) -> None:
    budget = None if trials is None else results.whole(trials, "trials", 0)
    deadline = math.inf if timeout is None else time.monotonic() + (timeout and results.seconds(timeout, "timeout"))
    study._keeper.read()
    if budget is not None and (used := study._keeper.replica.counted) >= budget:
        log.info("The study has already used %d trials, which meets the budget of %d. Raise it to go on.", used, budget)
        return
    with _sigterm_raises(), Progress(study, budget) as progress:
        _Run(study, runner, budget, deadline, progress).run()


class _Run:
    def __init__(self, study: Study, runner: Runner, budget: int | None, deadline: float, progress: Progress) -> None:
        self.study, self.keeper, self.runner, self.progress = study, study._keeper, runner, progress
        self.request = Request(1, LEASE, budget, new_holder())
        self.deadline = deadline
        self.running: dict[Future[Outcome], Trial] = {}
        self.false_starts: list[tuple[Trial, Raised]] | None = []  # None once a trial has returned
        self.threads = ThreadPoolExecutor(runner.slots, "likelier-trial")
        self.over = threading.Event()

    def run(self) -> None:
        threading.Thread(target=self._renew_leases, name="likelier-leases", daemon=True).start()
        try:
            while (more_may_come := self._fill()) or self.running:
                if not self.running:
                    time.sleep(POLL)
                    self.progress.update()
                has_room = more_may_come and len(self.running) < self.runner.slots
                self._settle_finished(POLL if has_room else None)
        except BaseException:
            self._wind_down()
            raise
        finally:
            self.over.set()
            self.runner.close()
            self.threads.shutdown(wait=False)
        self._give_up_if_nothing_works()

    def _fill(self) -> bool:
        """Start trials while there is room for them. Returns whether there may be more to start later."""
        while time.monotonic() < self.deadline and len(self.false_starts or ()) < FALSE_STARTS:
            if len(self.running) >= self.runner.slots:
                return True
            try:
                asked = self.study._ask(self.request)
            except SpaceExhausted:
                if self._leased():  # one of them may yet come back
                    return True
                log.info("Every point of the space has been tried.")
                return False
            if not asked:
                return self.keeper.replica.counted < (self.request.budget or 0)
            self._start(asked[0])
        return bool(self.running) and time.monotonic() < self.deadline

    def _start(self, trial: Trial) -> None:
        if self.runner.inline:
            future: Future[Outcome] = Future()
            future.set_result(self.runner.run(trial))
        else:
            future = self.threads.submit(self.runner.run, trial)
        self.running[future] = trial

    def _settle_finished(self, timeout: float | None) -> None:
        if not self.runner.inline and self.running:
            wait(self.running, timeout, FIRST_COMPLETED)
        for future in [future for future in self.running if future.done()]:
            self._settle(self.running[future], future.result())
            del self.running[future]
            self.progress.update()

    def _settle(self, trial: Trial, outcome: Outcome) -> None:
        try:
            if isinstance(outcome, Returned):
                outcome = self._tell(trial, outcome)
            if isinstance(outcome, Lost):
                log.warning("Trial %d lost its worker (%s).", trial.number, outcome.reason)
                self.keeper.edit([Edit("release", trial.number, trial.attempt, {"lost": True})])
            elif isinstance(outcome, Raised):
                failed = self.study.fail(trial, outcome.error, notes=outcome.notes)
                log.warning("Trial %d failed: %s", trial.number, results.checked_reason(outcome.error))
                if self.false_starts is not None and failed.state is State.FAILED:
                    self.false_starts.append((trial, outcome))
        except ConflictError as error:  # somebody told it by hand meanwhile
            log.warning("%s This run had: %s", error, outcome)

    def _tell(self, trial: Trial, outcome: Returned) -> Outcome:
        """Returns Raised if the objective gave something that is no result."""
        try:
            result = self.study._result(**self._arguments(trial, outcome.value))
        except InputError as error:
            return Raised(error, outcome.notes)
        self.false_starts = None
        if "reason" in result:
            log.warning("Trial %d failed: %s.", trial.number, result["reason"])
            result.setdefault("notes", outcome.notes)
        self.keeper.edit([Edit("tell", trial.number, trial.attempt, result)])
        return outcome

    def _arguments(self, trial: Trial, returned: Any) -> dict[str, Any]:
        settings = self.study._settings
        by_objective = settings.named and isinstance(returned, Mapping) and returned.keys() == set(settings.objectives)
        if isinstance(returned, Mapping) and "value" in returned and not by_objective:
            if unknown := returned.keys() - results.FIELDS:
                raise InputError(
                    f"The objective returned the keys {unknown}. Put what is not in {results.FIELDS} in notes."
                )
            return dict(returned)
        if returned is None:
            record = self.keeper.replica.record(trial.number)
            if not record.stopping or record.step is None:
                raise InputError("The objective returned None. It must return the trial's value.")
            returned = trial.reports[record.step]
        return {"value": returned}

    def _give_up_if_nothing_works(self) -> None:
        if not self.false_starts:
            return
        ever_worked = any(record.value is not None for record in self.keeper.replica.records)
        if len(self.false_starts) >= FALSE_STARTS or not ever_worked:
            self.keeper.edit([Edit("discard", trial.number, None, {}) for trial, _ in self.false_starts])
            log.error("No trial of this run worked. Its %d are discarded, and use no budget.", len(self.false_starts))
            raise self.false_starts[-1][1].error

    # Leases

    def _leased(self, holder: str | None = None) -> list[Edit]:
        """A renewal for each leased trial, or for those of one holder."""
        with self.keeper.lock:
            running = self.keeper.replica.running.values()
            held = [record for record in running if record.lease and holder in (None, record.holder)]
        return [Edit("renew", record.number, record.attempt, {}) for record in held]

    def _renew_leases(self) -> None:
        while not self.over.wait(LEASE / RENEWALS):
            try:
                if renewals := self._leased(self.request.holder):
                    self.keeper.edit(renewals)
            except LikelierError as error:
                log.warning("Could not renew the running trials' leases. %s", error)

    def _wind_down(self) -> None:
        """Keep the results that are in hand, and give back the trials that have none."""
        finished = {future: trial for future, trial in self.running.items() if future.done() and not future.exception()}
        self.runner.close()
        for future, trial in finished.items():
            if isinstance(outcome := future.result(), Returned):
                try:
                    self._settle(trial, outcome)
                except BaseException as error:
                    log.error(
                        "Trial %d gave %r, which could not be stored. Tell it by hand.", trial.number, outcome.value
                    )
                    if not isinstance(error, LikelierError):
                        raise
        with suppress(LikelierError):
            self.keeper.read()
            if held := self._leased(self.request.holder):
                self.keeper.edit([edit._replace(action="release") for edit in held])


@contextmanager
def _sigterm_raises() -> Iterator[None]:
    """Schedulers pre-empt a job with SIGTERM, which would otherwise end the process with its leases held."""

    def stop(number: int, _: object) -> None:
        raise SystemExit(128 + number)

    ours = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if ours:
        signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
