"""The features that the loop adds to a team's own. Training and serving both compute them here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

PREFIX = "loop_"
PAIR_CTR, DOC_CTR, POPULARITY = HISTORY = ("loop_pair_ctr", "loop_doc_ctr", "loop_doc_popularity")
AFFINITY = "loop_affinity"
BEHAVIOURAL = (*HISTORY, AFFINITY)
# Click rates are relative to the usual one at the ranks shown, so with no history a result is just usual.
NEUTRAL = {PAIR_CTR: 1.0, DOC_CTR: 1.0, POPULARITY: 0.0, AFFINITY: 0.0}

Columns = dict[str, list[Any]]


class MissingFeature(ValueError):
    """The model needs a feature that was given for no candidate."""


@dataclass(frozen=True)
class History:
    """`pairs` holds a click rate by query and document, and `docs` a click rate and a popularity."""

    pairs: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    docs: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def columns(self, query: str, candidates: Sequence[str]) -> Columns:
        own, unseen = self.pairs.get(query, {}), (NEUTRAL[DOC_CTR], NEUTRAL[POPULARITY])
        docs = [self.docs.get(doc, unseen) for doc in candidates]
        return {
            PAIR_CTR: [own.get(doc, NEUTRAL[PAIR_CTR]) for doc in candidates],
            DOC_CTR: [rate for rate, _ in docs],
            POPULARITY: [popularity for _, popularity in docs],
        }


def context(
    candidates: Sequence[str],
    segment: str | None,
    now: datetime,
    affinities: Mapping[str, float],
    segments: Sequence[str],
) -> Columns:
    """Who searches, and when. `segments` are those that the model tells apart."""
    now = now.astimezone(UTC)
    shared = {"loop_hour": now.hour, "loop_weekday": now.weekday()} | {
        f"loop_segment_{number}": int(name == segment) for number, name in enumerate(segments, 1)
    }
    return {name: [value] * len(candidates) for name, value in shared.items()} | {
        AFFINITY: [affinities.get(doc, NEUTRAL[AFFINITY]) for doc in candidates]
    }
