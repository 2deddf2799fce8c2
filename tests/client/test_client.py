import itertools
import json
import subprocess
import sys
import time
from collections import Counter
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
        "share": 1,
        "expose_all": False,
        "pins": {"tv": ["c"], "radio": ["b"]},
    }
    body = {"format": 1, "id": "r1", "champion": {"pins": {"radio": ["b"]}}, "experiment": experiment}
    path.write_text(
        json.dumps(body | {"holdback": {"salt": "held", "share": 0}, "fixed": [], "anonymous_ids": ["guest"]})
    )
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
        ("tv", DOCS, "Guest", DURING, "abcd"),
        ("tv", DOCS, "u", datetime(2026, 2, 28, 23, tzinfo=UTC), "abcd"),
        ("tv", DOCS, "u", datetime(2026, 3, 29, tzinfo=UTC), "abcd"),
    ],
    ids=[
        "same page",
        "pin not returned",
        "anonymous",
        "placeholder id",
        "before the start",
        "after the last day",
    ],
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


def changed(release, experiment=None, **top):
    body = json.loads(release.read_text())
    release.write_text(json.dumps(body | top | {"experiment": body["experiment"] | (experiment or {})}))
    return Client(release)


def exposures(client, query="tv", **more):
    pages = {n: client.rank(query, DOCS, user_id=f"u{n}", now=DURING, **more) for n in range(2000)}
    return {n: targets(page)["exposure"] for n, page in pages.items() if "exposure" in targets(page)}


def test_the_first_users_keep_their_arms_when_all_are_enrolled(release):
    everyone, first = exposures(Client(release)), exposures(changed(release, {"share": 0.2}))
    assert 340 < len(first) < 460
    assert first.items() <= everyone.items()
    assert 0.43 < list(first.values()).count("e1:control") / len(first) < 0.57


def test_held_back_users_keep_the_engines_order_and_join_no_experiment(release):
    client = changed(release, holdback={"salt": "held", "share": 0.05})
    pages = {n: client.rank("radio", DOCS, user_id=f"u{n}", now=DURING) for n in range(2000)}
    held = {n for n, page in pages.items() if page.results == DOCS}
    assert 70 < len(held) < 130
    assert held == {n for n, page in pages.items() if "holdback" in targets(page)}
    assert (
        held
        == pages.keys() - exposures(client).keys()
        == pages.keys() - exposures(client, arm="treatment").keys()
    )


def test_another_platforms_arm_is_taken_as_given(release):
    client = changed(release, {"share": 0.2})
    assert list(exposures(client, arm="treatment").values()) == ["e1:treatment"] * 2000
    assert client.rank("tv", DOCS, user_id="u", arm="control", now=DURING).results == DOCS
    assert exposures(client, arm="not enrolled") == {}


@given(
    st.permutations("abcdefg"),
    st.lists(st.sampled_from("abcdefgx"), unique=True),
    st.sets(st.sampled_from("abc")),
)
def test_fixed_documents_keep_their_places(candidates, pins, fixed):
    ranked = apply_pins(candidates, pins, fixed)
    assert set(apply_pins([candidates[0], *candidates], pins, fixed)) == set(candidates)
    assert sorted(ranked) == sorted(candidates)
    assert all(ranked.index(doc) == candidates.index(doc) for doc in fixed)


EXPLORING = {"salt": "x", "ends": "2026-03-29", "share": 0.5, "shuffled": 0.25, "slot": 3, "top": 3}


@given(st.integers(0, 50), st.integers(1, 4), st.permutations("abcdefghi"))
def test_pages_fit_together_and_log_one_exposure_at_most(release, user, size, docs):
    client = changed(release, exploration=EXPLORING | {"pools": {}}, fixed=["e"])
    first = client.rank("tv", docs, user, size, now=DURING)
    later = [
        client.rank("tv", docs, user, size, offset=at, query_id=first.query_id, now=DURING)
        for at in range(size, 9, size)
    ]
    shown = [doc for page in (first, *later) for doc in page.results]
    assert sorted(shown) == sorted(docs)
    assert shown.index("e") == docs.index("e")
    types = [signal["type"] for page in (first, *later) for signal in page.signals]
    assert (types.count("query"), types.count("exposure")) == (1, int(apply_pins(docs, ["c"], {"e"}) != docs))


def test_exploration_shows_only_returned_candidates_and_ignores_the_arms(release):
    client = changed(
        release, exploration=EXPLORING | {"pools": {"tv": {"docs": ["hidden", "f", "e"], "width": 1}}}
    )
    pages = [client.rank("tv", list("abcdef"), f"u{n}", 4, now=DURING) for n in range(4000)]
    kinds = Counter((targets(page)["exposure"], targets(page).get("explore")) for page in pages)
    for arm in ("e1:control", "e1:treatment"):
        shares = [kinds[arm, kind] / 2000 for kind in (None, "candidate:f", "shuffle")]
        assert shares == pytest.approx([0.5, 0.375, 0.125], abs=0.04)
    assert {page.results[2] for page in pages if targets(page).get("explore") == "candidate:f"} == {"f"}
    assert len({tuple(page.results) for page in pages if targets(page).get("explore") == "shuffle"}) == 6
    after = datetime(2026, 3, 29, tzinfo=UTC)
    assert all(client.rank("tv", DOCS, f"u{n}", now=after).results == DOCS for n in range(100))


def test_an_assignment_agrees_with_rank_and_says_that_the_engines_order_is_unknown(release):
    client = changed(release, holdback={"salt": "held", "share": 0.2})
    for query, user in itertools.product(("tv", "radio", "other"), range(50)):
        assigned, page = client.assign(query, user, now=DURING), client.rank(query, DOCS, user, now=DURING)
        assert apply_pins(DOCS, assigned.pins) == page.results
        unknown = {"engine_results": "[]"} if page.results != DOCS else {}
        assert targets(assigned) | {"results": json.dumps(page.results)} == targets(page) | unknown
    assert client.assign("radio", "u", sort="price").arm == "engine"


@given(st.lists(st.text(), max_size=4))
def test_any_ids_are_logged_as_they_were_shown(release, ids):
    assert json.loads(targets(Client(release, refresh_seconds=None).rank("other", ids))["results"]) == ids
