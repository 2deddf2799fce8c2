"""`diagnose` on small logs, most of them broken, whose figures can be worked out by hand."""

from html.parser import HTMLParser
from pathlib import Path
from random import Random

import pytest

import logs
from clickloop.simulation.faults import Fault
from logs import search, signal


@pytest.fixture
def diagnose(cli):
    def run(rows=None):
        if rows:
            cli("ingest", logs.write(rows))
        found = cli("diagnose", "--json", "--html", "report.html").json
        assert list(found["symptoms"]) == list(Fault)
        assert all(symptom["evidence"] and symptom["fix"] for symptom in found["symptoms"].values())
        return found | {name: symptom["status"] for name, symptom in found["symptoms"].items()}

    return run


def many(make, count=60):
    return [row for n in range(count) for row in make(n)]


def test_measurements_match_a_count_by_hand(diagnose):
    rows = search("1", clicks="aab", user="x") + search("2", clicks="a", user="x", seconds=60)
    rows += (
        search("3", results="a,b") + search("4", results=None, clicks="a") + search("5", results="a,b", on=4)
    )
    found = diagnose(rows + signal("lost", "click", "a"))["measurements"]
    assert found["ctr_by_rank"] == [2 / 4, 1 / 4, 0, 0]
    assert found["zero_click_share"] == 2 / 5
    assert found["results_list_completeness"] == 4 / 6
    assert found["user_concentration"]["top_user_share"] == 6 / 11
    assert found["boost_signal_age"] == {"signals": 3, "median_days": 4, "p90_days": 4}


def test_bots_are_measured_before_they_are_set_aside(diagnose, configure):
    configure("[signals]\nbot_searches_per_day = 20")
    bot = many(lambda n: search(f"b{n}", clicks="dd", user="bot", seconds=10 * n), 40)
    found = diagnose(logs.healthy(0) + bot)["measurements"]
    assert found["ctr_by_rank"] == [0, 0.3, 0, 0.4]
    assert found["user_concentration"]["bot_searches"] == 40
    assert found["user_concentration"]["top_user_share"] == 120 / 210


