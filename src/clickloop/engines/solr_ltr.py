"""Solr's searches and its LTR module: feature logging, and models that keep pins first."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from clickloop.engines import solr_cloud, trees
from clickloop.engines.arms import LEVELS, MOST_PINS, Hit, Json, filled
from clickloop.engines.transport import Rejected, Transport
from clickloop.engines.trees import Model
from clickloop.errors import Blocked
from clickloop.settings.engine import EngineSettings
from clickloop.store import files
from clickloop_client.engines import BOOST_STEP, feature_text

# Elevation loses its pins under `{!ltr}`, so pins and boosts reach a model as two more features.
OWN = ("clickloop_pins", "clickloop_boosts")
NOTHING = "*:*^=0"
REQUEST = {"defType": "edismax", "q": "{{query}}"}


class SolrLtr:
    def __init__(self, http: Transport, chosen: EngineSettings, description: Json) -> None:
        self.http, self.chosen, self.index, self.description = http, chosen, str(chosen.index), description
        self.name, self.id_field = description["name"], description["id_field"]

    def select(self, parameters: Json) -> list[Json]:
        answer = self.http.call("POST", f"{self.index}/select", data=parameters | {"wt": "json"})
        return list(answer["response"]["docs"])

    def scoring(self, scores: Mapping[str, float]) -> str:
        """A query that gives these documents these scores. Solr expands `${...}` even inside quotes."""
        clauses = [f'{self.id_field}:"{_escaped(doc)}"^={_plain(score)}' for doc, score in scores.items()]
        return "{!lucene q.op=OR}" + (" ".join(clauses) or NOTHING)

    def rerank(self, model: Model, window: int, entry: str | None = None) -> str:
        return f"{{!ltr model={self.name}.{model.version} reRankDocs={window} {self._inputs(entry)}}}"

    def _inputs(self, entry: str | None) -> str:
        own = (
            f"efi.clickloop_{part}={f'${entry}.{part}' if entry else NOTHING}" for part in ("pins", "boosts")
        )
        return f"efi.{self.chosen.query_parameter}=$clickloop.query {' '.join(own)}"

    def upload(self, model: Model) -> None:
        name, path = f"{self.name}.{model.version}", f"{self.index}/schema/model-store"
        store, features = self._store
        stored = self.http.call("GET", path).get("models", [])
        if any(held["name"] == name for held in stored):
            return
        model.require(features, self.chosen.feature_store)
        pins = trees.table(OWN[0], [height * 2.0 * model.bound for height in range(MOST_PINS + 1)])
        boosts = trees.table(OWN[1], [0, *(level * BOOST_STEP for level in LEVELS)])
        forest = [{"weight": "1", "root": trees.for_solr(tree)} for tree in [*model.trees, boosts, pins]]
        definition = {
            "class": "org.apache.solr.ltr.model.MultipleAdditiveTreesModel",
            "name": name,
            "store": store,
            "features": [{"name": feature} for feature in [*model.features, *OWN]],
            "params": {"isNullSameAsZero": False, "trees": forest},
        }
        solr_cloud.require_room(self.http, "models", {"managedList": [*stored, definition]})
        solr_cloud.put(self.http, self.index, path, definition)

    def delete(self, version: str) -> None:
        self.http.call("DELETE", f"{self.index}/schema/model-store/{self.name}.{version}")

    def logged(self, query: str | None, docs: Sequence[str], model: Model | None = None) -> list[Hit]:
        text = feature_text(query or "")
        request = filled(self.chosen.request or REQUEST, text) if query is not None else {"q": "*:*"}
        request["clickloop.query"] = text
        if docs:
            filters = request.get("fq", [])
            filters = [filters] if isinstance(filters, str) else filters
            request["fq"] = [*filters, self.scoring(dict.fromkeys(docs, 1))]
        rows = len(docs) or 50
        source = "" if model else f"store={self._store[0]} {self._inputs(None)}"
        request |= {"rows": rows, "fl": f"{self.id_field},score,[features format=dense {source}]"}
        found = self.select(request | ({"rq": self.rerank(model, rows)} if model else {}))
        if found and "[features]" not in found[0]:
            raise Blocked("Solr logged no features. Add LTR's `features` transformer to solrconfig.xml.")
        return [Hit(str(doc[self.id_field]), doc["score"], _parsed(doc["[features]"])) for doc in found]

    @cached_property
    def _store(self) -> tuple[str, list[str]]:
        """A copy of the team's store, in which missing is NaN, and which later edits leave as it is."""
        path, theirs = f"{self.index}/schema/feature-store", self.chosen.feature_store
        try:
            stores = self.http.call("GET", path)["featureStores"]
        except Rejected:
            stores = []
        if theirs not in stores:
            raise Blocked(
                f"Solr has no feature store named by engine.feature_store ({theirs or 'not set'}). "
                "Enable its LTR module, and upload your features."
            )
        features = self.http.call("GET", f"{path}/{theirs}")["features"]
        own: list[Json] = [
            {
                "name": name,
                "class": "org.apache.solr.ltr.feature.SolrFeature",
                "params": {"q": f"${{{name}}}"},
            }
            for name in OWN
        ]
        store = f"{self.name}.features.{files.digest(features)[:16]}"
        if store not in stores:
            copies = [
                {key: feature[key] for key in ("name", "class")}
                | {"store": store, "params": {"defaultValue": "NaN"} | (feature.get("params") or {})}
                for feature in [*features, *own]
            ]
            solr_cloud.put(self.http, self.index, path, copies)
        return store, [feature["name"] for feature in features]


def _escaped(text: str) -> str:
    return re.sub(r'[\x00-\x1f"\\$]', lambda found: f"\\u{ord(found[0]):04x}", text)


def _plain(number: float) -> str:
    return np.format_float_positional(number, precision=5, trim="-")


def _parsed(logged: str) -> dict[str, float]:
    pairs = re.findall(r"(.+?)=([^,=]+)(?:,|$)", logged)
    return {name: float(np.float32(value)) for name, value in pairs if name not in OWN}
