"""What a search application adds to its request, so that the engine itself applies an arm.

Nothing here can add a document to the results: sorting and rescoring only reorder those that match.
"""

import hashlib
import math
import re
from collections.abc import Mapping
from typing import Any

# Pins and boosts reorder this many of the best matches.
WINDOW = 1000
# A stored boost is a signed level of 5 bits, and each level multiplies the score by 2 ** (1 / 15).
BOOST_BITS = 5
BOOST_STEP = math.log(2) / 15
# Above any text score, and a power of two, so that sums of its multiples are exact.
PIN_SCORE = 2.0**60
MAX_WORDS = 32
SOLR_SETS = 32

_SYNTAX = re.compile(r"""[-+&|!(){}\[\]^"'~*?:\\/$<>=\x00-\x1f\ud800-\udfff]""")


def parameters(
    engine: Mapping[str, Any], arm: str, key: str, query: str, *, pinned: bool, boosted: bool, model: bool
) -> dict[str, Any]:
    """Request parameters for Solr, or top-level keys of the body for OpenSearch and Elasticsearch.

    `engine` is the release's. `query` is normalised, and `key` is the key of the pins that apply to it.
    """
    if arm not in ("champion", "treatment") or not (pinned or boosted or model):
        return {}
    if engine.get("kind") == "solr":
        # One set, so that a swap cannot fall between two. Solr ignores a set that it does not have,
        # and without the set nothing reads the rest. The second `v` stands in for a missing first.
        number, entry = solr_entry(key)
        return {
            "useParams": f"{engine['name']}.{arm}.{number}",
            "clickloop.query": feature_text(query),
            "clickloop.pins": f"{{!query v=${entry}.pins v=*:*^=0}}",
            "clickloop.rq": f"{{!query v=${entry}.rq v=$clickloop.rest}}",
        }
    held, stages = engine.get("arms", {}).get(arm, {}), []
    if model and "model" in held:
        stages.append(_model(engine, held["model"], query))
    if boosted and "boosts" in held:
        stages.append(_boosts(engine, held["boosts"], query, after_model=bool(stages)))
    if pinned and "pins" in held:
        stages.append(_pins(engine, held["pins"], key))
    # The engine refuses to rescore under any other sort, even one that only breaks ties.
    return {"rescore": stages, "sort": ["_score"]} if stages else {}


def solr_entry(key: str) -> tuple[int, str]:
    """The parameter set that holds a key's entries, and the start of their names."""
    digest = _digest(key)
    return int(digest[:2], 16) % SOLR_SETS, f"clickloop.{digest}"


def entry_id(version: str, key: str) -> str:
    return f"{version}.{_digest(key)}"


def feature_text(query: str) -> str:
    """The words alone. Engines paste this into each feature's query, where syntax would fail the search."""
    return " ".join(_SYNTAX.sub(" ", query).split()[:MAX_WORDS])[:1000] or "_"


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:20]


def _model(engine: Mapping[str, Any], name: str, query: str) -> dict[str, Any]:
    scorer = {"sltr": {"model": name, "params": {engine["query_parameter"]: feature_text(query)}}}
    # A weight of 0 would lose the order of the documents past the window.
    return {"window_size": engine["rerank_docs"], "query": {"rescore_query": scorer, "query_weight": 1e-12}}


def _boosts(engine: Mapping[str, Any], table: Mapping[str, Any], query: str, after_model: bool) -> Any:
    """A model's score is a logarithm, so after one the boost's logarithm is added."""
    *bits, negative = _bits(engine, table, query)
    # Counting up from the lowest level, no document falls below those past the window.
    steps = [BOOST_STEP * 2**bit for bit in range(BOOST_BITS)]
    functions = [
        {"filter": chosen, "weight": step if after_model else math.exp(step)}
        for chosen, step in zip([*bits, {"bool": {"must_not": negative}}], steps, strict=True)
    ]
    functions.append({"filter": {"match_all": {}}, "weight": 1})
    scorer = {"function_score": {"functions": functions, "score_mode": "sum" if after_model else "multiply"}}
    return {
        "window_size": engine["rerank_docs"] if after_model else WINDOW,
        "query": {
            "rescore_query": _while_live(engine, table, scorer),
            "score_mode": "total" if after_model else "multiply",
        },
    }


def _pins(engine: Mapping[str, Any], table: Mapping[str, Any], key: str) -> dict[str, Any]:
    scores = [
        {"constant_score": {"filter": chosen, "boost": PIN_SCORE * 2**bit}}
        for bit, chosen in enumerate(_bits(engine, table, key))
    ]
    scorer = _while_live(engine, table, {"bool": {"should": scores}})
    return {"window_size": WINDOW, "query": {"rescore_query": scorer}}


def _bits(engine: Mapping[str, Any], table: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """A lookup gives only a set, so each document's number is stored as one set for each of its bits."""
    entry = entry_id(table["version"], key)
    return [lookup(engine, engine["id_field"], entry, f"bit{bit}") for bit in range(table["bits"])]


def _while_live(engine: Mapping[str, Any], table: Mapping[str, Any], scorer: Any) -> dict[str, Any]:
    """One document switches a whole version on or off."""
    return {"bool": {"must": scorer, "filter": lookup(engine, "_index", table["version"], "live")}}


def lookup(engine: Mapping[str, Any], field: str, entry: str, path: str) -> dict[str, Any]:
    source: dict[str, Any] = {"index": engine["name"], "id": entry}
    if engine.get("lookup") == "search":  # A pattern that matches no index is no error.
        source = {"index": f"{engine['name']}*", "query": {"ids": {"values": [entry]}}}
    return {"terms": {field: source | {"path": path}}}
