"""Searches of OpenSearch and Elasticsearch, and their LTR plugin: feature logging and models."""

import json
from collections.abc import Sequence

import numpy as np

from clickloop.engines import trees
from clickloop.engines.arms import Hit, Json, filled
from clickloop.engines.transport import Rejected, Transport
from clickloop.engines.trees import Model
from clickloop.errors import Blocked
from clickloop.settings.engine import EngineSettings
from clickloop_client.engines import feature_text

REQUEST = {"query": {"multi_match": {"query": "{{query}}", "lenient": True}}}


class OpenSearchLtr:
    def __init__(self, http: Transport, chosen: EngineSettings, description: Json) -> None:
        self.http, self.chosen, self.description = http, chosen, description
        self.name, self.id_field = description["name"], description["id_field"]

    def search(self, body: Json, size: int) -> list[tuple[str, Json]]:
        """Each hit, after its document's id."""
        by_field = self.id_field != "_id"
        body = body | {"size": size, "_source": False, "docvalue_fields": [self.id_field] * by_field}
        hits = self.http.call("POST", f"{self.chosen.index}/_search", json=body)["hits"]["hits"]
        return [
            (str(hit.get("fields", {}).get(self.id_field, [""])[0]) if by_field else hit["_id"], hit)
            for hit in hits
        ]

    def upload(self, model: Model) -> None:
        name, features = f"{self.name}.{model.version}", self._features()
        if self.http.find(f"_ltr/_model/{name}"):
            return
        model.require(features, self.chosen.feature_store)
        # The plugin refuses a negative score, so a last tree lifts them all.
        definition = json.dumps([trees.for_xgboost(tree) for tree in [*model.trees, float(model.bound)]])
        body = {"model": {"name": name, "model": {"type": "model/xgboost+json", "definition": definition}}}
        self.http.call("POST", f"_ltr/_featureset/{self.chosen.feature_store}/_createmodel", json=body)

    def logged(self, query: str | None, docs: Sequence[str], model: Model | None = None) -> list[Hit]:
        text, size = feature_text(query or ""), len(docs) or 50
        request = filled(self.chosen.request or REQUEST, text) if query is not None else {}
        filters: list[Json] = [{"terms": {self.id_field: list(docs)}}] if docs else []
        inputs = {"params": {self.chosen.query_parameter: text}}
        body: Json = {"query": {"bool": {"must": request.get("query", {"match_all": {}}), "filter": filters}}}
        if model:
            scorer = {"sltr": {"model": f"{self.name}.{model.version}", **inputs}}
            body["rescore"] = {"window_size": size, "query": {"rescore_query": scorer, "query_weight": 0}}
        else:
            filters.append({"sltr": {"_name": "logged", "featureset": self.chosen.feature_store, **inputs}})
        source = {"rescore_index": 0} if model else {"named_query": "logged"}
        body["ext"] = {"ltr_log": {"log_specs": {"name": "features", **source}}}
        try:
            hits = self.search(body, size)
        except Rejected:
            self._features()
            raise
        return [Hit(doc, hit["_score"] - (model.bound if model else 0), _parsed(hit)) for doc, hit in hits]

    def _features(self) -> list[str]:
        name = self.chosen.feature_store
        try:
            found = self.http.call("GET", f"_ltr/_featureset/{name}")
        except Rejected:
            raise Blocked(
                f"The engine has no feature set named by engine.feature_store ({name or 'not set'}). "
                "Install its LTR plugin, and upload your features."
            ) from None
        return [feature["name"] for feature in found["_source"]["featureset"]["features"]]


def _parsed(hit: Json) -> dict[str, float]:
    logged = hit["fields"]["_ltrlog"][0]["features"]
    return {entry["name"]: float(np.float32(entry.get("value", "nan"))) for entry in logged}
