"""Random sequences of calls on a real database, against a plain model of the rules."""

import secrets
import time
from dataclasses import dataclass, field

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from likelier import Float, LikelierError, Study
from likelier.bo.rules import MAX_LOSSES
from likelier.storage.store import Store

VALUES = st.sampled_from([1.0, 2.0, 3.0])
WORKER = st.integers(0, 1)


@dataclass
class Expected:
    state: str = "running"
    value: float | None = None
    attempt: int = 1
    expired: bool = False
    losses: int = 0
    ended_by: int | None = None
    on_record: set = field(default_factory=set)  # (attempt, value) of what was told but does not stand; None failed


class Machine(RuleBasedStateMachine):
    held = Bundle("held")

    def __init__(self, store):
        super().__init__()
        self.name, self.store, self.model = secrets.token_hex(8), store, []
        self.workers = [Study({"x": Float(0, 1)}, self.name, store=store, sampler="random") for _ in range(2)]

    @rule(target=held, worker=WORKER, expire=st.booleans())
    def ask(self, worker, expire):
        for number, trial in enumerate(self.model):  # noqa: B007
            if trial.state == "running" and trial.expired:
                trial.losses += 1
                if trial.losses < MAX_LOSSES:
                    trial.attempt += 1
                    break
                trial.state = "failed"
        else:
            number = len(self.model)
            self.model.append(Expected())
        self.model[number].expired = expire
        asked = self.workers[worker].ask(lease=1e-4 if expire else 600)
        time.sleep(0.003)
        assert (asked.number, asked.attempt) == (number, self.model[number].attempt)
        return asked

    @rule(asked=held, worker=WORKER, value=st.none() | VALUES)
    def tell_or_fail(self, asked, worker, value):
        study, trial = self.workers[worker], self.model[asked.number]
        call = (lambda: study.fail(asked, "no")) if value is None else (lambda: study.tell(asked, value))
        abandoned = trial.state == "failed" and trial.ended_by is None
        may_end = trial.state == "running" and (value or asked.attempt == trial.attempt)
        if may_end or (abandoned and value):
            trial.state, trial.value, trial.ended_by = "complete" if value else "failed", value, asked.attempt
        elif (trial.state, trial.value) != ("complete" if value else "failed", value):
            if asked.attempt == trial.ended_by and (asked.attempt, value) not in trial.on_record:
                with pytest.raises(LikelierError, match="correct"):
                    call()
                return
            trial.on_record.add((asked.attempt, value))
        call()

    @rule(asked=held, worker=WORKER, value=VALUES)
    def correct(self, asked, worker, value):
        self.workers[worker].correct(asked.number, value)
        trial = self.model[asked.number]
        if (trial.state, trial.value) != ("complete", value):
            self.set_aside(trial)
            trial.state, trial.value, trial.ended_by = "complete", value, trial.ended_by or trial.attempt

    @rule(asked=held, worker=WORKER)
    def discard(self, asked, worker):
        self.workers[worker].discard(asked.number)
        self.set_aside(trial := self.model[asked.number])
        trial.state = "discarded"

    def set_aside(self, trial):
        if trial.ended_by:
            trial.on_record.add((trial.ended_by, trial.value))

    @rule(worker=WORKER)
    def reopen(self, worker):
        self.workers[worker] = Study.open(self.name, self.store)

    @invariant()
    def a_worker_sees_what_the_model_holds(self):
        study = self.workers[0]  # the other is left to fall behind
        assert [(t.state, t.value, t.attempt) for t in study.trials] == [
            (t.state, t.value, t.attempt) for t in self.model
        ]
        for trial, expected in zip(study.trials, self.model, strict=True):
            kept = {(entry["attempt"], entry.get("value")) for entry in trial.earlier}
            assert kept >= expected.on_record
        ended = {number: t.value for number, t in enumerate(self.model) if t.state in ("complete", "failed")}
        history = study.history
        learnt = [None if value != value else value for value in history.values[:, 0]]
        assert dict(zip(history.numbers, learnt, strict=True)) == ended
        assert study._keeper.replica.counted == len(history) == len(ended)


def test_any_sequence_of_calls_follows_the_rules(database):
    store = Store(database)
    run_state_machine_as_test(lambda: Machine(store), settings=settings(max_examples=40, stateful_step_count=30))
