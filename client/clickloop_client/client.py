"""Assigns users, applies pins and says what to log."""

import json
import logging
import os
import threading
import time
import urllib.request
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from clickloop_client.release import Release, parse
from clickloop_client.rules import apply_pins, bucket, normalize

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Page:
    results: list[str]
    query_id: str
    signals: list[dict[str, str | None]]


class Client:
    """Ranks from the last good release, or passes results through when there is none."""

    def __init__(
        self, release: str | os.PathLike[str], *, refresh_seconds: float | None = 30, timeout: float = 5
    ) -> None:
        self._source = os.fspath(release)
        self._timeout = timeout
        self._refresh_seconds = float("inf") if refresh_seconds is None else refresh_seconds
        self._next_refresh = time.monotonic() + self._refresh_seconds
        self._document = b""
        self.release = Release()
        self.refresh()

    def refresh(self) -> None:
        """Load the release now. On any failure the last good one stays."""
        try:
            if self._source.startswith(("http://", "https://")):
                with urllib.request.urlopen(self._source, timeout=self._timeout) as response:
                    document = response.read()
            else:
                document = Path(self._source).read_bytes()
            if document != self._document:
                self.release, self._document = parse(document), document
        except FileNotFoundError:
            log.info("No clickloop release has been published at %s.", self._source)
        except Exception as error:
            log.warning("The clickloop release did not load, so the last good one stays: %r", error)

    def rank(
        self,
        query: str,
        candidates: Sequence[str],
        user_id: str | None = None,
        size: int = 10,
        *,
        segment: str | None = None,
        now: datetime | None = None,
    ) -> Page:
        """Order the engine's `candidates` (best first) for this user."""
        self._refresh_in_background()
        now = now.astimezone(UTC) if now else datetime.now(UTC)
        user_id = "" if user_id is None else str(user_id)
        release, key = self.release, normalize(query)
        shown = apply_pins(candidates, release.champion.get(key, ()))[:size]
        context = {"segment": segment} if segment else {}

        experiment = release.experiment
        if experiment and user_id and experiment.starts <= now < experiment.ends:
            challenger = apply_pins(candidates, experiment.pins.get(key, ()))[:size]
            # Both arms log an exposure by this one rule, which keeps them comparable.
            if challenger != shown:
                treated = bucket(experiment.salt, user_id) >= 0.5
                context["exposure"] = f"{experiment.id}:{'treatment' if treated else 'control'}"
                shown = challenger if treated else shown
        if shown != list(candidates[:size]):
            context["engine_results"] = json.dumps(list(candidates[:size]))

        query_id = uuid.uuid4().hex
        search = {"query_id": query_id, "timestamp": now.isoformat(), "user_id": user_id}
        targets = {"query": query, "results": json.dumps(shown), **context}
        return Page(
            shown, query_id, [{**search, "type": t, "target": v, "value": None} for t, v in targets.items()]
        )

    def _refresh_in_background(self) -> None:
        # A short-lived thread, started by a search, also works in a process forked after start-up.
        if time.monotonic() >= self._next_refresh:
            self._next_refresh = time.monotonic() + self._refresh_seconds
            threading.Thread(target=self.refresh, name="clickloop-refresh", daemon=True).start()
