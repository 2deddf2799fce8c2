from datetime import date

import pytest

import logs
from logs import search, signal


@pytest.fixture
def joined(cli):
    def join(*batches):
        for rows in batches:
            cli("ingest", logs.write(rows))
        account = cli("signals", "--json").json
        assert account["read"] == account["used"] + sum(account["set_aside"].values())
        return {row["query_id"]: row for row in cli("searches", "--json").json["rows"]}, account["set_aside"]

    return join


def test_every_reason_is_counted_and_its_rows_can_be_listed(joined, cli):
    cases = {
        "duplicate": search("dup") + search("dup")[:1],
        "orphan": signal("lost", "click", "a"),
        "not_shown": search("off", clicks="z"),
        "repeat": search("rep", clicks="aa"),
        "no_list": search("bare", results=None, clicks="a"),
        "superseded": search("twice") + signal("twice", "results", "b,a"),
        "empty_query": search("browse", " ", None),
        "unknown_type": signal("dup", "global_click", "a"),
        "missing_target": signal("dup", "click", ""),
        "missing_type": signal("dup", "", "a"),
        "missing_query_id": signal("", "click", "a"),
        "bad_timestamp": [["dup", "yesterday", "u", "click", "a", ""]],
        "bad_value": signal("dup", "dwell", "a", "long"),
        "bad_list": signal("dup", "engine_results", "[unclosed"),
        "list_too_long": signal("dup", "engine_results", "x," * 5001),
        "malformed": [["one", "cell", "too", "many", "is", "broken", "here"]],
    }
    _, set_aside = joined([row for rows in cases.values() for row in rows])
    assert set_aside == dict.fromkeys(cases, 1)
    listed = cli("signals", "--set-aside", "all", "--json").json["rows"]
    assert sorted(row["reason"] for row in listed) == sorted(cases)
    [row] = cli("signals", "--set-aside", "bad_timestamp", "--json").json["rows"]
    assert (row["query_id"], row["timestamp"], row["source"][-4:]) == ("dup", "yesterday", ".csv")
    assert "The reasons are" in cli("signals", "--set-aside", "nonsense", code=2).err


def test_every_type_is_understood_in_any_spelling(joined, configure):
    configure('[signals.types]\nBuy = "purchase"\nSERP = "engine_results"')
    types = (
        "Add To Cart,buy,hover,VIEW,play,skip,remove-from-cart,return,thumbsUp,thumbs_down,copy,regenerate"
    )
    rows = search("s", clicks="a") + signal("s", "dwell", "a", 9) + signal("s", "serp", "b, a")
    for type_ in [*types.split(","), "segment", "sort", "exposure", "explore", "holdback", "impression"]:
        rows += signal("s", type_, "a")
    rows += (
        search("rag", results='["p,1", "p2"]')
        + signal("rag", "thumbs_up", "")
        + signal("rag", "click", "p,1")
    )
    searches, set_aside = joined(rows)
    assert set_aside == {}
    assert searches["rag"]["results"] == ["p,1", "p2"]


def test_a_type_mapped_later_applies_to_what_is_already_stored(joined, configure):
    assert joined(search("s", results=None) + signal("s", "serp", "a,b"))[1] == {"unknown_type": 1}
    configure('[signals.types]\nserp = "results"')
    assert joined()[0]["s"]["results"] == ["a", "b"]


def test_pages_keep_their_true_ranks(joined):
    rows = search("both", results="a,b", clicks="d") + signal("both", "results", "c,d", 2)
    rows += search("later", results=None, clicks="y") + signal("later", "results", "x,y", 3)
    searches, set_aside = joined(rows)
    assert (searches["both"]["results"], searches["both"]["skipped"]) == (list("abcd"), list("abc"))
    assert (searches["later"]["results"], searches["later"]["skipped"]) == (["", "", "", "x", "y"], ["x"])
    assert set_aside == {}


def test_of_rerendered_lists_the_one_acted_on_counts_else_the_last(joined):
    rows = search("acted", results="a,b", clicks="b") + signal("acted", "results", "x,y", seconds=9)
    rows += (
        search("idle", results="a,b")
        + signal("idle", "results", "x,y")
        + signal("idle", "results", "", seconds=9)
    )
    searches, _ = joined(rows)
    assert (searches["acted"]["results"], searches["idle"]["results"]) == (["a", "b"], ["x", "y"])


def test_a_list_is_rebuilt_from_impressions_whose_positions_restart(joined):
    shown = [("b", 1, 0), ("a", 0, 1), ("c", 0, 8), ("d", 1, 8), ("a", 0, 9)]
    rows = search("s", results=None, clicks="c")
    rows += [
        row for doc, place, seconds in shown for row in signal("s", "impression", doc, place, seconds=seconds)
    ]
    assert joined(rows)[0]["s"]["results"] == list("abcd")


def test_search_as_you_type_makes_one_search(joined):
    texts = list(enumerate(["i", "ip", "ipaf", "ipa", "ipad"]))
    rows = [row for n, text in texts for row in search(f"k{n}", text, user="fresh ids", seconds=n)]
    rows += [row for n, text in texts for row in search("one", text, f"r{n}", seconds=n)]
    rows += search("read", "tv", user="slow") + search("refined", "tv stand", user="slow", seconds=20)
    searches, set_aside = joined(rows)
    assert {key: row["query"] for key, row in searches.items()} == {
        "k4": "ipad",
        "one": "ipad",
        "read": "tv",
        "refined": "tv stand",
    }
    assert searches["one"]["results"] == ["r4"]
    assert set_aside == {"keystroke": 8, "superseded": 8}


