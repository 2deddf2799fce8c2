"""Chooses pins: a result moves up only past those that it very probably beats."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from statistics import NormalDist
from typing import Any

from clickloop_client.rules import apply_pins, normalize, query_of

DEPTH = 100
_NORMAL = NormalDist()
# By query, or by a query, a tab and a segment.
Pins = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Result:
    """A document in the engine's order. One that was never examined has no grade."""

    doc_id: str
    rank: int
    clicks: float
    grade: float | None
    variance: float | None


# One query's lists, under the keys of `Pins`.
Lists = dict[str, list[Result]]


@dataclass(frozen=True)
class Pin:
    """`passes` are the results that it moves above, and `probability` the least chance that it beats one.

    A pin that passes nothing only keeps its place above one that does.
    """

    doc_id: str
    passes: list[str]
    probability: float | None


@dataclass(frozen=True)
class Rules:
    """The queries and documents that editors have said never to touch."""

    queries: frozenset[str]
    docs: frozenset[str]

    @staticmethod
    def of(queries: Iterable[str], docs: Iterable[str]) -> "Rules":
        return Rules(frozenset(map(normalize, queries)), frozenset(docs))

    def allow(self, pins: Pins) -> Pins:
        kept = {query: [doc for doc in docs if doc not in self.docs] for query, docs in pins.items()}
        return {query: docs for query, docs in kept.items() if docs and query_of(query) not in self.queries}


def probability_better(one: Result, other: Result) -> float:
    """By the normal approximation to the difference of two posteriors."""
    if one.grade is None or other.grade is None or not one.clicks:
        return 0.0
    return _NORMAL.cdf((one.grade - other.grade) / ((one.variance or 0) + (other.variance or 0)) ** 0.5)


def choose(results: Sequence[Result], live: Sequence[str], confidence: float) -> list[Pin]:
    """The complete pins for one query, measured against the engine's order.

    A move that is already live stays while it is more likely right than wrong. Otherwise a win would be
    undone as soon as the results that it pushed down stopped being examined.
    """
    served = {doc: place for place, doc in enumerate(apply_pins([result.doc_id for result in results], live))}

    def may_pass(one: Result, other: Result) -> bool:
        if served[one.doc_id] < served[other.doc_id]:
            return bool(one.clicks) and (other.grade is None or probability_better(one, other) > 0.5)
        return probability_better(one, other) >= confidence

    order: list[Result] = []
    for result in results:
        place = len(order)
        while place and may_pass(result, order[place - 1]):
            place -= 1
        order.insert(place, result)
    if all(one.rank <= other.rank for one, other in pairwise(order)):
        return []

    pins = []
    for place, result in enumerate(order):
        passed = [other for other in order[place + 1 :] if other.rank < result.rank]
        chances = [probability_better(result, other) for other in passed if other.grade is not None]
        pins.append(Pin(result.doc_id, [other.doc_id for other in passed], min(chances, default=None)))
    return _needed(pins)


def _needed(pins: list[Pin]) -> list[Pin]:
    """Below the last result that moves up, the engine's order already serves."""
    while pins and not pins[-1].passes:
        pins.pop()
    return pins


