"""Solr: one parameter set for each arm and query, all swapped by one request. It needs no configuration."""

import math
from collections.abc import Mapping

from clickloop.engines.arms import LEVELS, Arm, Json, query_of
from clickloop.engines.solr_ltr import SolrLtr
from clickloop.errors import Blocked
from clickloop_client.engines import BOOST_STEP, WINDOW, feature_text, parameter_set

# Solr copies every set for each one that changes, so a push takes time with the square of this.
MOST_SETS = 6000
# With boosts, each pin's score is multiplied far past the next one's, and a float has room for this many.
MOST_PINS_WITH_BOOSTS = 10


class Solr(SolrLtr):
    def stage(self, arms: Mapping[str, Arm]) -> tuple[Json, bool]:
        due: Json = {}
        for name, arm in arms.items():
            keys: list[str | None] = [*{*arm.pins, *arm.boosts}, *[None] * bool(arm.model)]
            due |= {parameter_set(self.name, name, key): self._set(arm, key or "") for key in keys}
        if len(due) > MOST_SETS:
            raise Blocked(
                f"The two arms have {len(due):,} pinned or boosted queries, and Solr takes {MOST_SETS:,}. "
                "Serve them through the client or the sidecar."
            )
        stored = self.http.call("GET", f"{self.index}/config/params")["response"].get("params", {})
        # Solr keeps a set's version under the empty name.
        ours = {name: {**kept, "": None} for name, kept in stored.items() if name.startswith(f"{self.name}.")}
        changes = {
            "set": {name: values for name, values in due.items() if ours.get(name) != {**values, "": None}},
            "delete": sorted(ours.keys() - due.keys()),
        }
        self._changes = {verb: change for verb, change in changes.items() if change}
        return {}, bool(self._changes)

    def trial(self, held: Json, name: str, arm: Arm, key: str) -> Json:
        return self._set(arm, key) | {"clickloop.query": feature_text(query_of(key))}

    def swap(self, before: Json, held: Json) -> None:
        if self._changes:
            self.http.call("POST", f"{self.index}/config/params", json=self._changes)

    def versions(self, arm: Arm) -> set[str]:
        return {arm.model.version} if arm.model else set()

    def probe(self, scores: Mapping[str, float] | None, parameters: Json) -> list[str]:
        request = {"q": self.scoring(scores) if scores else "*:*", "defType": "lucene", "fl": self.id_field}
        return [str(doc[self.id_field]) for doc in self.select(request | {"rows": 50} | parameters)]

    def _set(self, arm: Arm, key: str) -> Json:
        """Sorting brings the pins into the window of a rerank, which must then keep them first itself."""
        pins, levels = arm.pins.get(key, ()), arm.boosts.get(query_of(key), {})
        heights = {doc: len(pins) - n for n, doc in enumerate(pins)}
        values = {"clickloop.pins": self.scoring(heights)}
        if pins:
            values["sort"] = "query($clickloop.pins,0) desc,score desc"
        if arm.model:
            values["clickloop.boosts"] = self.scoring({doc: n - LEVELS[0] + 1 for doc, n in levels.items()})
            values["rq"] = self.rerank(arm.model, self.chosen.rerank_docs)
        elif levels and len(pins) <= MOST_PINS_WITH_BOOSTS:
            factors = {doc: math.exp(level * BOOST_STEP) for doc, level in levels.items()}
            factors |= {doc: 10.0 ** (height * (30 // len(pins))) for doc, height in heights.items()}
            values["clickloop.boosts"] = self.scoring(factors)
            values["rq"] = (
                f"{{!rerank reRankQuery=$clickloop.boosts reRankDocs={WINDOW} "
                "reRankWeight=1 reRankOperator=multiply}"
            )
        return values
