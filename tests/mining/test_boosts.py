import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import logs
from clickloop.errors import Waiting
from clickloop.steps import ingest, mining
from clickloop.store.loop import Loop

WEIGHTS = {"click": 1, "add_to_cart": 10, "purchase": 25, "remove_from_cart": -10, "return": -25, "skip": -1}


def act(name, user, doc, *types, on=0, query="tv"):
    rows = logs.search(name, query, on=on, user=user)
    return rows + [row for kind in types for row in logs.signal(name, kind, doc, on=on, user=user)]


def exported(cli):
    cli("export", "boosts", "--out", "boosts.csv")
    return {(row["query"], row["doc_id"]): float(row["boost"]) for row in logs.read("boosts.csv")}


def test_boosts_match_a_hand_calculation(cli, configure):
    rows = [
        *act("1", "ann", "a", "click", "add_to_cart", "purchase"),
        *act("2", "ann", "a", "click", on=60, query=" TV"),
        *act("3", "bob", "b", "click", "add_to_cart", "remove_from_cart", on=30),
        *act("4", "cy", "c", "click", "purchase", on=30),
        *logs.signal("4", "return", "c", on=60, user="cy"),
        *act("5", "di", "d", "skip", "thumbs_down", on=60),
        *act("sorted", "ed", "a", "click", on=60),
        *logs.signal("sorted", "sort", "price", on=60, user="ed"),
        *act("tail", "ed", "a", "click", on=60, query="rare"),
        *(row for n in range(3) for row in act(f"m{n}", f"m{n}", "a", "click", query="jo@example.com")),
    ]
    cli("ingest", logs.write(rows))
    expected = {"a": 1 + (10 + 25) / 4, "b": (1 + 10 - 10) / 2, "c": (1 + 25) / 2 - 25, "d": -1 - 10}
    assert exported(cli) == {("tv", doc): boost for doc, boost in expected.items()}
    assert Path("boosts.csv").read_text().startswith("query,doc_id,boost")

    # Bob and Cy passed over `a`, and Cy over `b`, one half-life ago.
    configure("[boosts]\nhalf_life_days = 30\nweights = {passed_over = -2, thumbs_down = 0}")
    expected |= {"a": expected["a"] - 2, "b": expected["b"] - 1, "d": -1}
    assert exported(cli) == {("tv", doc): boost for doc, boost in expected.items()}
    configure("[boosts]\nweights = {clik = 2}")
    assert "`clik` is none of: click" in cli("export", "boosts", "--out", "boosts.csv", code=2).err


def test_one_users_ten_thousand_clicks_count_once(cli):
    rows = [row for n in range(10_000) for row in act(f"s{n}", "fan", "a", "click", on=n % 25)]
    rows += act("1", "ann", "b", "click", on=24) + act("2", "bob", "b", "click", on=24)
    cli("ingest", logs.write(rows))
    assert exported(cli) == {("tv", "a"): 1, ("tv", "b"): 2}


@pytest.mark.parametrize("later", [("skip",), ("click", "purchase", "return", "thumbs_down")])
def test_a_popular_result_sinks_once_it_is_avoided_or_returned(loop, later):
    rows = [row for n in range(30) for row in act(f"then{n}", f"u{n}", "a" if n % 6 else "b", "click")]
    rows += [row for n in range(30) for row in act(f"now{n}", f"v{n}", "a", *later, on=7)]
    ingest.ingest(loop, [logs.write(rows)])
    before, after = (
        json.loads((mining.boosts(loop, logs.day(on)).path / "factors.json").read_text())["tv"]
        for on in (7, 8)
    )
    assert 2 > before["a"] > before["b"] > 1
    assert 0.5 < after["a"] < 1 < after["b"]
    with pytest.raises(Waiting):
        mining.boosts(loop, logs.day(0))


@settings(max_examples=3)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("uvw"), st.sampled_from("ab"), st.sampled_from(list(WEIGHTS)), st.integers(0, 3)
        ),
        min_size=8,
        max_size=40,
    )
)
def test_any_log_gives_the_sum_of_each_users_latest_votes(votes):
    votes += [(user, "c", "click", 3) for user in "uvw"]
    latest = {vote[:3]: vote[3] for vote in sorted(votes, key=lambda vote: vote[3])}
    expected = Counter()
    for (_, doc, kind), on in latest.items():
        expected[doc] += WEIGHTS[kind] * 0.5 ** ((3 - on) / 30)
    rows = [
        row for n, (user, doc, kind, on) in enumerate(votes) for row in act(str(n), user, doc, kind, on=on)
    ]
    with TemporaryDirectory() as folder, Loop.open(Path(folder, "home")) as loop:
        ingest.ingest(loop, [logs.write(rows, Path(folder, "log.csv"))])
        found = pd.read_parquet(mining.boosts(loop).path / "boosts.parquet")
    assert dict(zip(found["doc_id"], found["boost"], strict=True)) == pytest.approx(dict(expected))