BROKEN = {
    "only orphans": (lambda n: signal(str(n), "click", "a"), "missing_results_list"),
    "no lists": (lambda n: search(str(n), results=None, clicks="a"), "missing_results_list"),
    "empty lists": (lambda n: search(str(n), results="", clicks="a"), "missing_results_list"),
    "other ids in lists": (lambda n: search(str(n), clicks="z"), "missing_results_list"),
    "one id": (lambda n: search("1", f"q{n}", clicks="a", user=f"u{n}"), "query_id_as_text"),
    "ids reused daily": (lambda n: search(str(n % 20), on=n // 20, user=f"u{n}"), "query_id_as_text"),
    "the text as id": (lambda n: search(f"q{n}", f"q{n}"), "query_id_as_text"),
    "a digest as id": (
        lambda n: search(f"h{n % 5}", f"q{n % 5}", user="", seconds=9 * n),
        "query_id_as_text",
    ),
    "no user ids": (lambda n: search(str(n), clicks="a", user=""), "session_attribution_gap"),
    "only guests": (lambda n: search(str(n), clicks="a", user="Guest"), "session_attribution_gap"),
    "no query ids": (lambda n: search("", clicks="a", user=f"u{n}"), "session_attribution_gap"),
    "some without times": (
        lambda n: [[row[0], row[1] if n % 4 else "", *row[2:]] for row in search(str(n))],
        "session_attribution_gap",
    ),
}


@pytest.mark.parametrize(("make", "symptom"), BROKEN.values(), ids=BROKEN)
def test_a_broken_log_is_told_what_broke(diagnose, cli, make, symptom):
    assert diagnose(many(make))[symptom] == "present"
    assert f"PRESENT  {symptom}" in cli("diagnose").out


def test_one_search_shows_only_what_it_plainly_lacks(diagnose):
    found = diagnose(search("1", clicks="b"))
    assert [name for name in Fault if found[name] == "present"] == [
        "no_negative_signals",
        "presentation_bias_echo_chamber",
        "judgments_never_ab_tested",
    ]
    assert found["stale_feature_aggregation"] == "unknown"


def test_paging_and_typing_on_are_no_reuse_of_an_id(diagnose):
    rows = many(lambda n: search(str(n), "t") + search(str(n), "tv", seconds=2) + search(str(n), seconds=200))
    assert diagnose(rows)["query_id_as_text"] == "absent"


def test_feedback_stands_in_for_clicks(diagnose):
    found = diagnose(
        many(lambda n: search(str(n)) + signal(str(n), "thumbs_up" if n % 3 else "regenerate", ""))
    )
    assert found["measurements"]["results_list_completeness"] == 1
    assert found["measurements"]["judgment_evidence"]["judgments"] == 4
    assert (found["no_negative_signals"], found["position_bias_unaccounted"]) == ("absent", "unknown")


@pytest.mark.parametrize(
    ("setting", "symptom", "make"),
    [
        ('model = "ctr"', "position_bias_unaccounted", lambda n: search(str(n), clicks="abcd"[n % 4])),
        ('model = "sdbn"', "zero_click_session_loss", lambda n: search(str(n), clicks="a" * (n % 10 > 0))),
        ("prior = [1, 1]", "sparse_judgment_overconfidence", lambda n: search(str(n), clicks="abcd"[n % 4])),
        ("prior = [15, 20]", "sparse_judgment_overconfidence", lambda n: search(str(n), f"q{n}", clicks="a")),
        (
            'clicks = "confirmed"',
            "deep_funnel_label_drift",
            lambda n: search(str(n), clicks="a") + signal(str(n), "dwell", "a", 90),
        ),
        (
            "segments = false",
            "personalization_query_collapse",
            lambda n: search(str(n), clicks="abc"[n % 3]) + signal(str(n), "segment", "xy"[n % 2]),
        ),
    ],
)
def test_a_setting_is_no_symptom_where_the_log_makes_it_harmless(diagnose, configure, setting, symptom, make):
    configure(f"[judgments]\n{setting}")
    assert diagnose(many(make, 400))[symptom] == "absent"


def test_segments_that_prefer_different_results_need_their_own_key(diagnose, configure):
    rows = many(lambda n: search(str(n), clicks="ac"[n % 2]) + signal(str(n), "segment", "xy"[n % 2]))
    assert diagnose(rows)["personalization_query_collapse"] == "absent"
    configure("[judgments]\nsegments = false")
    assert diagnose()["personalization_query_collapse"] == "present"


@pytest.mark.parametrize(("personal", "status"), [(True, "present"), (False, "absent")])
def test_lists_that_follow_the_user_are_told_from_lists_that_vary(diagnose, personal, status):
    random = Random(0)

    def make(n):
        user = random.randrange(30)
        results = ("a,b,c", "c,b,a")[user % 2 if personal else random.randrange(2)]
        return search(str(n), results=results, user=f"u{user}", seconds=10 * n)

    assert diagnose(many(make, 300))["personalization_query_collapse"] == status


def test_a_document_that_only_moved_has_not_changed(diagnose):
    def make(n):
        results = "a,b" if n < 200 else "b,a"
        return search(str(n), results=results, clicks=results[0] * (n % 2), seconds=n)

    steady = many(lambda n: search(f"s{n}", "radio", "x,y", "x" * (n % 2), seconds=n), 400)
    assert diagnose(many(make, 400) + steady)["stale_feature_aggregation"] == "absent"


@pytest.mark.parametrize(("changed_at", "status"), [(logs.day(1), "present"), (logs.day(-9), "absent")])
def test_the_catalog_says_which_documents_changed(diagnose, configure, home, changed_at, status):
    configure('[judgments]\ncatalog = "catalog.csv"')
    logs.write([["a", changed_at], ["b", ""]], home / "catalog.csv", ["doc_id", "changed_at"])
    assert diagnose(logs.healthy(0) + logs.healthy(2))["stale_feature_aggregation"] == status


@pytest.mark.parametrize(("prices", "status"), [((1, 2, 3, 4), "present"), ((2, 4, 1, 3), "absent")])
def test_grades_that_follow_price_are_drift(diagnose, configure, home, prices, status):
    configure('[judgments]\nmodel = "ctr"\ncatalog = "catalog.csv"')
    rows = [[doc, price, ""] for doc, price in zip(logs.DOCS, prices, strict=True)]
    logs.write(rows, home / "catalog.csv", ["doc_id", "price", "changed_at"])
    found = diagnose(many(lambda n: search(str(n), f"q{n // 10}", clicks="aaaabbbccd"[n % 10])))
    assert found["deep_funnel_label_drift"] == status


@pytest.mark.parametrize(("hidden", "status"), [("d", "present"), ("", "absent")])
def test_exploring_does_not_excuse_an_empty_region(diagnose, configure, home, hidden, status):
    configure('[training]\nfeatures = "features.csv"')
    table = [[f"q{n}", doc, int(doc > "b"), int(doc in "bd")] for n in range(20) for doc in logs.DOCS]
    logs.write(table, home / "features.csv", ["query", "doc_id", "new", "promoted"])
    shown = ",".join(doc for doc in logs.DOCS if doc != hidden)
    found = diagnose(many(lambda n: search(str(n), f"q{n % 20}", shown) + signal(str(n), "explore", "c")))
    assert found["presentation_bias_echo_chamber"] == status
    assert found["measurements"]["feature_coverage"]["covered_share"] == (0.75 if hidden else 1)


def test_a_missing_feature_table_costs_only_its_own_measurement(diagnose, configure):
    configure('[training]\nfeatures = "gone.csv"')
    evidence = diagnose(logs.healthy(0))["symptoms"]["presentation_bias_echo_chamber"]["evidence"]
    assert "gone.csv does not exist" in evidence


def test_markup_stays_text_and_the_report_loads_nothing(diagnose):
    markup = '"><script src=//x></script><img src=x>'
    diagnose(many(lambda n: search(markup, markup, user=f"u{n}") + signal(str(n), markup, "a")))
    found = diagnose(search("sound", f"{markup}!"))
    tags, attributes, texts = set(), set(), []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attrs):
            tags.add(tag)
            attributes.update(dict(attrs))

        def handle_data(self, data):
            texts.append(data)

    Reader().feed(Path("report.html").read_text())
    assert {markup, f"{markup}!"} <= set(texts)
    assert "svg" in tags
    assert not tags & {"script", "img", "link"}
    assert not attributes & {"src", "href"}
    assert "script" not in str(found)


def test_it_says_what_it_needs(cli, tmp_path):
    assert "clickloop ingest" in cli("diagnose", code=1).err
    assert "not a file" in cli("diagnose", "--html", tmp_path, code=2).err


def test_a_sound_real_log_has_no_capture_fault_but_its_lack_of_negatives(diagnose, cli, data):
    cli("ingest", data / "clara2/signals.csv.gz")
    found = diagnose()
    assert [found[name] for name in list(Fault)[:4]] == ["absent", "absent", "present", "absent"]
    # The file holds 11,613 clicks, of which 6 are duplicates and 2 have no search.
    assert found["measurements"]["results_list_completeness"] == 11_605 / 11_607
