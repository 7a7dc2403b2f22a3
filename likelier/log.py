"""The "likelier" logger. It writes to standard error until the program sets up logging of its own."""

import logging
import sys


class _UntilConfigured(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not logging.root.handlers and len(log.handlers) == 1:
            print(self.format(record), file=sys.stderr)


log = logging.getLogger("likelier")
log.addHandler(_UntilConfigured())
if log.level == logging.NOTSET:
    log.setLevel(logging.INFO)
