"""Works through the store's queue of analyses, one at a time, in a helper's process."""

import secrets
import threading
import time
from concurrent.futures import wait
from contextlib import suppress

from likelier.errors import LikelierError, StoreError
from likelier.log import log
from likelier.service import series_tasks
from likelier.service.helper import Helper, result_of
from likelier.storage import jobs
from likelier.storage.analyses import save_analysis
from likelier.storage.store import Store

POLL = 1.0  # seconds between looks at the queue, and between renewals of a claim
GLANCE = 0.1  # seconds between looks at whether the server is stopping


class JobRunner:
    def __init__(self, store: Store, helper: Helper) -> None:
        self._store, self._helper = store, helper
        self._woken, self._stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._serve, name="likelier-jobs", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """A job that is running goes back into the queue."""
        self._stopping = True
        self.wake()
        self._thread.join(5)
        self._helper.stop()

    def _serve(self) -> None:
        while not self._stopping:
            claim = secrets.token_hex(8)
            self._woken.clear()
            try:
                if job := jobs.claim(self._store, claim):
                    self._run(job, claim)
                    continue
            except StoreError:
                self._helper.stop()  # the claim runs out, and the job is taken up again when the store is back
            self._woken.wait(POLL)

    def _run(self, job: jobs.Job, claim: str) -> None:
        try:
            if (analysis := self._compute(job, claim)) is not None:
                # The job's id makes this happen once, even if two servers have run the job.
                version = save_analysis(self._store, job.name, job.kind, *analysis, token=job.id)
                jobs.advance(self._store, claim, state="done", progress=1.0, message="Done", version=version)
        except StoreError:
            raise
        except Exception as error:
            if not (expected := isinstance(error, LikelierError)):
                log.exception("Job %s failed.", job.id)
            reason = str(error) if expected else "The analysis met a fault of its own. The server's log has it."
            jobs.advance(self._store, claim, state="failed", message=_storable(reason))

    def _compute(self, job: jobs.Job, claim: str) -> series_tasks.Packed | None:
        """None if the job was cancelled, taken over or put back."""
        future, renewed = self._helper.start(series_tasks.perform, job), time.monotonic()
        while True:
            done = wait([future], GLANCE).done
            if self._stopping:
                with suppress(StoreError):
                    jobs.release(self._store, claim)
                return None
            if done or time.monotonic() > renewed + POLL:
                if not jobs.advance(self._store, claim, **self._helper.news()):
                    self._helper.stop()
                    return None
                renewed = time.monotonic()
            if done:
                return result_of(future)


def _storable(text: str) -> str:
    """PostgreSQL's text takes no NUL, and no database half of a surrogate pair."""
    return text[:5000].replace("\0", "").encode(errors="replace").decode()