def test_an_id_that_several_searches_share_is_set_aside_whole(joined):
    rows = search("users", user="u1") + search("users", user="u2", seconds=9)
    rows += search("texts", "tv") + search("texts", "radio", seconds=9)
    rows += search("acted", "tv", clicks="a") + search("acted", "tv stand", seconds=9)
    assert joined(rows) == ({}, {"reused_id": 13})


def test_an_id_used_again_on_another_day_is_another_search(cli):
    cli("ingest", logs.write(search("1", "tv", clicks="a") + search("1", "radio", clicks="b", on=1)))
    rows = cli("searches", "--json").json["rows"]
    assert [(row["query"], row["clicked"]) for row in rows] == [("tv", ["a"]), ("radio", ["b"])]


@pytest.mark.parametrize("seconds", [43_300, -43_300, 86_400 * 21, -86_400 * 9000])
def test_an_action_belongs_to_its_querys_day_whatever_its_own_time(joined, cli, seconds):
    action = signal("s", "click", "b", seconds=seconds)
    assert joined(action) == ({}, {"orphan": 1})
    searches, set_aside = joined(search("s"))
    assert (searches["s"]["day"], searches["s"]["clicked"], set_aside) == ("2026-03-02", ["b"], {})
    assert len(cli("signals", "--json").json["days"]) == 1


def test_visits_end_at_a_gap_and_not_at_midnight(joined):
    times = {"first": 43_000, "after midnight": 43_400, "next morning": 70_000}
    rows = [row for key, seconds in times.items() for row in search(key, key, user="u", seconds=seconds)]
    searches, _ = joined(rows + search("x", user="") + search("y", "radio", user="guest"))
    assert {key: row["visit"] for key, row in searches.items()} == {
        "first": "first",
        "after midnight": "first",
        "next morning": "next morning",
        "x": "x",
        "y": "y",
    }


def test_a_bot_is_known_by_its_volume_alone(joined):
    def visitor(user, searches):
        return [row for n in range(searches) for row in search(f"{user}{n}", clicks="a", user=user)]

    _, set_aside = joined(
        visitor("keen", 500) + visitor("bot", 501) + visitor("", 600) + visitor("Anonymous", 600)
    )
    assert set_aside == {"bot": 501 * 3}


def test_only_changed_days_are_rebuilt(loop):
    from clickloop.steps import ingest, signals

    def add(rows):
        ingest.ingest(loop, [logs.write(rows)])
        return signals.refresh(loop).changed

    assert len(add(logs.healthy(0) + logs.healthy(1) + logs.healthy(2))) == 3
    assert add(logs.healthy(3)) == (date(2026, 3, 5),)
    assert add(signal("1-1", "purchase", "b", 20, on=30)) == (date(2026, 3, 3),)
    assert signals.refresh(loop).changed == ()


def test_clara2_is_accounted_for_and_all_its_days_pass(cli, data):
    cli("ingest", data / "clara2/signals.csv.gz")
    account = cli("signals", "--json").json
    aside = account["set_aside"]
    assert account["read"] == 74_741 == account["used"] + sum(aside.values())
    assert (aside["duplicate"], aside["orphan"], aside["not_shown"]) == (6, 2, 718)
    assert sum(day["searches"] for day in account["days"]) == 31_564
    assert {day["status"] for day in account["days"]} == {"passed"}


def test_a_correction_under_one_id_is_one_search_with_the_final_texts_list(joined):
    rows = search("typo", "ipda", "x") + search("typo", "ipad", "a,b", "b", seconds=2)
    rows += search("none", "tv", "a,b") + search("none", "tvxq", "", seconds=2)
    searches, _ = joined(rows)
    assert [(row["query"], row["results"]) for row in searches.values()] == [
        ("tvxq", None),
        ("ipad", ["a", "b"]),
    ]


def test_a_rebuilt_list_keeps_its_gaps_and_is_never_guessed(joined):
    rows = (
        search("gaps", results=None)
        + signal("gaps", "impression", "a", 2)
        + signal("gaps", "impression", "b", 4)
    )
    rows += (
        search("unordered", results=None)
        + signal("unordered", "impression", "z")
        + signal("unordered", "impression", "y")
    )
    searches, set_aside = joined(rows + search("null", results='["a", null, "c"]'))
    assert (searches["gaps"]["results"], searches["null"]["results"]) == (["", "a", "", "b"], ["a", "", "c"])
    assert set_aside == {"no_list": 2}


def test_a_text_that_only_the_page_reported_is_a_search_once_anything_follows_it(cli):
    rows = [row for key in "1234" for row in logs.signal(key, "search", "tv", seconds=0)]
    rows += logs.signal("1", "results", "a,b") + logs.signal("1", "click", "b")
    rows += logs.signal("2", "click", "a") + logs.signal("3", "segment", "mobile")
    cli("ingest", logs.write(rows))
    account = cli("signals", "--json").json
    assert (account["used"], account["set_aside"]) == (6, {"keystroke": 1, "no_list": 1})
