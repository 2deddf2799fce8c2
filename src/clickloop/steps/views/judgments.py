"""One query's grades, and the pins that users get for it."""

import json
from dataclasses import dataclass
from typing import Any

from clickloop.experiments import override
from clickloop.experiments.override import Pin
from clickloop.steps import explanation, rendering
from clickloop.store import experiments, hops, releases, snapshots
from clickloop.store.experiments import OVERRIDE
from clickloop.store.hops import Output
from clickloop.store.loop import Loop
from clickloop_client import apply_pins, normalize

MATCHES = 24
GRADES = 200
DEPTH = 10


@dataclass(frozen=True)
class Place:
    """`moved` counts the places gained on the engine's order, and is None for a result that it lacks."""

    doc_id: str
    moved: int | None
    why: str | None


@dataclass(frozen=True)
class Order:
    name: str
    segment: str | None
    places: list[Place]


@dataclass(frozen=True)
class Found:
    """`grades` and `orders` are filled when the text is itself a judged query."""

    query: str
    matches: list[dict[str, Any]]
    grades: list[dict[str, Any]]
    orders: list[Order]
    protected: bool = False
    note: str = ""


def search(loop: Loop, snapshot: Output, text: str) -> Found:
    query = normalize(text)
    with loop.sql() as sql:
        snapshots.read(sql, snapshot)
        matches = sql.rows("views/queries", text=query, most=MATCHES)
        if not matches or matches[0]["query"] != query:
            return Found(query, matches or sql.rows("judgments/similar_queries", query=query), [], [])
        grades = explanation.grades(sql, query)[:GRADES]
        [logged] = sql.rows("views/order_of_query", query=query)
    engine = [doc for doc in logged["docs"] if doc]

    segments = list(dict.fromkeys([None, *(row["segment"] for row in grades)]))
    champion, running = releases.champion(loop), experiments.running(loop)
    rankings = {} if loop.ledger.get("off") else {"The champion's pins": champion}
    if running and running.treatment.get(OVERRIDE) != champion.get(OVERRIDE):
        rankings[f"The pins that {running.id} tests"] = running.treatment
    title = "As the engine served it, pins included" if logged["pinned"] else "The engine's order, as logged"
    orders = [Order(title, None, [Place(doc, 0, None) for doc in engine[:DEPTH]])]
    rules = rendering.rules(loop)
    for name, ranking in {} if query in rules.queries else rankings.items():
        stored = (
            (hops.get(loop, ranking[OVERRIDE]).path / "pins.json").read_text() if OVERRIDE in ranking else ""
        )
        for segment in segments:
            pins = _pins(stored, f"{query}\t{segment}" if segment else query)
            if pins := [pin for pin in pins if pin.doc_id not in rules.docs]:
                orders.append(Order(name, segment, _places(engine, pins, rules)))
    notes = ["The loop is switched off, so users get the engine's order."] * (not rankings)
    if rankings and (kinds := sorted(champion.keys() - {OVERRIDE})):
        notes.append(
            f"Below any pins, users get the order of the {' and '.join(kinds)}, which is not shown here."
        )
    if running and len(rankings) > 1 and {order.name for order in orders[1:]} == {next(iter(rankings))}:
        notes.append(f"{running.id} tests this query with no pins.")
    return Found(query, matches, grades, orders, query in rules.queries, " ".join(notes))


def _pins(stored: str, key: str) -> list[Pin]:
    """Decodes one entry, since a large override takes longer to decode than a page may.

    JSON escapes the quotes inside a text, so no query or id can pass for an entry.
    """
    _, _, rest = f"], {stored[1:]}".partition(f"], {json.dumps(key)}: [")
    return [Pin(**pin) for pin in json.JSONDecoder().raw_decode(f"[{rest}")[0]] if rest else []


def _places(engine: list[str], pins: list[Pin], rules: override.Rules) -> list[Place]:
    """A pin that the logged list lacks is shown where it goes if the engine returns it."""
    why = {pin.doc_id: (text := explanation.merit(pin))[0].upper() + text[1:] for pin in pins}
    order = apply_pins(list(dict.fromkeys([*engine, *why])), list(why), rules.docs)
    return [
        Place(doc, engine.index(doc) - place if doc in engine else None, why.get(doc))
        for place, doc in enumerate(order[: max(DEPTH, len(pins))])
    ]
