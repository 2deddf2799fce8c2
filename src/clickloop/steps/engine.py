"""Makes the search engine agree with the ledger, and reads features from it."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from clickloop.errors import Blocked, Refused
from clickloop.store import newest
from clickloop.store.loop import Loop

if TYPE_CHECKING:
    import pandas as pd

    from clickloop.engines.arms import Arm, Engine
    from clickloop.experiments.ranking import Served


class LeftOut(Blocked):
    """The engine has everything but these models."""

    def __init__(self, faults: Mapping[str, str]) -> None:
        super().__init__(" ".join(faults.values()))
        self.models = set(faults)


class _GaveWay(Exception):
    """Another process is waiting for the engine, perhaps to roll back."""


def describe(loop: Loop) -> dict[str, Any] | None:
    """What the release says of the engine. It names the versions that `sync` has read back, so
    the release must be rendered again after a `sync`."""
    chosen = loop.settings.engine
    if not chosen.kind:
        return None
    return {
        "kind": chosen.kind,
        "name": f"clickloop-{loop.settings.name}-ranking",
        "id_field": chosen.id_field or ("id" if chosen.kind == "solr" else "_id"),
        "query_parameter": chosen.query_parameter,
        "rerank_docs": chosen.rerank_docs,
        **_state(loop)["held"],
    }


def sync(loop: Loop, arms: Callable[[], Mapping[str, "Served"]]) -> None:
    """Safe to repeat. Whatever it raises, searches get a whole ranking: the one before, or this one."""
    if not loop.settings.engine.kind:
        return
    loop.ledger.set("engine_caller", uuid.uuid4().hex)
    while True:
        with suppress(_GaveWay), loop.lock("engine"):
            give_way = partial(_give_way, loop, loop.ledger.get("engine_caller"))
            _push(loop, arms(), give_way)
            return
        time.sleep(0.5)  # Long enough for the other to take the lock.


def logged_features(loop: Loop, pairs: Mapping[str, Sequence[str]]) -> "pd.DataFrame":
    """For a query with no documents, its best 50. A document that no longer matches has no row."""
    import pandas as pd

    from clickloop.engines.arms import MOST_DOCS

    if not loop.settings.engine.feature_store:
        raise Refused("Set engine.feature_store to the name of your LTR feature store or feature set.")
    with _open(loop) as engine:
        found = [
            (query, hit)
            for query, docs in pairs.items()
            for start in range(0, len(docs) or 1, MOST_DOCS)
            for hit in engine.logged(query, docs[start : start + MOST_DOCS])
        ]
    keys = pd.DataFrame([(query, hit.doc_id) for query, hit in found], columns=["query", "doc_id"], dtype=str)
    features = pd.DataFrame([hit.features for _, hit in found], dtype=float)
    if clash := keys.columns.intersection(features.columns).tolist():
        raise Refused(f"Rename the feature {clash[0]} in {loop.settings.engine.feature_store}.")
    return keys.join(features)


def _push(loop: Loop, arms: Mapping[str, "Served"], give_way: Callable[[], None]) -> None:
    from clickloop.engines.push import push

    state = _state(loop)
    with _open(loop, give_way) as engine:
        champion = _arm(arms["champion"])  # Most of the time it is both arms, and is worked out once.
        due = {name: champion if one == arms["champion"] else _arm(one) for name, one in arms.items()}
        faults = push(engine, due, state, partial(loop.ledger.set, "engine", state), partial(_queries, loop))
    for fault in faults.values():
        loop.ledger.record("model_fallback", fault)
    if faults:
        raise LeftOut(faults)


def _queries(loop: Loop) -> list[str]:
    """A few that users really typed, to check a model's scores on."""
    from pyarrow.parquet import ParquetFile

    from clickloop.engines.checks import sample

    if not (snapshot := newest.snapshot(loop)):
        return []
    with (snapshot.path / "judgments.parquet").open("rb") as file:
        return sample(ParquetFile(file).read(["query"])["query"].unique().to_pylist())


def _state(loop: Loop) -> dict[str, Any]:
    """What is known of another engine or index says nothing of this one."""
    target = [loop.settings.engine.kind, loop.settings.engine.index]
    state = loop.ledger.get("engine")
    if state and state["target"] == target:
        return dict(state)
    return {"target": target, "held": {}, "unread": False, "serving": [], "checked": [], "used": {}}


def _arm(served: "Served") -> "Arm":
    from clickloop.engines.arms import Arm
    from clickloop.engines.trees import Model

    model = None
    if output := served.model:
        model = Model(output.id, (output.path / "model.txt").read_text(), tuple(output.summary["features"]))
    return Arm.of(served.pins, served.boosts, model)


def _give_way(loop: Loop, caller: str) -> None:
    if loop.ledger.get("engine_caller") != caller:
        raise _GaveWay


@contextmanager
def _open(loop: Loop, before: Callable[[], None] = lambda: None) -> Iterator["Engine"]:
    import requests

    from clickloop.engines.opensearch import OpenSearch
    from clickloop.engines.solr import Solr
    from clickloop.engines.transport import Transport, located

    chosen = located(loop.settings.engine, loop.connections)
    with requests.Session() as session:
        kind = Solr if chosen.kind == "solr" else OpenSearch
        yield kind(Transport(chosen, session, before), chosen, describe(loop) or {})
