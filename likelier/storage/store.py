"""A store: reads and transactions that outlast an outage, on tables that are kept at today's version."""

import math
import weakref
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import Connection, inspect, select
from sqlalchemy.exc import DBAPIError

from likelier.errors import StoreError
from likelier.storage import schema
from likelier.storage.database import database_at
from likelier.storage.location import locate
from likelier.storage.outage import FIRST_PATIENCE, Outage


class Store:
    """Naming a store touches nothing. Its file and tables are made by the first write.

    `read` and `write` run `work` again after a lost connection, when it may or may not have been committed. So
    `work` must look for its own earlier effect.
    """

    def __init__(self, location: object = None, *, patience: float = math.inf) -> None:
        self.database = database_at(locate(location))
        self.where = self.database.where
        self.patience = patience  # seconds to wait for a database that is away
        self.outages = 0
        self._driver_error = self.database.engine.dialect.loaded_dbapi.Error
        self._reached = self._current = self._adopted = False
        weakref.finalize(self, self.database.close)

    @classmethod
    def at(cls, location: object) -> Store:
        return location if isinstance(location, Store) else cls(location)

    def exists(self) -> bool:
        """Whether anything has been stored here. An older store is upgraded, and a newer one refused."""
        if not self._current and self.database.exists():
            found = self._run(stored_version)
            if found is not None and found != schema.VERSION:
                self.check_version(found, older_is_fine=True)
                self._run(self._upgrade, self.database.begin)
            self._current = found is not None
        return self._current

    def read[T](self, work: Callable[[Connection], T], *, snapshot: bool = False) -> T:
        """Each statement sees the latest commits or, with `snapshot`, all see the same moment."""
        return self._run(work, self.database.begin_snapshot if snapshot else None, write=False)

    def write[T](self, work: Callable[[Connection], T]) -> T:
        """Run `work` in one transaction, which is on disk when this returns."""
        if not self._adopted:
            existed = self.exists()
            self._run(self.database.adopt, write=True)
            if not existed:
                self._run(self._upgrade, self.database.begin)
            self._current = self._adopted = True
        return self._run(work, self.database.begin)

    def write_alone[T](self, work: Callable[[Connection], T]) -> T:
        """A write for which there is no study's row to lock."""

        def locked(connection: Connection) -> T:
            self.database.lock_all(connection)
            self.check_version(stored_version(connection))
            return work(connection)

        return self.write(locked)

    def check_version(self, found: str | None, *, older_is_fine: bool = False) -> None:
        if found is None:
            raise StoreError(f"Likelier's tables have been removed from {self.where}.")
        if found != schema.VERSION and not (older_is_fine and found.isdigit() and int(found) < int(schema.VERSION)):
            raise StoreError(
                f"The store {self.where} has format {found}, from a newer release; this one knows up to "
                f"{schema.VERSION}. Upgrade Likelier. The store is untouched."
            )

    def _upgrade(self, connection: Connection) -> None:
        from likelier.storage.migrations import upgrade

        self.database.lock_all(connection)
        if (found := stored_version(connection)) is not None:
            self.check_version(found, older_is_fine=True)
        if found is not None and found != schema.VERSION:
            # Running workers of the older release finish their writes first, and see the new version in their next.
            connection.execute(select(schema.studies.c.id).with_for_update())
        if found != schema.VERSION:
            upgrade(connection)

    def _run[T](self, work: Callable[[Connection], T], begin: str | None = None, *, write: bool | None = None) -> T:
        outage = Outage("store", self.where)
        while True:
            try:
                with self.database.using(write=begin is not None if write is None else write):
                    return self._attempt(work, begin)
            except OSError as error:
                raise StoreError(
                    f"Cannot use the store {self.where}: {error.strerror}, for {error.filename}."
                ) from None
            except (DBAPIError, self._driver_error) as wrapped:
                cause = getattr(wrapped, "orig", wrapped)
                passing, reason = self.database.will_pass(cause), self.database.explain(cause)
            if not passing:
                self._refuse_if_migrated()
            patience = self.patience if self._reached else min(self.patience, FIRST_PATIENCE)
            if not passing or outage.seconds() > patience:
                raise StoreError(f"Cannot use the store {self.where}: {reason}.")
            self.outages += 1
            outage.pause(reason)

    def _attempt[T](self, work: Callable[[Connection], T], begin: str | None) -> T:
        with self.database.engine.connect() as connection:
            self._reached = True
            driver = connection.connection.driver_connection
            assert driver is not None
            try:
                if begin:
                    driver.execute(begin)
                result = work(connection)
                if begin:
                    driver.commit()
                return result
            except DBAPIError, self._driver_error:
                connection.invalidate()  # closing it ends its transaction, whatever state that is in
                raise

    def _refuse_if_migrated(self) -> None:
        """A statement that has stopped working may be meeting a newer release's tables."""
        if self._current:
            with suppress(DBAPIError, self._driver_error), self.database.using(write=False):
                self.check_version(self._attempt(stored_version, None))


def stored_version(connection: Connection) -> str | None:
    if not inspect(connection).has_table(schema.version.name):
        return None
    return connection.scalar(select(schema.version.c.version_num))
