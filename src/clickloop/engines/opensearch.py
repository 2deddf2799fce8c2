"""OpenSearch and Elasticsearch: versions that never change, in an index that searches look up.

A search makes several lookups, so nothing that it reads may change under it. The release names the
versions, and one document for each switches it on.
"""

import json
from collections.abc import Mapping
from contextlib import suppress

from clickloop.engines.arms import Arm, Json, Table, as_applications_ask
from clickloop.engines.opensearch_ltr import OpenSearchLtr
from clickloop.engines.transport import Rejected
from clickloop_client import engines

BATCH = 2000
INDEX = {
    "settings": {"number_of_shards": 1, "auto_expand_replicas": "0-all"},
    "mappings": {"dynamic": False, "properties": {"version": {"type": "keyword"}}},
}


class OpenSearch(OpenSearchLtr):
    def stage(self, arms: Mapping[str, Arm]) -> tuple[Json, bool]:
        held: Json = {name: {} for name in arms}
        lacking = False
        for name, arm in arms.items():
            for part, (version, table) in arm.tables.items():
                highest = max((number for docs in table.values() for number in docs.values()), default=1)
                bits = engines.BOOST_BITS if part == "boosts" else highest.bit_length()
                held[name][part] = {"version": version, "bits": bits}
                counted = self.http.find(f"{self.name}/_count?q=version:{version}")
                if not counted or counted["count"] != len(table) + 1:
                    lacking = True
                    self._store(version, table, bits)
            if arm.model:
                held[name]["model"] = f"{self.name}.{arm.model.version}"
        return {"arms": held, "lookup": self._lookup()}, lacking

    def trial(self, held: Json, name: str, key: str) -> Json:
        return as_applications_ask(self.description | held, name, key)

    def swap(self, before: Json, held: Json) -> None:
        """Switch off what was withdrawn, for applications that still have an older release.

        A champion's part that has a successor stays on, until they have heard of it.
        """
        named = [table for arm in held["arms"].values() for table in arm.values()]
        named += [before.get("arms", {}).get("champion", {}).get(part) for part in held["arms"]["champion"]]
        for arm in before.get("arms", {}).values():
            for part, table in arm.items():
                if part != "model" and table not in named:
                    self.http.find(f"{self.name}/_doc/{table['version']}?refresh=true", "DELETE")

    def versions(self, arm: Arm) -> set[str]:
        stored = {version for version, _ in arm.tables.values()}
        return stored | {arm.model.version} if arm.model else stored

    def delete(self, version: str) -> None:
        if version.startswith("model."):
            self.http.find(f"_ltr/_model/{self.name}.{version}", "DELETE")
        else:
            path = f"{self.name}/_delete_by_query?ignore_unavailable=true&conflicts=proceed&refresh=true"
            self.http.call("POST", path, json={"query": {"term": {"version": version}}})

    def probe(self, scores: Mapping[str, float] | None, parameters: Json) -> list[str]:
        clauses = [
            {"constant_score": {"filter": {"term": {self.id_field: doc}}, "boost": score}}
            for doc, score in (scores or {}).items()
        ]
        return [doc for doc, _ in self.search({"query": {"bool": {"should": clauses}}} | parameters, 50)]

    def _store(self, version: str, table: Table, bits: int) -> None:
        if self.http.find(self.name) is None:
            with suppress(Rejected):  # An attempt that timed out may have made it.
                self.http.call("PUT", self.name, json=INDEX)
            self.http.call("GET", self.name)
        entries = [
            (
                engines.entry_id(version, key),
                {
                    f"bit{bit}": [doc for doc, number in docs.items() if number >> bit & 1]
                    for bit in range(bits)
                },
            )
            for key, docs in table.items()
        ]
        for start in range(0, len(entries), BATCH):
            lines = (
                f"{json.dumps({'index': {'_id': name}})}\n{json.dumps(entry | {'version': version})}\n"
                for name, entry in entries[start : start + BATCH]
            )
            headers = {"Content-Type": "application/x-ndjson"}
            self.http.call("POST", f"{self.name}/_bulk?refresh=true", data="".join(lines), headers=headers)
        # Last, so that a version is used whole or not at all. Every index's name matches `*`.
        switch = {"version": version, "live": ["*"]}
        self.http.call("PUT", f"{self.name}/_doc/{version}?refresh=true", json=switch)

    def _lookup(self) -> str:
        """By a search where the engine can, since that kind survives the loss of the index."""
        if self.chosen.lookup == "get":
            return "get"
        absent = self.description | {"name": f"{self.name}-absent", "lookup": "search"}
        try:
            self.search({"query": engines.lookup(absent, self.id_field, "none", "live")}, 0)
        except Rejected:
            return "get"
        return "search"
