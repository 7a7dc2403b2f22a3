"""Runs trials on a Dask cluster. Calls from a trial come to the driver as events, and answers go back in variables."""

import pickle
import secrets
from concurrent.futures import Executor
from queue import SimpleQueue
from typing import Any

from distributed import KilledWorker, Variable, get_worker

from likelier.bo.runners import MAX_WORKERS, Lost, Objective, Outcome, Raised, Returned
from likelier.bo.runners.executors import OnExecutor
from likelier.bo.runners.relay import Answer, Call, answer, packed, run_far
from likelier.bo.trial import Trial

ANSWER_SECONDS = 3600  # a worker whose driver has died gives up after this


class OnDask(OnExecutor):
    def __init__(self, objective: Objective, executor: Executor, workers: int) -> None:
        self._client = executor._client  # type: ignore[attr-defined]
        super().__init__(objective, executor, workers)
        if workers == 1:
            self.slots = min(max(1, sum(self._client.nthreads().values())), MAX_WORKERS)
        self._packed = packed(objective)
        self._topic = f"likelier-{secrets.token_hex(8)}"
        self._inboxes: dict[str, SimpleQueue[Any]] = {}
        self._subscribed = False

    def run(self, trial: Trial) -> Outcome:
        if not self._subscribed:
            self._subscribed = True
            self._client.subscribe_topic(self._topic, self._deliver)
        address = secrets.token_hex(8)
        inbox = self._inboxes[address] = SimpleQueue()
        future = self._submit(_run_on_worker, self._packed, pickle.dumps(trial), self._topic, address)
        future.add_done_callback(lambda _: inbox.put(None))
        while (message := inbox.get()) is not None:
            Variable(message["answer to"], self._client).set(answer(trial, message["call"]))
        del self._inboxes[address]
        match self._await(future):
            case Returned(outcome):
                return pickle.loads(outcome)
            case Raised(KilledWorker() as error):  # Dask has already run it again, as often as it allows
                return Lost(str(error))
            case other:
                return other

    def close(self) -> None:
        super().close()
        if self._subscribed and self._client.status == "running":
            self._subscribed = False
            self._client.unsubscribe_topic(self._topic)

    def _deliver(self, event: tuple[float, dict[str, Any]]) -> None:
        if inbox := self._inboxes.get(event[1]["address"]):
            inbox.put(event[1])


def _run_on_worker(objective: bytes, trial: bytes, topic: str, address: str) -> bytes:
    worker = get_worker()

    def send(call: Call) -> Answer:
        reply = Variable(f"likelier-{secrets.token_hex(8)}", worker.client)
        worker.log_event(topic, {"address": address, "call": call, "answer to": reply.name})
        try:
            return reply.get(timeout=ANSWER_SECONDS)
        finally:
            reply.delete()

    return run_far(lambda trial: pickle.loads(objective)(trial), pickle.loads(trial), send)