def changed_queries(one: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    return sorted({query_of(key) for key in one.keys() | other.keys() if one.get(key) != other.get(key)})


def by_query(rows: Iterable[Mapping[str, Any]], rules: Rules) -> Iterator[Lists]:
    """From the rows of `contenders.sql`, without what editors keep from the loop."""
    fields = itemgetter(*Result.__dataclass_fields__)
    lists = (
        (key, [Result(*fields(row)) for row in own if row["doc_id"] not in rules.docs])
        for key, own in groupby(rows, itemgetter("key"))
    )
    for query, own in groupby(lists, lambda pair: query_of(pair[0])):
        if query not in rules.queries:
            yield dict(own)


def propose(lists: Mapping[str, Sequence[Result]], live: Pins, confidence: float) -> dict[str, list[Pin]]:
    chosen = {key: choose(lists[key], live.get(key, ()), confidence) for key in lists if key == query_of(key)}
    for key in lists.keys() - chosen.keys():
        chosen[key] = _for_segment(lists[key], chosen.get(query_of(key), []), live.get(key, ()), confidence)
    return {key: chosen[key] for key in lists if chosen[key]}


def _for_segment(
    results: Sequence[Result], general: list[Pin], live: Sequence[str], confidence: float
) -> list[Pin]:
    """A segment gets its query's pins, unless its own evidence surely says otherwise."""
    by_id, shared = {result.doc_id: result for result in results}, {pin.doc_id: pin for pin in general}
    order = [
        by_id[doc] if doc in live and by_id[doc].rank > DEPTH else replace(by_id[doc], rank=rank)
        for rank, doc in enumerate(apply_pins(list(by_id), list(shared)), 1)
    ]
    own = {pin.doc_id: pin for pin in choose(order, live, confidence)}
    rest = [pin for doc, pin in shared.items() if doc in by_id and doc not in own]
    return [*own.values(), *rest] if own else []


def why(result: Result, results: Sequence[Result], pins: Sequence[Pin], confidence: float) -> str:
    """In plain words, why a result is not pinned."""
    order = apply_pins([other.doc_id for other in results], [pin.doc_id for pin in pins])
    if order[0] == result.doc_id:
        return "Not pinned: the engine already puts it first."
    if not result.clicks:
        return "Not pinned: it has no click that counts."
    above = next(other for other in results if other.doc_id == order[order.index(result.doc_id) - 1])
    chance = probability_better(result, above)
    return (
        f"Not pinned: it beats {above.doc_id}, just above, with probability {chance:.0%}, "
        f"and {confidence:.0%} is needed."
    )


def renew(pins: Sequence[Pin], results: Sequence[Result]) -> list[Pin]:
    """The live pins that the engine still lists and, if they moved up, that users still click."""
    clicks = {result.doc_id: result.clicks for result in results}
    return _needed([pin for pin in pins if pin.doc_id in clicks and (clicks[pin.doc_id] or not pin.passes)])


def write(
    every_query: Iterable[Lists], pins_for: Callable[[Lists], dict[str, list[Pin]]], live: Pins, folder: Path
) -> dict[str, Any]:
    """Write the override, and summarise it for its suite."""
    pinned, texts, never_returned, unclicked = Pins(), [], 0, 0
    for lists in every_query:
        for key, pins in pins_for(lists).items():
            clicks = {result.doc_id: result.clicks for result in lists[key]}
            never_returned += sum(pin.doc_id not in clicks for pin in pins)
            unclicked += sum(bool(pin.passes) and not clicks.get(pin.doc_id) for pin in pins)
            pinned[key] = [pin.doc_id for pin in pins]
            texts.append(f"{json.dumps(key)}: {json.dumps([vars(pin) for pin in pins])}")
    (folder / "pins.json").write_text(f"{{{', '.join(texts)}}}")
    return {
        "queries": len(set(map(query_of, pinned))),
        "pins": sum(map(len, pinned.values())),
        "changed_queries": len(changed_queries(pinned, live)),
        "most_pins": max(map(len, pinned.values()), default=0),
        "repeated": sum(len(docs) - len(set(docs)) for docs in pinned.values()),
        "never_returned": never_returned,
        "unclicked": unclicked,
        "unnormalized": sum(query != normalize(query) for query in map(query_of, pinned)),
    }


def reasons(folder: Path) -> dict[str, list[Pin]]:
    stored = json.loads((folder / "pins.json").read_text())
    return {query: [Pin(**pin) for pin in pins] for query, pins in stored.items()}


def read(folder: Path) -> Pins:
    """Each pin's reasons are dropped as it is read, since they are most of a large file."""

    def bare(entry: dict[str, Any]) -> Any:
        return entry["doc_id"] if isinstance(entry.get("doc_id"), str) else entry

    return Pins(json.loads((folder / "pins.json").read_text(), object_hook=bare))
