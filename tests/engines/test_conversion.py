"""The LTR plugin of OpenSearch does not install here, so a reading of its documented formats stands in."""

import json
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clickloop.engines import checks, trees
from clickloop.engines.opensearch import OpenSearch
from clickloop.engines.transport import Rejected
from clickloop.errors import BadInput, Blocked
from clickloop.settings import load
from clickloop.settings.engine import EngineSettings

NAMES = ("sparse", "tiny", "whole", "unseen")


def rows(seed, count):
    random = np.random.default_rng(seed)
    values = np.float32(random.integers(-5, 6, (count, 4)) * [0.1, 3e-7, 1e7, 1]).astype(float)
    values[random.random(count) < 0.3, 0] = np.nan
    return values


@pytest.fixture(scope="module")
def model():
    values = rows(1, 600)
    labels = np.nan_to_num(values, nan=-0.3) @ [3, 1e6, 2e-8, 0.2] - 4
    options = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 3}
    return trees.Model(
        "m1", lightgbm.train(options, lightgbm.Dataset(values, labels), 60).model_to_string(), NAMES
    )


class Plugin:
    """Answers as the plugin's documentation says. An older one reads a missing value as zero."""

    def __init__(self, old=False):
        self.models, self.old, self.values = {}, old, rows(2, 200)
        self.values[::7, 3] = np.nan  # Never missing in training.

    def find(self, path):
        return self.models.get(path.removeprefix("_ltr/_model/"))

    def call(self, method, path, **sent):
        body = sent.get("json")
        match method, path:
            case "GET", "_ltr/_featureset/team":
                return {"_source": {"featureset": {"features": [{"name": name} for name in NAMES]}}}
            case "POST", "_ltr/_featureset/team/_createmodel":
                assert body["model"]["model"]["type"] == "model/xgboost+json"
                self.models[body["model"]["name"]] = json.loads(body["model"]["model"]["definition"])
                return {}
            case "POST", "products/_search":
                return {"hits": {"hits": [self.hit(n, body) for n in range(len(self.values))]}}
        raise Rejected(path, 404, "no such thing")

    def hit(self, number, body):
        values, spec = dict(zip(NAMES, self.values[number], strict=True)), body["ext"]["ltr_log"]["log_specs"]
        score = np.float32(0)
        if "rescore_index" in spec:
            for tree in self.models[body["rescore"]["query"]["rescore_query"]["sltr"]["model"]]:
                score += self.leaf(tree, values)
            assert score > 0
        else:
            named = {"_name": spec["named_query"], "featureset": "team", "params": {"keywords": "lamp"}}
            assert {"sltr": named} in body["query"]["bool"]["filter"]
        log = [
            {"name": name} | ({} if np.isnan(value) else {"value": value}) for name, value in values.items()
        ]
        return {"_id": str(number), "_score": float(score), "fields": {"_ltrlog": [{spec["name"]: log}]}}

    def leaf(self, node, values):
        while "leaf" not in node:
            children = {child["nodeid"]: child for child in node["children"]}
            assert list(children) == [node["yes"], node["no"]]
            value = np.nan_to_num(values[node["split"]]) if self.old else values[node["split"]]
            below = np.float32(value) < np.float32(node["split_condition"])
            node = children[node["missing" if np.isnan(value) else "yes" if below else "no"]]
        return np.float32(node["leaf"])


def on(plugin):
    where = {"kind": "opensearch", "url": "http://127.0.0.1", "index": "products"}
    chosen = EngineSettings(**where, feature_store="team", query_parameter="keywords")
    return OpenSearch(plugin, chosen, {"name": "loop", "id_field": "_id"})


def test_a_converted_model_scores_as_lightgbm_does_missing_values_included(model):
    engine = on(plugin := Plugin())
    logged = [list(hit.features.values()) for hit in engine.logged("lamp", [])]
    np.testing.assert_array_equal(logged, plugin.values)
    engine.upload(model)
    scores = [hit.score for hit in engine.logged("lamp", [], model)]
    assert scores == pytest.approx(lightgbm.Booster(model_str=model.text).predict(plugin.values), abs=1e-4)
    assert min(scores) < 0


def test_a_plugin_that_reads_missing_as_zero_fails_the_score_check(model):
    (engine := on(Plugin(old=True))).upload(model)
    with pytest.raises(Blocked, match="missing values"):
        checks.check_scores(engine, model, [])


@given(st.floats(-1e30, 1e30) | st.floats(-1e-5, 1e-5))
def test_no_single_precision_value_crosses_a_threshold_in_conversion(threshold):
    node = {"decision_type": "<=", "missing_type": "None", "threshold": threshold, "split_feature": 0}
    node |= {"left_child": {"leaf_value": 0}, "right_child": {"leaf_value": 1}}
    model = trees.Model("m1", "", ("x",))
    vars(model)["booster"] = SimpleNamespace(dump_model=lambda: {"tree_info": [{"tree_structure": node}]})
    [split], near = model.trees, np.float32(threshold)
    in_solr = np.float32(trees.for_solr(split)["threshold"]) + np.float32(1e-6)
    for value in (np.nextafter(near, np.float32(-np.inf)), near, np.nextafter(near, np.float32(np.inf))):
        assert (value < np.float32(trees.for_xgboost(split)["split_condition"])) == (
            float(value) <= threshold
        )
    # Solr's own addition rounds, so next to zero it cannot be exact.
    assert threshold - max(2.5e-7 * abs(threshold), 2.5e-13) <= float(in_solr) <= threshold


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('kind = "solr"', "needs `index`"),
        ('url = "http://127.0.0.1"', "set `kind`"),
        ('kind = "solr"\nurl = "http://127.0.0.1"\nindex = "../admin"', "engine.index"),
        ('request = {q = "lamp"}', "must hold {{query}}"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, toml, cause):
    (tmp_path / "clickloop.toml").write_text(f"[engine]\n{toml}")
    with pytest.raises(BadInput, match=cause):
        load(tmp_path)
