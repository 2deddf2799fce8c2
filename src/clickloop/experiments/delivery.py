"""Checks from the logged lists that each arm got the page it was meant to."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from clickloop.experiments.ranking import Served
from clickloop_client.rules import apply_pins, pins_key

# What each arm is served, and the documents that stay fixed.
Version = tuple[Mapping[str, Served], Container[str]]


def misdelivered(pages: Iterable[Mapping[str, Any]], versions: Sequence[Version]) -> dict[str, int]:
    """For each arm, the searches whose list is not that arm's page, and those that could tell.

    Editors' rules can change during an experiment. A page is right if it was under any version of them.
    """
    counts: Counter[str] = Counter()
    for page in pages:
        if answers := {_is_wrong(page, *version) for version in versions} - {None}:
            counts[f"{page['arm']}_checked"] += page["searches"]
            counts[f"{page['arm']}_wrong"] += page["searches"] * all(answers)
    return dict(counts)


def _is_wrong(page: Mapping[str, Any], arms: Mapping[str, Served], fixed: Container[str]) -> bool | None:
    arm, query, shown = page["arm"], page["query"], page["results"].split("\t")
    engine = list(dict.fromkeys([*(page["engine_results"] or page["results"]).split("\t"), *shown]))
    pins = {name: own.pins.get(pins_key(own.pins, query, page["segment"]), []) for name, own in arms.items()}
    in_engine = page["engine_results"] == ""
    # The log is enough to work out a page only where pins alone changed a known order.
    due = {
        name: apply_pins(engine, pins[name], fixed)[: len(shown)]
        for name, own in arms.items()
        if not (in_engine or own.model or query in own.boosts)
    }
    if arm not in due:
        if apply_pins(shown, pins[arm], fixed) != shown:
            return True
        if in_engine:
            return False if any(doc in shown for doc in pins[arm]) else None
        # An exposure says that the arms' pages differ, and logged engine results that this one is changed.
        return shown in due.values() or page["engine_results"] == page["results"]
    if due.get("control") != due.get("treatment"):
        return bool(shown != due[arm])
    if arm == "control" and pins["treatment"] and not pins["control"]:
        # An exposure says that the pins would change this page, yet it already opens with them.
        return bool(shown[: len(pins["treatment"])] == pins["treatment"])
    return None  # A pin that the engine did not return is no failure.
