"""The studies that a process keeps open, so that a request finds its trials and its sampler's caches in memory."""

import json
import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from anyio import to_thread

from likelier.bo.journal import StoredJournal
from likelier.bo.ledger import Ledger
from likelier.bo.settings import OWN_SAMPLER, Settings, given_settings
from likelier.bo.study import Study
from likelier.errors import InputError, NotFoundError
from likelier.storage.store import Store
from likelier.storage.studies import StudyRows

type Key = tuple[str, str | None]  # a name, and the JSON of any settings that are kept to

MAX_OPEN = 64


class Opened(NamedTuple):
    study: Study
    rows: StudyRows
    created_at: float


class Resumed(NamedTuple):
    created: bool
    changes: list[str]


class Studies:
    def __init__(self, store: Store, *, serves_leases: bool = False) -> None:
        self.store = store
        self._open: OrderedDict[Key, Opened] = OrderedDict()
        self._lock = threading.Lock()
        self._opening = threading.Lock()
        self._serves_leases = serves_leases
        self._is_sqlite = store.database.engine.dialect.name == "sqlite"
        self._reprieved: set[int] = set()

    def create(self, name: str, settings: dict[str, Any]) -> Resumed:
        """Create a study, or resume it with the `settings` that are given."""
        given = checked_settings(settings)
        rows = StudyRows.find(self.store, name)
        if rows is None and StudyRows.create(self.store, name, Settings.new(given).stored):
            return Resumed(True, [])
        journal = StoredJournal(rows or StudyRows.open(self.store, name))
        changed = journal.replica.settings.changes(given)
        return Resumed(False, journal.change_settings(given) if changed else [])

    def use[T](self, name: str, work: Callable[[Study], T]) -> T:
        return self.use_opened(name, lambda opened: work(opened.study))

    def use_opened[T](self, name: str, work: Callable[[Opened], T], own_settings: dict[str, Any] | None = None) -> T:
        """Run `work` on the study as it is stored or, with `own_settings`, as a program that began with those sees it.

        Another process may have changed the study, or deleted it and used its name again. That shows as a refusal,
        which is then worth a second try.
        """
        return self._use(_key(name, own_settings), work, own_settings)

    async def promptly[T](
        self, name: str, work: Callable[[Opened], T], own_settings: dict[str, Any] | None = None, proposals: int = 0
    ) -> T:
        """`use_opened` for an ask or a tell, where the way to a thread and back can cost more than the work.

        So it is done on the spot if it will be brief and has nothing to wait for but SQLite, which serves one at a
        time in any case.
        """
        key = _key(name, own_settings)
        opened = self._open.get(key) if self._is_sqlite and proposals <= 1 else None
        if opened is not None and not (proposals and opened.study._settings.sampler == "gp"):
            lock = opened.study._keeper.lock
            if lock.acquire(blocking=False):
                try:
                    return self._use(key, work, own_settings)
                finally:
                    lock.release()
        return await to_thread.run_sync(self._use, key, work, own_settings)

    def _use[T](self, key: Key, work: Callable[[Opened], T], own_settings: dict[str, Any] | None) -> T:
        opened = self._get(key, own_settings)
        settings = opened.study._settings
        try:
            return work(opened)
        except InputError:
            try:
                opened.study._keeper.read()
            except NotFoundError:
                self.forget(key[0])
                return work(self._get(key, own_settings))
            if opened.study._settings is settings:
                raise
            return work(opened)

    def delete(self, name: str) -> None:
        StudyRows.open(self.store, name).delete()
        self.forget(name)

    def forget(self, name: str) -> None:
        with self._lock:
            for key in [key for key in self._open if key[0] == name]:
                del self._open[key]

    def _get(self, key: Key, own_settings: dict[str, Any] | None) -> Opened:
        with self._lock:
            if key in self._open:
                self._open.move_to_end(key)
                return self._open[key]
        with self._opening:  # workers come back all at once after a restart, and one replica serves them all
            opened = self._open.get(key) or self._load(key[0], own_settings)
            with self._lock:
                self._open[key] = opened
                if len(self._open) > MAX_OPEN:
                    self._open.popitem(last=False)
        return opened

    def _load(self, name: str, own_settings: dict[str, Any] | None) -> Opened:
        study = Study.open(name, self.store)
        journal = cast(StoredJournal, cast(Ledger, study._keeper).journal)
        if own_settings is not None:
            named = None if own_settings.get("sampler") == OWN_SAMPLER else own_settings.get("sampler")
            given = checked_settings(own_settings | {"sampler": named})
            if given.get("direction") != study.direction:
                raise NotFoundError(f"The study {name!r} has been deleted, and another has its name.")
            journal.keep_to(Settings(study._settings.stored | given))
        if self._serves_leases and journal.rows.id not in self._reprieved:
            # Nobody could renew a lease while this server was down.
            journal.read()
            if any(record.lease for record in journal.replica.running.values()):
                journal.note_outage()
                study._keeper.edit([])
            self._reprieved.add(journal.rows.id)
        return Opened(study, journal.rows, self.store.read(journal.rows.created_at) or 0.0)


def _key(name: str, own_settings: dict[str, Any] | None) -> Key:
    return name, None if own_settings is None else json.dumps(own_settings)


def checked_settings(settings: dict[str, Any]) -> dict[str, Any]:
    names = "space", "direction", "sampler", "seed", "require", "noisy"
    return given_settings(*(settings.get(name) for name in names))
