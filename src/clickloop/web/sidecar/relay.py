"""Ties a sidecar to a home in an object store: it fetches the release, and hands over what it collects."""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Thread

from clickloop.settings import Settings
from clickloop.store import files, spool
from clickloop_client.release import parse

log = logging.getLogger(__name__)
HAND_OVER_SECONDS = 300


def release_path(home: Path, settings: Settings, refresh_seconds: float) -> Path:
    """The release on this machine. A copy is kept fresh, and outlasts any failure of the store."""
    if not files.bucket(original := settings.release_path(home)):
        return original
    copy, known = home / "mirror" / original.name, list[int]()

    def fetch() -> None:
        if (stamp := files.stamp(original)) == known:
            return
        document = original.read_bytes()
        names = parse(document).files
        for name in names:
            if not (copy.parent / name).is_file():
                with files.replacing(copy.parent / name) as draft:
                    draft.write_bytes((original.parent / name).read_bytes())
        with files.replacing(copy) as draft:
            draft.write_bytes(document)
        for old in copy.parent.glob("[!.]*"):
            if old.name not in (copy.name, *names):
                old.unlink()
        known[:] = stamp

    _repeat(fetch, refresh_seconds)
    return copy


def hand_over(home: Path, settings: Settings) -> Callable[[], object]:
    """Returns what to call once more when the sidecar stops."""
    if not settings.storage.url:
        return lambda: None
    send = partial(spool.hand_over, home, settings.storage.url)
    _repeat(send, HAND_OVER_SECONDS)
    return partial(_try, send)


def _repeat(work: Callable[[], None], seconds: float) -> None:
    def forever() -> None:
        fault = None
        while True:
            fault = _try(work, fault)
            time.sleep(seconds)

    Thread(target=forever, daemon=True).start()


def _try(work: Callable[[], None], known: type | None = None) -> type | None:
    """Returns the kind of fault, which is logged unless it is already `known`."""
    try:
        work()
    except Exception as error:  # Whatever fails, searches go on.
        if type(error) is not known:
            log.warning("The object store failed, or has no release yet. It will be tried again: %r", error)
        return type(error)
    return None
