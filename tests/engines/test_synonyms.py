"""A synonym file with awkward entries, loaded from disk by real servers."""

import shutil
from pathlib import Path

import requests

from clickloop.mining import synonyms

CORRECTIONS = {
    "labtop": "laptop",
    "tv, smal": "tv, small",
    "in => ot": "in => out",
    "#hashtg": "#hashtag",
    "back\\slsh\\": "back\\slash\\",
    "холодильнек": "холодильник",
    "苹果手鸡": "苹果手机",
    "the lord of teh rings": "the lord of the rings",
}
# Nothing is left of these by the standard tokenizer, or they would break a line.
UNLOADABLE = {"???": "!!!", "+-": "c+", "a\x1bb": "ab", "\U00018b00": "\U00018b01", "〆": "x"}
ACRONYMS = {"gta": "grand theft auto", "it": "information technology"}


def write(path):
    kinds = {"misspellings": CORRECTIONS | UNLOADABLE, "acronyms": ACRONYMS}
    entries = [{"kind": kind, "term": a, "target": b} for kind in kinds for a, b in kinds[kind].items()]
    assert synonyms.write(entries, path) == len(CORRECTIONS) + len(ACRONYMS)
    path.chmod(0o644)


def call(method, url, **options):
    response = requests.request(method, url, timeout=120, **options)
    assert response.ok, response.text
    return response.json()


def check(tokens):
    for typed, meant in CORRECTIONS.items():
        assert tokens("whitespace", typed) == meant.split()
    assert tokens("standard", "苹果手鸡") == list("苹果手机")
    assert tokens("standard", "red labtop") == ["red", "laptop"]
    for text in ("gta", "grand theft auto"):
        assert set(tokens("standard", text)) == {"gta", "grand", "theft", "auto"}


def test_opensearch_loads_the_file_and_applies_it(opensearch):
    [node] = call("GET", f"{opensearch}/_nodes/settings")["nodes"].values()
    write(Path(node["settings"]["path"]["logs"]).parent / "config/mined.txt")
    mined = {"type": "synonym_graph", "synonyms_path": "mined.txt"}
    analysis = {
        "filter": {"mined": mined, "lenient": mined | {"lenient": True}},
        "analyzer": {
            "whitespace": {"tokenizer": "whitespace", "filter": ["mined"]},
            "standard": {"tokenizer": "standard", "filter": ["lowercase", "mined", "stop"]},
            "stop_first": {"tokenizer": "standard", "filter": ["lowercase", "stop", "lenient"]},
        },
    }
    call("PUT", f"{opensearch}/synonyms", json={"settings": {"analysis": analysis}})

    def tokens(analyzer, text):
        found = call("POST", f"{opensearch}/synonyms/_analyze", json={"analyzer": analyzer, "text": text})
        return [token["token"] for token in found["tokens"]]

    check(tokens)
    assert tokens("stop_first", "the labtop") == ["laptop"]


def test_solr_loads_the_file_and_applies_it(solr):
    sets = Path(call("GET", f"{solr}/admin/info/system")["solr_home"], "configsets")
    # Solr's stock field types read this file too, some of them after removing stop words.
    conf = shutil.copytree(sets / "_default", sets / "synonyms") / "conf"
    write(conf / "synonyms.txt")
    types = "".join(
        f'<fieldType name="mined_{name}" class="solr.TextField"><analyzer><tokenizer name="{name}"/>'
        f'<filter name="synonymGraph" synonyms="synonyms.txt" '
        f'tokenizerFactory="solr.{name.title()}TokenizerFactory"/></analyzer></fieldType>'
        for name in ("whitespace", "standard")
    )
    schema = conf / "managed-schema.xml"
    schema.write_text(schema.read_text().replace("</schema>", f"{types}</schema>"))
    call(
        "GET", f"{solr}/admin/cores", params={"action": "CREATE", "name": "synonyms", "configSet": "synonyms"}
    )

    def tokens(tokenizer, text):
        asked = {"analysis.fieldtype": f"mined_{tokenizer}", "analysis.fieldvalue": text, "json.nl": "flat"}
        [found] = call("GET", f"{solr}/synonyms/analysis/field", params=asked)["analysis"][
            "field_types"
        ].values()
        return [token["text"] for token in found["index"][-1]]

    check(tokens)
