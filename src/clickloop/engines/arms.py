"""What an engine is asked to hold, and what clickloop needs of each kind of engine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from clickloop.engines.trees import Model
from clickloop.errors import Blocked
from clickloop.store import files
from clickloop_client.engines import BOOST_BITS, BOOST_STEP, parameters
from clickloop_client.rules import query_of

# For one query. Both engines stop at 1,024 clauses.
MOST_DOCS = 500
# A model in Solr has a leaf for each.
MOST_PINS = 100
LEVELS = range(-(2 ** (BOOST_BITS - 1)), 2 ** (BOOST_BITS - 1))

Json = dict[str, Any]
# For each key, each document's number.
Table = Mapping[str, Mapping[str, int]]


@dataclass(frozen=True)
class Arm:
    """`boosts` holds levels: each one multiplies a score by `exp(BOOST_STEP)`."""

    pins: Mapping[str, Sequence[str]] = field(default_factory=dict)
    boosts: Table = field(default_factory=dict)
    model: Model | None = None

    @staticmethod
    def of(
        pins: Mapping[str, Sequence[str]], boosts: Mapping[str, Mapping[str, float]], model: Model | None
    ) -> "Arm":
        if (most := max(map(len, pins.values()), default=0)) > MOST_PINS:
            raise Blocked(f"A query has {most:,} pins, and an engine takes {MOST_PINS}.")
        return Arm(
            pins, {query: levels for query, docs in boosts.items() if (levels := _levels(docs))}, model
        )

    @cached_property
    def heights(self) -> Table:
        """The pins as scores: the last has 1."""
        return {key: {doc: len(docs) - n for n, doc in enumerate(docs)} for key, docs in self.pins.items()}

    @cached_property
    def tables(self) -> dict[str, tuple[str, Table]]:
        """Each part that is not empty, after a version that is named for its content."""
        parts = {"pins": self.heights, "boosts": self.boosts}
        return {part: (f"{part}.{files.digest(table)[:16]}", table) for part, table in parts.items() if table}


def as_applications_ask(release: Json, name: str, key: str) -> Json:
    return parameters(release, name, key, query_of(key), pinned=True, boosted=True, model=True)


def _levels(multipliers: Mapping[str, float]) -> dict[str, int]:
    levels = {
        doc: min(max(round(math.log(max(by, 0.1)) / BOOST_STEP), LEVELS[0]), LEVELS[-1])
        for doc, by in multipliers.items()
    }
    strongest = sorted(filter(levels.get, levels), key=lambda doc: (-abs(levels[doc]), doc))
    return {doc: levels[doc] for doc in strongest[:MOST_DOCS]}


def filled(request: Any, text: str) -> Any:
    """The team's own request, with `text` for each `{{query}}`."""
    if isinstance(request, dict):
        return {key: filled(value, text) for key, value in request.items()}
    if isinstance(request, list):
        return [filled(value, text) for value in request]
    return request.replace("{{query}}", text) if isinstance(request, str) else request


@dataclass(frozen=True)
class Hit:
    doc_id: str
    score: float
    features: dict[str, float]


class Engine(Protocol):
    """`held` is what the release must say for an application to name the arms that were staged."""

    description: Json

    def stage(self, arms: Mapping[str, Arm]) -> tuple[Json, bool]:
        """Store the arms where no search uses them yet. Gives `held`, and whether anything was lacking."""

    def trial(self, held: Json, name: str, key: str) -> Json:
        """What makes one search use a staged arm."""

    def swap(self, before: Json, held: Json) -> None:
        """Put what was staged in the place of what was held before."""

    def versions(self, arm: Arm) -> set[str]:
        """What the arm needs that `delete` can remove."""

    def delete(self, version: str) -> None: ...

    def probe(self, scores: Mapping[str, float] | None, parameters: Json) -> list[str]:
        """Search for these documents, with these as their text scores; or for any few."""

    def upload(self, model: Model) -> None:
        """Unless the engine has it."""

    def logged(self, query: str | None, docs: Sequence[str], model: Model | None = None) -> list[Hit]:
        """These matches, or the best ones, with their features. No query matches everything.

        With a model, the scores are that model's and the features are those it reads.
        """
