"""The release document, as the search application reads it."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

FORMAT = 1

Pins = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Experiment:
    """`share` of users are enrolled. An A/A run has `expose_all`, since it would change no page."""

    id: str
    salt: str
    starts: datetime
    ends: datetime
    share: float
    expose_all: bool
    pins: Pins


@dataclass(frozen=True)
class Release:
    """With no arguments, the release that changes nothing. `fixed` documents are never moved."""

    id: str | None = None
    champion: Pins = field(default_factory=dict)
    experiment: Experiment | None = None
    holdback_salt: str = ""
    holdback_share: float = 0
    fixed: frozenset[str] = frozenset()
    anonymous_ids: frozenset[str] = frozenset()


def parse(document: bytes) -> Release:
    """Check everything here, so that nothing can fail later, during a search."""
    body = json.loads(document)
    if body["format"] != FORMAT:
        raise ValueError(f"the release has format {body['format']}, and this client reads format {FORMAT}")
    test, holdback = body["experiment"], body["holdback"]
    experiment = None
    if test is not None:
        starts, ends = (datetime.fromisoformat(test[key]).astimezone() for key in ("starts", "ends"))
        share, expose_all = float(test["share"]), bool(test["expose_all"])
        experiment = Experiment(
            str(test["id"]), str(test["salt"]), starts, ends, share, expose_all, _pins(test)
        )
    return Release(
        body["id"],
        _pins(body["champion"]),
        experiment,
        str(holdback["salt"]),
        float(holdback["share"]),
        frozenset(body["fixed"]),
        frozenset(body["anonymous_ids"]),
    )


def _pins(ranking: dict[str, Any]) -> Pins:
    return {query: tuple(dict.fromkeys(map(str, docs))) for query, docs in ranking["pins"].items()}
