"""Real searches that show whether the engine does what it was given."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from clickloop.engines.arms import Arm, Engine, Json
from clickloop.engines.trees import Model
from clickloop.errors import Blocked
from clickloop_client.rules import query_of

TOLERANCE = 1e-4
SAMPLED = 5
DEPTH = 10


def read_back(engine: Engine, arm: Arm, parameters: Callable[[str], Json], *, challenger: bool) -> None:
    """Search with text scores in the reverse of the order due, so that doing nothing fails."""
    keys = [*sample(arm.pins), *sample(arm.boosts)]
    others, found = engine.probe(None, {}) if keys else [], False
    for key in keys:
        pins, levels = arm.pins.get(key, ()), arm.boosts.get(query_of(key), {})
        plain = [doc for doc in others if doc not in pins and doc not in levels][:1]
        each_level = {level: doc for doc, level in levels.items() if doc not in pins} | dict(enumerate(plain))
        boosted = [each_level[level] for level in sorted(each_level, reverse=True)]
        due = [*pins[:DEPTH], *boosted[:: len(boosted) // DEPTH + 1]]
        # All of these differ by less than one level.
        search = partial(engine.probe, {doc: 1 + n / 1000 for n, doc in enumerate(due)})
        present, shown = search({}) if due else [], search(parameters(key)) if due else []
        found = found or any(doc not in plain for doc in present)
        due = [doc for doc in due if doc in present and (doc in pins or not arm.model)]
        if len(shown) != len(present) or shown[: len(due)] != due:
            raise Blocked(
                f"A search for {query_of(key)!r} should have begun {due}, and the engine gave {shown}. "
                "Check that its request handler or search pipeline does not fix the order."
            )
    if challenger and keys and not found:
        raise Blocked(
            "The engine has none of the pinned or boosted documents that were searched for. "
            "Check engine.index, and that engine.id_field holds the ids that your signals use."
        )


def check_scores(engine: Engine, model: Model, queries: Sequence[str]) -> float:
    """The largest difference from LightGBM. The search with no query has the most missing values."""
    hits = [hit for query in [None, *queries] for hit in engine.logged(query, (), model)]
    if not hits:
        raise Blocked("The index has no documents to check its scores on.")
    rows = np.array([[hit.features[name] for name in model.features] for hit in hits])
    gaps = np.asarray(model.booster.predict(rows, num_threads=1)) - [hit.score for hit in hits]
    if not (gap := float(np.abs(gaps).max())) <= TOLERANCE:
        raise Blocked(
            f"Its scores in the engine are up to {gap:.3g} from LightGBM's, and {TOLERANCE} is allowed. "
            "Check that the engine's LTR is recent enough to handle missing values."
        )
    return gap


def sample(keys: Iterable[str]) -> list[str]:
    ordered = sorted(keys)
    return ordered[:: len(ordered) // SAMPLED + 1]
