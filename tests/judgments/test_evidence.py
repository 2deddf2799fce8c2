"""What counts as evidence, on logs small enough to work out by hand."""

from collections import Counter
from itertools import permutations
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logs
import messy
from clickloop.judgments.models import MODELS
from logs import search, signal


@pytest.fixture
def judge(cli, configure):
    def build(rows=(), settings=""):
        configure(f"[judgments]\n{settings}")
        if rows:
            cli("ingest", logs.write(rows))
        cli("judge", "--out", "j.csv")
        return {
            (row["doc_id"], row["segment"]) if row.get("segment") else row["doc_id"]: {
                name: float(row[name]) for name in ("grade", "variance", "clicks", "examines")
            }
            for row in logs.read("j.csv")
        }

    return build


def evidence(judgments):
    return {doc: (row["clicks"], row["examines"]) for doc, row in judgments.items() if row["examines"]}


def test_what_each_counting_model_takes_to_be_examined(judge):
    rows = search("1", clicks="bc") + search("2")
    assert evidence(judge(rows, 'model = "ctr"')) == {"a": (0, 2), "b": (1, 2), "c": (1, 2), "d": (0, 2)}
    assert evidence(judge([], 'model = "cascade"')) == {"a": (0, 2), "b": (1, 2), "c": (0, 1), "d": (0, 1)}
    assert evidence(judge([], 'model = "sdbn"')) == {"a": (0, 1), "b": (1, 1), "c": (1, 1)}


def test_soft_events_and_impressions_mark_what_was_examined(judge):
    rows = search("click", clicks="a") + search("hover") + signal("hover", "hover", "c")
    rows += search("seen") + signal("seen", "impression", "a") + signal("seen", "impression", "b")
    assert evidence(judge(rows, 'model = "sdbn"')) == {"a": (1, 3), "b": (0, 2), "c": (0, 1)}
    assert judge([], 'model = "ctr"')["d"]["examines"] == 2
    for model in ("pbm", "dbn"):
        assert judge([], f'model = "{model}"')["c"]["examines"] >= 1


@pytest.mark.parametrize(
    ("follow_ups", "clicks"),
    [
        (["purchase"], 1),
        (["purchase", "return"], 0),
        (["add_to_cart", "remove_from_cart"], 0),
        (["thumbs_down"], 0),
        (["thumbs_down", "copy"], 1),
    ],
)
def test_deeper_events_only_confirm_or_contradict_a_click(judge, follow_ups, clicks):
    rows = search("1", clicks="a") + [row for type_ in follow_ups for row in signal("1", type_, "a")]
    assert evidence(judge(rows, 'model = "sdbn"\nprior = [1, 1]')) == {"a": (clicks, 1)}


def test_with_no_dwell_a_quick_next_click_shows_a_short_one(judge):
    rows = (
        search("quick", clicks="a") + signal("quick", "click", "b", seconds=4) + search("slow", clicks="ab")
    )
    assert evidence(judge(rows, 'model = "sdbn"')) == {"a": (1, 2), "b": (2, 2)}


def test_one_user_who_clicks_10000_times_moves_a_grade_as_one_click_does(judge, cli):
    crowd = [row for n in range(600) for row in search(f"{n}", clicks="a" * (n % 3 == 0), on=n % 25)]
    once = judge(crowd + search("keen", clicks="d", user="keen"))
    again = [
        row for n in range(9999) for row in search(f"k{n}", clicks="d", user="keen", on=n % 25, seconds=n)
    ]
    many = judge(again)
    assert cli("signals", "--json").json["set_aside"] == {}
    assert many["d"] == pytest.approx(once["d"], rel=1e-6)


def test_a_users_clicks_and_examines_are_scaled_together(judge):
    rows = [row for n in range(4) for row in search(f"{n}", clicks="ab"[n > 0], user="u", seconds=99 * n)]
    assert evidence(judge(rows, 'model = "sdbn"')) == {"a": (0.25, 1), "b": (0.75, 0.75)}
    assert evidence(judge([], 'model = "sdbn"\nprior = [15, 20]\nclicks = "any"')) == {
        "a": (1, 4),
        "b": (3, 3),
    }


def test_a_half_life_weighs_days_from_the_newest(judge):
    rows = search("old", clicks="a") + search("new", clicks="b", on=4)
    assert evidence(judge(rows, 'model = "sdbn"\nhalf_life_days = 2')) == {"a": (0.25, 1.25), "b": (1, 1)}


def test_a_catalog_change_expires_that_documents_earlier_evidence(judge, home, cli):
    rows = [row for on in range(3) for row in search(f"{on}", clicks="abc", on=on)]
    changes = [["a", logs.at(1)], ["b", logs.day(-9)], ["c", logs.day(9)], ["d", ""]]
    logs.write(changes, home / "catalog.csv", ["doc_id", "changed_at"])
    settings = 'model = "sdbn"\ncatalog = "catalog.csv"'
    assert evidence(judge(rows, settings)) == {"a": (1, 1), "b": (3, 3)}
    logs.write([["a", "03/04/2026"]], home / "catalog.csv", ["doc_id", "changed_at"])
    assert "'03/04/2026'" in cli("judge", code=2).err


def test_a_thick_segment_goes_its_own_way_and_a_thin_one_stays_near_the_query(judge):
    rows = []
    for segment, liked, count in [("men", "a", 200), ("women", "b", 200), ("new", "c", 1)]:
        for key in (f"{segment}{n}" for n in range(count)):
            rows += search(key, clicks=liked) + signal(key, "segment", segment)
    grades = {key: row["grade"] for key, row in judge(rows, 'model = "ctr"').items()}
    assert grades["a", "men"] > 0.9 > grades["a"] > 0.1 > grades["a", "women"]
    assert grades["c", "new"] < 0.1 < grades["a", "new"]
    assert set(judge([], "segments = false")) == set("abcd")


