"""Assigns users, applies pins and says what to log."""

import json
import logging
import os
import threading
import time
import urllib.request
import uuid
import weakref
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
        self, release: str | os.PathLike[str], *, refresh_seconds: float | None = 20, timeout: float = 5
    ) -> None:
        self._source = os.fspath(release)
        self._timeout = timeout
        self._refresh_seconds = refresh_seconds
        self._refreshing_in: int | None = None
        self._document = b""
        self.release = Release()
        self.refresh()
        self._keep_fresh()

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
        features: object = None,
        arm: str | None = None,
        now: datetime | None = None,
    ) -> Page:
        """Order the engine's `candidates` (best first) for this user.

        `arm` is `control` or `treatment`, where another experiment platform assigns users.
        `features` are for a ranking model, and pins need none.
        """
        self._keep_fresh()
        now = now.astimezone(UTC) if now else datetime.now(UTC)
        user_id = "" if user_id is None else str(user_id)
        release, key, engine = self.release, normalize(query), list(candidates[:size])
        shown = apply_pins(candidates, release.champion.get(key, ()), release.fixed)[:size]
        context = {"segment": segment} if segment else {}

        experiment = release.experiment
        known = user_id.strip() and user_id.strip().lower() not in release.anonymous_ids
        if known and _among(release.holdback_salt, user_id, release.holdback_share):
            if shown != engine:
                shown, context["holdback"] = engine, str(release.id)
        elif known and experiment and experiment.starts <= now < experiment.ends:
            challenger = apply_pins(candidates, experiment.pins.get(key, ()), release.fixed)[:size]
            # Both arms log an exposure by this one rule, which keeps them comparable.
            if challenger != shown or experiment.expose_all:
                if arm is None and _among(f"{experiment.salt}:enrol", user_id, experiment.share):
                    arm = "control" if _among(experiment.salt, user_id, 0.5) else "treatment"
                if arm in ("control", "treatment"):
                    context["exposure"] = f"{experiment.id}:{arm}"
                    shown = challenger if arm == "treatment" else shown
        if shown != engine:
            context["engine_results"] = json.dumps(engine)

        query_id = uuid.uuid4().hex
        search = {"query_id": query_id, "timestamp": now.isoformat(), "user_id": user_id}
        targets = {"query": query, "results": json.dumps(shown), **context}
        return Page(
            shown, query_id, [{**search, "type": t, "target": v, "value": None} for t, v in targets.items()]
        )

    def _keep_fresh(self) -> None:
        # Threads do not survive a fork, so each process starts its own.
        if self._refresh_seconds and self._refreshing_in != os.getpid():
            self._refreshing_in = os.getpid()
            arguments = (weakref.ref(self), self._refresh_seconds)
            threading.Thread(target=_refresh_while_used, args=arguments, daemon=True).start()


def _among(salt: str, user_id: str, share: float) -> bool:
    return share >= 1 or (share > 0 and bucket(salt, user_id) < share)


def _refresh_while_used(reference: "weakref.ref[Client]", seconds: float) -> None:
    while True:
        time.sleep(seconds)
        if (client := reference()) is None:
            return
        client.refresh()
        del client
