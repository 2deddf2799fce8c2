"""What a port to another language works from."""

import json
from datetime import datetime
from importlib.resources import files

import jsonschema
import pytest

from clickloop_client import Client, apply_pins, bucket, normalize
from clickloop_client.rules import apply_boosts

VECTORS, SCHEMA = (
    json.loads(files("clickloop_client").joinpath(name).read_text())
    for name in ("vectors.json", "release.schema.json")
)


def test_the_rules_give_the_published_answers():
    for case in VECTORS["normalize"]:
        assert normalize(case["text"]) == case["key"]
    for case in VECTORS["bucket"]:
        assert bucket(case["salt"], case["user_id"]) == case["bucket"]
    for case in VECTORS["pins"]:
        assert apply_pins(case["candidates"], case["pins"], case["fixed"]) == case["order"]
    for case in VECTORS["boosts"]:
        assert apply_boosts(case["candidates"], case["boosts"]) == case["order"]


@pytest.mark.parametrize("case", VECTORS["rank"]["cases"])
def test_a_search_gets_the_published_page_and_signals(case, tmp_path):
    (path := tmp_path / "release.json").write_text(json.dumps(VECTORS["rank"]["release"]))
    page = Client(path).rank(**case["request"] | {"now": datetime.fromisoformat(case["request"]["now"])})
    logged = {
        row["type"]: json.loads(row["target"]) if "results" in row["type"] else row["target"]
        for row in page.signals
    }
    assert logged == {"query": case["request"]["query"], "results": case["results"], **case["logged"]}
    assert page.results == case["results"]


def test_published_releases_fit_the_schema(site):
    jsonschema.validate(VECTORS["rank"]["release"], SCHEMA)
    site.turn(3)
    published = json.loads(site.release.read_text())
    assert published["experiment"] and published["exploration"]
    assert published.keys() == SCHEMA["properties"].keys()
    jsonschema.validate(published, SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(published | {"champion": {"pins": {"tv": "a"}}}, SCHEMA)
