import json
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import clickloop_client
from clickloop_client import Client, apply_pins, bucket, normalize

DURING = datetime(2026, 3, 5, tzinfo=UTC)
DOCS = ["a", "b", "c", "d"]


@pytest.fixture
def release(tmp_path):
    path = tmp_path / "release.json"
    experiment = {
        "id": "e1",
        "salt": "seed",
        "starts": "2026-03-01T00:00:00Z",
        "ends": "2026-03-29T00:00:00Z",
        "pins": {"tv": ["c"], "radio": ["b"]},
    }
    champion = {"pins": {"radio": ["b"]}}
    path.write_text(json.dumps({"format": 1, "id": "r1", "champion": champion, "experiment": experiment}))
    return path


def targets(page):
    return {signal["type"]: signal["target"] for signal in page.signals}


@pytest.mark.parametrize(
    ("salt", "user", "place"), [("seed", "a", 0.0505), ("seed", "b", 0.2696), ("foo", "ab", 0.2575)]
)
def test_the_hash_gives_growthbooks_known_answers(salt, user, place):
    assert bucket(salt, user) == place


def test_one_key_for_case_spacing_and_unicode_forms():
    spellings = ["Café  Größe", " cafe\u0301\tGRÖSSE ", "\uff43af\u00e9\u00a0gr\u200bösse"]
    assert {normalize(text) for text in spellings} == {"café grösse"}
    assert normalize("C++") != normalize("c")


@given(st.text())
def test_a_key_is_its_own_key(text):
    assert normalize(normalize(text)) == normalize(text)


@given(
    st.lists(st.sampled_from("abcdefg"), unique=True), st.lists(st.sampled_from("abcdefgxyz"), unique=True)
)
def test_pins_only_reorder_what_the_engine_returned(candidates, pins):
    assert sorted(apply_pins(candidates, pins)) == sorted(candidates)


def test_both_arms_log_an_exposure_and_only_treatment_gets_the_pins(release):
    client = Client(release)
    pages = [client.rank(" TV", DOCS, user_id=f"u{n}", size=3, now=DURING) for n in range(1000)]
    seen = [
        (targets(page)["exposure"], "".join(page.results), targets(page).get("engine_results"))
        for page in pages
    ]
    assert set(seen) == {("e1:control", "abc", None), ("e1:treatment", "cab", '["a", "b", "c"]')}
    assert 440 < seen.count(("e1:control", "abc", None)) < 560
    assert len({page.query_id for page in pages}) == 1000
    assert list(pages[0].signals[0]) == ["query_id", "timestamp", "user_id", "type", "target", "value"]


@pytest.mark.parametrize(
    ("query", "candidates", "user", "now", "expected"),
    [
        ("radio", DOCS, "u", DURING, "bacd"),
        ("tv", ["a", "b"], "u", DURING, "ab"),
        ("tv", DOCS, None, DURING, "abcd"),
        ("tv", DOCS, "u", datetime(2026, 2, 28, 23, tzinfo=UTC), "abcd"),
        ("tv", DOCS, "u", datetime(2026, 3, 29, tzinfo=UTC), "abcd"),
    ],
    ids=["same page", "pin not returned", "anonymous", "before the start", "after the last day"],
)
def test_the_champion_serves_with_no_exposure(release, query, candidates, user, now, expected):
    page = Client(release).rank(query, candidates, user_id=user, now=now)
    assert "".join(page.results) == expected
    assert "exposure" not in targets(page)


@pytest.mark.parametrize("broken", ["", "{", "[]", '{"format": 99}', '{"format": 1, "experiment": 3}'])
def test_a_bad_release_leaves_the_last_good_one_or_passes_results_through(release, broken):
    client = Client(release)
    release.write_text(broken)
    client.refresh()
    assert client.rank("radio", DOCS).results == ["b", "a", "c", "d"]
    assert Client(release).rank("radio", DOCS).results == DOCS


def test_it_picks_up_a_new_release_by_itself(release, tmp_path):
    client = Client(tmp_path / "later.json", refresh_seconds=0.01)
    assert client.rank("radio", DOCS).results == DOCS
    release.rename(tmp_path / "later.json")
    for _ in range(500):
        if client.rank("radio", DOCS).results != DOCS:
            break
        time.sleep(0.01)
    assert client.rank("radio", DOCS).results[0] == "b"


def test_it_needs_only_the_standard_library():
    folder = Path(clickloop_client.__file__).parents[1]
    subprocess.run([sys.executable, "-S", "-c", "import clickloop_client"], cwd=folder, check=True)