def test_a_pin_is_not_evidence_for_itself(judge):
    """With the same clicks at the same shown rank, the engine's own choice has the higher prior."""
    random, rows = Random(0), []
    for n in range(3000):
        query = n % 150
        docs = random.sample([f"{query}-{rank}" for rank in range(1, 7)], 6)
        liked = [doc for doc in docs if random.random() < 0.6 / int(doc[-1]) ** 1.5]
        rows += search(f"{n}", f"q{query}", ",".join(docs), liked)
        rows += signal(f"{n}", "engine_results", ",".join(sorted(docs)))
    rows += (
        search("own", "x", "own,y")
        + search("pin", "z", "pin,y")
        + signal("pin", "engine_results", "y,1,2,3,pin")
    )
    judgments = judge(rows)
    assert judgments["own"]["grade"] > 3 * judgments["pin"]["grade"]


def test_feedback_on_an_answer_is_one_vote_shared_among_its_passages(judge):
    rows = search("up") + signal("up", "thumbs_up", "") + signal("up", "copy", "")
    rows += search("down", results="a,b") + signal("down", "regenerate", "") + search("silent")
    assert evidence(judge(rows)) == {
        "a": (0.25, 0.75),
        "b": (0.25, 0.75),
        "c": (0.25, 0.25),
        "d": (0.25, 0.25),
    }


def test_a_simulated_rag_tool_with_no_clicks_gets_grades_that_track_the_truth(judge):
    random, rows = Random(0), []
    truth = {f"{question}-{n}": random.random() for question in range(10) for n in range(10)}
    for n in range(12_000):
        used = random.sample([f"{n % 10}-{passage}" for passage in range(10)], 3)
        good = random.random() < sum(truth[passage] for passage in used) / 3
        rows += search(f"{n}", f"question {n % 10}", ",".join(used))
        if random.random() < 0.5:
            rows += signal(
                f"{n}", random.choice(["thumbs_up", "copy"] if good else ["thumbs_down", "regenerate"]), ""
            )
    judgments = judge(rows)
    by_question = np.array([[truth[key], judgments[key]["grade"]] for key in truth]).reshape(10, 10, 2)
    assert np.mean([np.corrcoef(passages.T)[0, 1] for passages in by_question]) > 0.8


@settings(max_examples=5)
@given(seed=st.integers(0, 10**6), searches=st.sampled_from([1, 3, 40]))
def test_every_model_gives_sound_grades_on_a_messy_log(cli, judge, tmp_path, monkeypatch, seed, searches):
    monkeypatch.setenv("CLICKLOOP_HOME", str(tmp_path / f"{seed}-{searches}"))
    cli("ingest", logs.write(messy.log(seed, searches) + search("sure", clicks="a")))
    cli("accept", logs.day(0), "--reason", "a messy log")
    for model in MODELS:
        monkeypatch.setenv("CLICKLOOP_JUDGMENTS__MODEL", model)
        for row in judge().values():
            assert 0 <= row["clicks"] <= row["examines"] <= searches * 2 + 1
            assert 0 < row["variance"] < row["grade"] * (1 - row["grade"])


@pytest.mark.parametrize("clicks", [1, 400])
def test_clicks_beside_answer_votes_do_not_lift_the_lower_passages(judge, clicks):
    rows = [
        row
        for n in range(300)
        for row in search(f"{n}") + signal(f"{n}", "thumbs_up" if n % 5 else "thumbs_down", "")
    ]
    rows += [row for n in range(clicks) for row in search(f"c{n}", f"q{n % 40}", "x,y,z", "xxxy"[n % 4])]
    grades = judge(rows)
    assert grades["d"]["grade"] < 1.05 * grades["a"]["grade"]


def test_a_thumbs_down_on_one_passage_sinks_it(judge):
    rows = [
        row
        for n in range(40)
        for row in search(f"{n}") + signal(f"{n}", *(("thumbs_down", "a") if n % 4 else ("copy", "")))
    ]
    grades = judge(rows)
    assert grades["a"]["grade"] < 0.3 < grades["b"]["grade"]


def test_the_last_change_to_a_cart_decides(judge):
    changes = enumerate(["add_to_cart", "remove_from_cart", "add_to_cart"])
    rows = search("1") + [row for n, type_ in changes for row in signal("1", type_, "a", seconds=60 * n)]
    assert evidence(judge(rows, 'model = "sdbn"')) == {"a": (1, 1)}


def test_ids_and_lists_that_differ_in_few_characters_stay_apart(judge):
    """DuckDB's own hash confuses texts like these, whose differences end its 8-byte blocks."""
    rows, orders = [], list(permutations(f"SKU000{n}" for n in range(5)))
    for n in range(2000):
        key, order = f"u{n // 40:07}-s{n % 40:06}", orders[n % len(orders)]
        rows += search(key, "tv", ",".join(order), order[:1]) if n % 2 else search(key, "hats", "a,b")
    clicked = Counter(orders[n % len(orders)][0] for n in range(1, 2000, 2))
    expected = {doc: (clicks, 1000) for doc, clicks in clicked.items()} | dict.fromkeys("ab", (0, 1000))
    assert evidence(judge(rows, 'model = "ctr"')) == expected
