"""All that a running server holds."""

from likelier.service.access import Access
from likelier.service.helper import Helper
from likelier.service.jobs import JobRunner
from likelier.service.studies import Studies
from likelier.storage.location import locate
from likelier.storage.store import Store

PATIENCE = 10.0  # seconds to wait for a database that is away, before the caller is told to try again


class Backend:
    def __init__(self, location: object, access: Access) -> None:
        named = locate(location)
        self.access = access
        self.store = Store(named, patience=PATIENCE)
        self.store.write(lambda connection: None)  # a store that cannot be used is refused at once
        self.studies = Studies(self.store, serves_leases=True)
        self.drawer = Helper(named, PATIENCE)  # for what somebody is waiting to see: charts, sheets and uploads
        self.reporter = Helper(named, PATIENCE)  # a report's checks may take many fits, which charts must not wait for
        self.jobs = JobRunner(self.store, Helper(named, PATIENCE))

    def start(self) -> None:
        self.jobs.start()

    def stop(self) -> None:
        self.jobs.stop()
        self.drawer.stop()
        self.reporter.stop()
