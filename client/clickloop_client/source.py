"""Keeps a release, and the files that it names, loaded and fresh."""

import json
import logging
import os
import threading
import time
import weakref
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import Request, urlopen

from clickloop_client.release import Release, parse

log = logging.getLogger("clickloop_client")
MAX_BYTES = 1 << 30
MAX_DOWNLOAD_SECONDS = 120

# What tells whether the document has changed: the headers of a conditional request, or a file's status.
Version = dict[str, str]


@dataclass(frozen=True)
class Loaded:
    """Swapped whole, so that a search never sees half of a release."""

    release: Release = field(default_factory=Release)
    document: bytes = b""
    version: Version = field(default_factory=dict)
    files: dict[str, Any] = field(default_factory=dict)


class Source:
    def __init__(self, place: str, token: str | None, refresh_seconds: float | None, timeout: float) -> None:
        self._is_url = place.lower().startswith(("http://", "https://"))
        self._place = place if self._is_url else str(Path(place).absolute())
        self._token, self._refresh_seconds, self._timeout = token, refresh_seconds, timeout
        self._refreshing_in: int | None = None
        self._loaded = Loaded()
        self.failures, self._missed = 0, False
        # In a thread, since a server that answers byte by byte never trips a socket's timeout.
        first = threading.Thread(target=self.refresh, daemon=True)
        first.start()
        first.join(timeout if self._is_url else None)
        self.current()

    def current(self) -> Loaded:
        # Threads do not survive a fork, so each process starts its own.
        if self._refresh_seconds and self._refreshing_in != os.getpid():
            self._refreshing_in = os.getpid()
            arguments = (weakref.ref(self), self._refresh_seconds)
            threading.Thread(target=_refresh_while_used, args=arguments, daemon=True).start()
        return self._loaded

    def refresh(self) -> None:
        """On any failure the last good release stays. A file that fails holds up nothing else."""
        loaded = self._loaded
        try:
            document, version = self.fetch(known=loaded.version)
            if document is not None:
                release = loaded.release if document == loaded.document else parse(document)
                loaded = Loaded(release, document, version, loaded.files)
        except FileNotFoundError:
            place = "its URL" if self._is_url else self._place
            log.log(
                logging.INFO if self._missed else logging.WARNING, "No clickloop release is at %s.", place
            )
            self._missed = True
        except Exception as error:
            self._failed("The clickloop release did not load, so the last good one stays: %r", error)
        files = {}
        for name in loaded.release.files:
            try:
                files[name] = loaded.files[name] if name in loaded.files else self._open(name, loaded.release)
            except Exception as error:
                self._failed(f"{name} did not load, so searches do without it: %r", error)
        self._loaded = replace(loaded, files=files)

    def fetch(self, name: str | None = None, known: Version | None = None) -> tuple[bytes | None, Version]:
        """The release, or a file beside it. No bytes, if it is still the `known` version."""
        if self._is_url:
            return self._download(urljoin(self._place, name) if name else self._place, known or {})
        with (Path(self._place).with_name(name) if name else Path(self._place)).open("rb") as file:
            status = os.fstat(file.fileno())
            version = {"status": f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"}
            # A clock's tick can hide a second write, so a status is trusted only once it is a moment old.
            settled = time.time() - status.st_mtime > 2
            return (None, version) if version == known else (_read(file), version if settled else {})

    def _download(self, url: str, known: Version) -> tuple[bytes | None, Version]:
        request = Request(url, headers=known)
        if self._token:
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with urlopen(request, timeout=self._timeout) as response:
                document, headers = _read(response), response.headers
        except HTTPError as error:
            error.close()
            if error.code == 304:
                return None, known
            raise FileNotFoundError("HTTP 404") if error.code == 404 else error from None
        if headers["ETag"]:
            return document, {"If-None-Match": headers["ETag"]}
        changed, sent = headers["Last-Modified"], headers["Date"]
        settled = changed and sent and parsedate_to_datetime(changed) < parsedate_to_datetime(sent)
        return document, {"If-Modified-Since": changed} if settled else {}

    def _open(self, name: str, release: Release) -> Any:
        document = self.fetch(name)[0] or b""
        if name == release.affinities_file:
            return dict(json.loads(document))
        from clickloop_client.model import Model  # Needs the `model` extra.

        return Model(document)

    def _failed(self, message: str, error: Exception) -> None:
        self.failures += 1
        log.warning(message, error)


def _read(stream: Any) -> bytes:
    document, deadline = bytearray(), time.monotonic() + MAX_DOWNLOAD_SECONDS
    while block := stream.read1(1 << 20):
        document += block
        if len(document) > MAX_BYTES or time.monotonic() > deadline:
            raise ValueError(
                f"it is over {MAX_BYTES:,} bytes, or takes over {MAX_DOWNLOAD_SECONDS} s to read"
            )
    return bytes(document)


def _refresh_while_used(reference: "weakref.ref[Source]", seconds: float) -> None:
    while True:
        time.sleep(seconds)
        if (source := reference()) is None:
            return
        source.refresh()
        del source
