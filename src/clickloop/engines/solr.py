"""Solr: parameter sets, all swapped by one request. It needs no configuration.

Solr copies every set for each one that changes, so queries share a few sets. A request names its set, and
points `clickloop.pins` and `clickloop.rq` at its own query's entries in it.
"""

import math
from collections.abc import Mapping

from clickloop.engines import solr_cloud
from clickloop.engines.arms import LEVELS, Arm, Json, as_applications_ask
from clickloop.engines.solr_ltr import SolrLtr
from clickloop.errors import Blocked
from clickloop_client.engines import BOOST_STEP, SOLR_SETS, WINDOW, solr_entry
from clickloop_client.rules import query_of

MOST_QUERIES = 10_000
# With boosts, each pin's score is multiplied far past the next one's, and a float has room for this many.
MOST_PINS_WITH_BOOSTS = 10
NO_RERANK = "{!rerank reRankQuery=*:* reRankDocs=1 reRankWeight=0}"


class Solr(SolrLtr):
    def stage(self, arms: Mapping[str, Arm]) -> tuple[Json, bool]:
        self._due = {
            f"{self.name}.{name}.{number}": values
            for name, arm in arms.items()
            for number, values in self._sets(arm).items()
        }
        stored = self.http.call("GET", f"{self.index}/config/params")["response"].get("params", {})
        # Solr keeps a set's version under the empty name.
        ours = {name: kept | {"": 0} for name, kept in stored.items() if name.startswith(f"{self.name}.")}
        changes = {
            "set": {name: values for name, values in self._due.items() if ours.get(name) != values | {"": 0}},
            "delete": sorted(ours.keys() - self._due.keys()),
        }
        self._changes = {verb: change for verb, change in changes.items() if change}
        if changes["set"]:
            theirs = {name: kept for name, kept in stored.items() if name not in ours}
            solr_cloud.require_room(self.http, "parameter sets", {"params": theirs | self._due}, indent=2)
        return {}, bool(self._changes)

    def trial(self, held: Json, name: str, key: str) -> Json:
        asked = as_applications_ask(self.description, name, key)
        return self._due.get(asked.pop("useParams"), {}) | asked

    def swap(self, before: Json, held: Json) -> None:
        if self._changes:
            self.http.call("POST", f"{self.index}/config/params", json=self._changes)

    def versions(self, arm: Arm) -> set[str]:
        return {arm.model.version} if arm.model else set()

    def probe(self, scores: Mapping[str, float] | None, parameters: Json) -> list[str]:
        request = {"q": self.scoring(scores) if scores else "*:*", "defType": "lucene", "fl": self.id_field}
        return [str(doc[self.id_field]) for doc in self.select(request | {"rows": 50} | parameters)]

    def _sets(self, arm: Arm) -> dict[int, Json]:
        """Sorting brings the pins into the window of a rerank, which must then keep them first itself."""
        if len(keys := {*arm.pins, *arm.boosts}) > MOST_QUERIES:
            raise Blocked(
                f"{len(keys):,} queries have pins or boosts, and Solr takes {MOST_QUERIES:,}. "
                "Serve them through the client or the sidecar."
            )
        common = {"sort": "query($clickloop.pins,0) desc,score desc"} if arm.pins else {}
        if arm.model or arm.boosts:
            rest = self.rerank(arm.model, self.chosen.rerank_docs) if arm.model else NO_RERANK
            common |= {"rq": "{!query v=$clickloop.rq}", "clickloop.rest": rest}
        sets = {number: dict(common) for number in range(SOLR_SETS) if arm.model}
        for key in keys:
            number, entry = solr_entry(key)
            sets.setdefault(number, dict(common)).update(self._entries(arm, key, entry))
        return sets

    def _entries(self, arm: Arm, key: str, entry: str) -> Json:
        pins, levels = arm.heights.get(key, {}), arm.boosts.get(query_of(key), {})
        values = {"pins": self.scoring(pins)}
        if arm.model:
            values["boosts"] = self.scoring({doc: level - LEVELS[0] + 1 for doc, level in levels.items()})
            values["rq"] = self.rerank(arm.model, self.chosen.rerank_docs, entry)
        elif levels and len(pins) <= MOST_PINS_WITH_BOOSTS:
            factors = {doc: math.exp(level * BOOST_STEP) for doc, level in levels.items()}
            factors |= {doc: 10.0 ** (height * (30 // len(pins))) for doc, height in pins.items()}
            values["boosts"] = self.scoring(factors)
            values["rq"] = (
                f"{{!rerank reRankQuery=${entry}.boosts reRankDocs={WINDOW} reRankWeight=1 "
                "reRankOperator=multiply}"
            )
        return {f"{entry}.{name}": value for name, value in values.items()}
