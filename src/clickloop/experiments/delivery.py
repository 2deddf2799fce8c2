"""Checks from the logged lists that each arm got the page it was meant to."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from typing import Any

from clickloop.experiments.override import Pins
from clickloop_client import apply_pins


def misdelivered(
    pages: Iterable[Mapping[str, Any]], control: Pins, treatment: Pins, fixed: Container[str]
) -> dict[str, int]:
    """For each arm, the searches whose list is not that arm's page, and those that could tell."""
    counts: Counter[str] = Counter()
    for page in pages:
        arm, query, shown = page["arm"], page["query"], page["results"].split("\t")
        engine = list(dict.fromkeys([*(page["engine_results"] or page["results"]).split("\t"), *shown]))
        pins = {"control": control.get(query, []), "treatment": treatment.get(query, [])}
        due = {name: apply_pins(engine, docs, fixed)[: len(shown)] for name, docs in pins.items()}
        if due["control"] != due["treatment"]:
            wrong = shown != due[arm]
        elif arm == "control" and pins["treatment"] and not pins["control"]:
            # An exposure says that the pins would change this page, yet it already opens with them.
            wrong = shown[: len(pins["treatment"])] == pins["treatment"]
        else:
            continue  # A pin that the engine did not return is no failure.
        counts[f"{arm}_checked"] += page["searches"]
        counts[f"{arm}_wrong"] += page["searches"] * wrong
    return dict(counts)
