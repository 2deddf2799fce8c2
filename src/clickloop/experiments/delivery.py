"""Checks from the logged lists that each arm got the page it was meant to."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from clickloop.experiments.override import Pins
from clickloop_client import apply_pins

# The control's pins, the treatment's, and the documents that stay fixed.
Version = tuple[Pins, Pins, Container[str]]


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


def _is_wrong(page: Mapping[str, Any], control: Pins, treatment: Pins, fixed: Container[str]) -> bool | None:
    arm, query, shown = page["arm"], page["query"], page["results"].split("\t")
    engine = list(dict.fromkeys([*(page["engine_results"] or page["results"]).split("\t"), *shown]))
    pins = {"control": control.get(query, []), "treatment": treatment.get(query, [])}
    due = {name: apply_pins(engine, docs, fixed)[: len(shown)] for name, docs in pins.items()}
    if due["control"] != due["treatment"]:
        return bool(shown != due[arm])
    if arm == "control" and pins["treatment"] and not pins["control"]:
        # An exposure says that the pins would change this page, yet it already opens with them.
        return bool(shown[: len(pins["treatment"])] == pins["treatment"])
    return None  # A pin that the engine did not return is no failure.
