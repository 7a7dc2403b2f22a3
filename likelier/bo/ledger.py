"""Keeps a study's trials: hands them out, within the budget and clear of other workers', and applies the rules."""

import os
import secrets
import threading
import time
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from likelier.bo import rules
from likelier.bo.history import History
from likelier.bo.holders import is_gone
from likelier.bo.journal import Changes, Journal, Moment, StoredJournal
from likelier.bo.keeper import Edit, Request
from likelier.bo.record import Record, State
from likelier.bo.sampler import Proposal, Sampler, propose_new, sampler_named
from likelier.bo.settings import OWN_SAMPLER, Settings
from likelier.bo.space import Array
from likelier.errors import ConflictError, InputError, SpaceExhausted
from likelier.log import log

NEARBY = 0.1  # root-mean-square distance in the unit cube
SEARCHES = 8  # an ask makes at most this many to keep clear of other workers


class _Draft(NamedTuple):
    """Proposals, and what the study looked like when they were made."""

    proposals: list[Proposal]
    settings: Settings
    trials: int
    exhausted: SpaceExhausted | None


class Ledger:
    def __init__(self, journal: Journal, sampler: Sampler | None = None) -> None:
        self.journal, self.replica = journal, journal.replica
        self._own_sampler = sampler
        self._samplers: dict[str, Sampler] = {}
        self._start_afresh()
        _ledgers.add(self)

    def _start_afresh(self) -> None:
        self.lock = threading.RLock()
        self._rng: np.random.Generator | None = None

    @classmethod
    def stored(cls, location: object, name: str, given: dict[str, Any] | None, sampler: Sampler | None) -> Ledger:
        """Open a study. With `given` settings it is created, or resumed with them."""
        from likelier.storage.store import Store
        from likelier.storage.studies import StudyRows

        store, created = Store.at(location), None
        if given is not None and StudyRows.find(store, name) is None:
            created = StudyRows.create(store, name, Settings.new(given).stored)
        journal = StoredJournal(created or StudyRows.open(store, name))
        if given is not None:
            changes = journal.change_settings(given)
            log_opening(name, store.where, bool(created), len(journal.replica.records), changes)
        return cls(journal, sampler)

    @classmethod
    def filled(cls, location: object, name: str | None, settings: Settings, content: Changes) -> Ledger:
        """A new study that already has trials. In a store it appears whole or not at all."""
        if name is None:
            journal = Journal(settings)
            journal.write(lambda _: content)
            return cls(journal)
        from likelier.storage.store import Store
        from likelier.storage.studies import StudyRows

        store, rows = Store.at(location), [record.row() for record in content.records]
        if (created := StudyRows.create(store, name, settings.stored, rows, content.reports)) is None:
            raise ConflictError(f"There is already a study {name!r} in {store.where}. Give another name.")
        return cls(StoredJournal(created))

    def read(self, *, reports: bool = False) -> None:
        with self.lock:
            self.journal.read()
            if reports:
                self.journal.read_reports()

    def delete(self) -> None:
        if isinstance(self.journal, StoredJournal):
            self.journal.rows.delete()

    # Asking

    def ask(self, request: Request) -> list[Record]:
        if request.token is None and self.journal.durable:
            request = request._replace(token=secrets.token_urlsafe(9))
        with self.lock:
            moment = self.journal.read()
            if given := self.replica.given_to(request.token):
                return given
            search = 0
            while True:
                room, lapsed = self._room(request, moment)
                if not room:
                    return []
                started = time.perf_counter()
                draft = self._draft(room - len(lapsed))
                if draft.exhausted and not draft.proposals and not lapsed:
                    raise draft.exhausted
                if given := self._commit(request, draft, NEARBY * (1 - search / SEARCHES)):
                    return given
                # Workers that keep step would keep meeting.
                time.sleep(secrets.SystemRandom().uniform(0, min(time.perf_counter() - started, 0.5)))
                moment, search = self.journal.read(), search + 1

    def _room(self, request: Request, moment: Moment) -> tuple[int, list[Record]]:
        """How many trials the request may have, and the running ones among them that are due to be handed out."""
        leased, lapsed = 0, []
        for record in self.replica.running.values():
            if record.lease is None:
                continue
            ends = max(record.renewed_at or 0.0, moment.recovered_at) + record.lease
            if record.lease and ends > moment.now and not is_gone(record.holder):
                leased += 1
            elif self.journal.follows_settings or self._fits(record):
                lapsed.append(record)
        room = request.count
        if request.budget is not None:
            room = max(0, min(room, request.budget - self.replica.counted - leased))
        return room, lapsed[:room]

    def _fits(self, record: Record) -> bool:
        return bool(self.replica.settings.space.contains([record.params])[0])

    def _draft(self, count: int) -> _Draft:
        """The search, which holds no lock on the store."""
        settings = self.replica.settings
        proposals: list[Proposal] = []
        exhausted = None
        if count:
            sampler, rng = self._sampler(), self._random_stream()
            history, pending = self.replica.history(), self.replica.pending()
            try:
                for _ in range(count):
                    if proposals:
                        pending = np.vstack([pending, proposals[-1].point])
                    proposals.append(propose_new(sampler, settings.space, history, pending, rng))
            except SpaceExhausted as error:
                exhausted = error
        return _Draft(proposals, settings, len(self.replica.records), exhausted)

    def _commit(self, request: Request, draft: _Draft, clearance: float) -> list[Record]:
        """Hand out lapsed trials and the draft's. Returns nothing if the draft has been overtaken."""
        given: list[Record] = []
        points: dict[int, Array] = {}

        def decide(moment: Moment) -> Changes:
            given[:] = self.replica.given_to(request.token)
            if given:
                return Changes([], [])
            points.clear()
            room, lapsed = self._room(request, moment)
            lapsed = [self._reclaimed(record, moment.now) for record in lapsed]
            if ended := [record for record in lapsed if record.state is not State.RUNNING]:
                return Changes(ended, [])
            proposals = draft.proposals[: room - len(lapsed)]
            if (len(lapsed) + len(proposals) < room and not draft.exhausted) or self._overtaken(draft, clearance):
                return Changes([], [])
            for number, (point, why) in enumerate(proposals, len(self.replica.records)):
                lapsed.append(Record(number, State.RUNNING, draft.settings.space.decode(point), why=why))
                points[number] = point
            given[:] = [
                rules.hand_out(each, moment.now, request.lease, request.holder, request.token) for each in lapsed
            ]
            return Changes(given, [])

        self.journal.write(decide)
        for number, point in points.items():
            self.replica.remember_point(number, point)
        return given

    def _reclaimed(self, record: Record, now: float) -> Record:
        if not self._fits(record):
            return rules.discard(record, now, None, "the space changed before it could be run")
        return rules.release(record, now, None, lost=True)

    def _overtaken(self, draft: _Draft, clearance: float) -> bool:
        """Whether, during the search, the settings changed or another worker was given a point near the draft's."""
        settings, newer = self.replica.settings, self.replica.records[draft.trials :]
        if settings is not draft.settings:
            return True
        if not newer or not draft.proposals:
            return False
        ours = np.array([proposal.point for proposal in draft.proposals])
        theirs = settings.space.encode([record.params for record in newer])
        if not History(settings.space, noisy=settings.noisy).is_new(ours, theirs).all():
            return True
        if clearance <= 0 or settings.sampler == "random":
            return False
        return any((np.nanmean((theirs - point) ** 2, axis=1) < clearance**2).any() for point in ours)

    def _sampler(self) -> Sampler:
        name = self.replica.settings.sampler
        if self._own_sampler is not None:
            return self._own_sampler
        if name == OWN_SAMPLER:
            raise InputError("This study was made with a sampler object. Pass it again, or name one: sampler='gp'.")
        if name not in self._samplers:
            self._samplers[name] = sampler_named(name)
        return self._samplers[name]

    def _random_stream(self) -> np.random.Generator:
        if self._rng is None:
            stream = np.random.SeedSequence(self.replica.settings.seed, spawn_key=[self.journal.take_stream()])
            self._rng = np.random.default_rng(stream)
        return self._rng

    # Telling

    def edit(self, edits: Sequence[Edit]) -> list[Record]:
        edited: list[Record] = []

        def decide(moment: Moment) -> Changes:
            edited.clear()
            changed: dict[int, Record] = {}
            reports, size = [], len(self.replica.records)
            for action, number, attempt, arguments in edits:
                if number is None:
                    old, new = self._added(size, moment.now, **arguments)
                    size += old is None
                else:
                    old = changed.get(number) or self.replica.record(number)
                    new = rules.RULES[action](old, moment.now, attempt, **arguments)
                if new is not old:
                    changed[new.number] = new
                    if action == "report":
                        reports.append((new.number, arguments["step"], arguments["value"]))
                edited.append(new)
            return Changes(list(changed.values()), reports)

        with self.lock:
            if not self.replica.records:
                self.journal.read()  # the first read is the long one, and is better done outside the store's lock
            self.journal.write(decide)
        return edited

    def should_stop(self, number: int, attempt: int | None) -> bool:
        with self.lock:
            self.read(reports=True)
            record = self.replica.record(number)
            if record.state is not State.RUNNING or record.stopping:
                return True
            if not rules.holds(record, attempt) or record.step is None or not self.replica.pruner().should_stop(number):
                return False
            return self.edit([Edit("stop", number, attempt, {})])[0].stopping

    def _added(
        self, number: int, now: float, params: dict[str, Any], token: str, **result: Any
    ) -> tuple[Record | None, Record]:
        """The record that this token has added already, if any, and the one that stands for it now."""
        if done := self.replica.given_to(token):
            return (record := self.replica.record(done[0].number)), record
        record = Record(number, State.RUNNING, params, why="Added by hand.", lease=0, tokens={token: 0})
        if result.keys() & {"value", "reason"}:
            return None, rules.tell(record, now, None, **result)
        return None, record._replace(**result)


def log_opening(name: str, where: str, created: bool, trials: int, changes: list[str]) -> None:
    resumed = f"resumed {trials} trial{'' if trials == 1 else 's'}"
    log.info("Study %r: %s in %s.", name, "created" if created else resumed, where)
    for change in changes:
        log.info("Study %r: %s.", name, change)


_ledgers: weakref.WeakSet[Ledger] = weakref.WeakSet()


def _after_fork() -> None:
    # The child must not replay its parent's random numbers, or wait on a lock that one of the parent's threads held.
    for ledger in _ledgers:
        if ledger.journal.durable:
            ledger._start_afresh()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
