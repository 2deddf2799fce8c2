"""The release document, as the search application reads it. `release.schema.json` describes it."""

import hashlib
import json
import math
import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from clickloop_client.exploring import Exploration, Pool

FORMAT = 1
# The files that a release names lie beside it, and nowhere else.
FILE_NAME = re.compile(r"[a-z0-9_]+\.[a-z0-9]+\.[0-9a-f]{12}\.json")


@dataclass(frozen=True)
class Ranking:
    """What one arm gets. A `model` with no `model_file` is one that the engine applies."""

    pins: dict[str, tuple[str, ...]] = field(default_factory=dict)
    boosts: dict[str, dict[str, float]] = field(default_factory=dict)
    model: str | None = None
    model_file: str | None = None


ENGINE_ORDER = Ranking()


@dataclass(frozen=True)
class Experiment:
    """`share` of users are enrolled. An A/A run has `expose_all`, since it would change no page."""

    id: str
    salt: str
    starts: datetime
    ends: datetime
    share: float
    expose_all: bool
    control: Ranking
    treatment: Ranking


@dataclass(frozen=True)
class Release:
    """With no arguments, the release that changes nothing. `fixed` documents are never moved."""

    id: str | None = None
    champion: Ranking = ENGINE_ORDER
    experiment: Experiment | None = None
    exploration: Exploration | None = None
    holdback_salt: str = ""
    holdback_share: float = 0
    fixed: frozenset[str] = frozenset()
    untouched: frozenset[str] = frozenset()
    anonymous_ids: frozenset[str] = frozenset()
    engine: dict[str, Any] | None = None
    affinities_file: str | None = None

    @property
    def files(self) -> set[str]:
        tested = self.experiment.treatment.model_file if self.experiment else None
        return set(filter(None, (self.champion.model_file, tested, self.affinities_file)))


def user_key(user_id: str) -> str:
    """How the affinities file knows a user, so that it holds no ids."""
    return hashlib.sha256(user_id.encode(errors="replace")).hexdigest()[:16]


def parse(document: bytes) -> Release:
    """Check everything here, so that nothing can fail later, during a search."""
    body = json.loads(document)
    if body["format"] != FORMAT:
        raise ValueError(f"the release has format {body['format']}, and this client reads format {FORMAT}")
    champion, test, exploring = _ranking(body["champion"]), body["experiment"], body.get("exploration")
    return Release(
        body["id"],
        champion,
        None if test is None else _experiment(test, champion),
        None if exploring is None else _exploration(exploring),
        str(body["holdback"]["salt"]),
        float(body["holdback"]["share"]),
        fixed=frozenset(body["fixed"]),
        untouched=frozenset(body.get("untouched", ())),
        anonymous_ids=frozenset(body["anonymous_ids"]),
        engine=body.get("engine"),
        affinities_file=_file(body.get("affinities")),
    )


def _experiment(test: dict[str, Any], champion: Ranking) -> Experiment:
    starts, ends = (datetime.fromisoformat(test[key]).astimezone(UTC) for key in ("starts", "ends"))
    control = ENGINE_ORDER if test.get("against_engine") else champion
    terms = (starts, ends, float(test["share"]), bool(test["expose_all"]))
    return Experiment(str(test["id"]), str(test["salt"]), *terms, control, _ranking(test))


def _exploration(body: dict[str, Any]) -> Exploration:
    pools = {
        query: Pool(_ids(own["docs"]), max(int(own["width"]), 1)) for query, own in body["pools"].items()
    }
    shares, places = (float(body["share"]), float(body["shuffled"])), (int(body["slot"]), int(body["top"]))
    return Exploration(str(body["salt"]), date.fromisoformat(body["ends"]), *shares, *places, pools)


def _ranking(body: dict[str, Any]) -> Ranking:
    boosts, model = body.get("boosts", {}), body.get("model") or {}
    if not all(0 < factor < math.inf for own in boosts.values() for factor in own.values()):
        raise ValueError("a boost is not a positive number")
    pins = {query: _ids(docs) for query, docs in body["pins"].items()}
    return Ranking(pins, boosts, model.get("id"), _file(model.get("file")))


def _ids(docs: list[Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(str, docs)))


def _file(name: str | None) -> str | None:
    if name is not None and not FILE_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a release's file")
    return name
