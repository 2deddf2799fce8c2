"""Keeps a long step from looking stuck."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

QUIET_SECONDS = 10
log = logging.getLogger("clickloop")


class _Latest(logging.Handler):
    """What a step last said, and when."""

    said, at = "Starting", 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if record.name != log.name:
            self.said, self.at = record.getMessage(), time.monotonic()


@contextmanager
def heartbeat() -> Iterator[None]:
    """Whenever the steps' own progress pauses, repeat its last line with the time spent on it."""
    done, latest = Event(), _Latest()
    latest.at = time.monotonic()

    def beat() -> None:
        while not done.wait(QUIET_SECONDS):
            if (quiet := time.monotonic() - latest.at) >= QUIET_SECONDS:
                log.info("%s: %.0f s so far", latest.said, quiet)

    log.addHandler(latest)
    Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        log.removeHandler(latest)
