"""One search: who made it, which arm they are in, and the signals that say so."""

import os
from datetime import UTC, datetime

from clickloop_client.release import Experiment, Release
from clickloop_client.rules import bucket, normalize

Signal = dict[str, str | None]
# Query ids from `rank` start with this. By it the loop knows that exploration would be applied and logged.
EXPLORES = "cl"


class Search:
    def __init__(
        self,
        release: Release,
        query: str | None,
        user_id: object,
        segment: object,
        sort: str | None,
        now: datetime | None,
    ) -> None:
        self.text = query or ""
        self.key = normalize(self.text)
        self.now = now.astimezone(UTC) if now else datetime.now(UTC)
        self.user_id = "" if user_id is None else str(user_id).strip()
        self.segment = "" if segment is None else str(segment).strip()
        self.known = bool(self.user_id) and self.user_id.lower() not in release.anonymous_ids
        self.untouched = bool(sort) or not self.key or self.key in release.untouched
        self.about = {"segment": self.segment} if self.segment else {}
        if sort:
            self.about["sort"] = sort
        self._release = release

    def experiment(self) -> Experiment | None:
        test = self._release.experiment
        return test if test and self.known and test.starts <= self.now < test.ends else None

    def held_back(self) -> bool:
        share = self._release.holdback_share
        return self.known and share > 0 and bucket(self._release.holdback_salt, self.user_id) < share

    def arm(self, experiment: Experiment, given: str | None) -> str | None:
        """None for a user who is not enrolled. Another platform's arm is taken as `given`."""
        if given is None and (
            experiment.share >= 1 or bucket(f"{experiment.salt}:enrol", self.user_id) < experiment.share
        ):
            return "control" if bucket(experiment.salt, self.user_id) < 0.5 else "treatment"
        return given if given in ("control", "treatment") else None

    def opening(self, prefix: str = "") -> tuple[str, dict[str, str]]:
        """A fresh query id, and what is logged once under it."""
        return prefix + os.urandom(16).hex(), {"query": self.text, **self.about}

    def signals(self, query_id: str, targets: dict[str, str]) -> list[Signal]:
        at, user = self.now.isoformat(), self.user_id
        return [
            {
                "query_id": query_id,
                "timestamp": at,
                "user_id": user,
                "type": kind,
                "target": target,
                "value": None,
            }
            for kind, target in targets.items()
        ]
