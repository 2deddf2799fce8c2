"""The release document, as the search application reads it."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

FORMAT = 1

Pins = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Experiment:
    id: str
    salt: str
    starts: datetime
    ends: datetime
    pins: Pins


@dataclass(frozen=True)
class Release:
    """With no arguments, the release that changes nothing."""

    id: str | None = None
    champion: Pins = field(default_factory=dict)
    experiment: Experiment | None = None


def parse(document: bytes) -> Release:
    """Check everything here, so that nothing can fail later, during a search."""
    body = json.loads(document)
    if body["format"] != FORMAT:
        raise ValueError(f"the release has format {body['format']}, and this client reads format {FORMAT}")
    test = body["experiment"]
    experiment = None
    if test is not None:
        starts, ends = (datetime.fromisoformat(test[key]).astimezone() for key in ("starts", "ends"))
        experiment = Experiment(str(test["id"]), str(test["salt"]), starts, ends, _pins(test))
    return Release(body["id"], _pins(body["champion"]), experiment)


def _pins(ranking: dict[str, Any]) -> Pins:
    return {query: tuple(dict.fromkeys(map(str, docs))) for query, docs in ranking["pins"].items()}
