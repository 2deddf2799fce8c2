import json

import pytest

import logs
from clickloop import bundle
from logs import search, signal


@pytest.fixture
def days(cli):
    def check(rows):
        if rows:
            cli("ingest", logs.write(rows))
        return cli("signals", "--json").json["days"]

    return check


def mixed(faulty, share, total=400):
    return [
        row
        for n in range(total)
        for row in (faulty(f"s{n}") if n < share * total else search(f"s{n}", clicks="a"))
    ]


FAULTS = {
    "no results list": lambda key: search(key, results=None),
    "join no logged list": lambda key: search(key) + signal(f"other-{key}", "click", "a"),
    "several searches share": lambda key: search("one id", clicks="a", user=key),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize(
    ("share", "status", "finding"), [(0.06, "passed", "warnings"), (0.3, "blocked", "problems")]
)
def test_broken_logging_warns_and_then_blocks(days, fault, share, status, finding):
    [day] = days(mixed(FAULTS[fault], share))
    assert day["status"] == status
    assert [fault in message for message in day["problems"] + day["warnings"]] == [True]
    assert day[finding]


def test_clicks_outside_the_list_only_warn(days):
    [day] = days(mixed(lambda key: search(key, clicks="z"), 0.9))
    assert (day["status"], len(day["warnings"])) == ("passed", 1)


def volumes(counts):
    return [row for on, count in enumerate(counts) for row in logs.healthy(on, count)]


def test_an_outage_is_blocked_until_its_signals_arrive(days):
    assert [day["status"] for day in days(volumes([100] * 14 + [24, 25]))[-2:]] == ["blocked", "passed"]
    assert days(logs.healthy(14, 100))[14]["status"] == "passed"


def test_a_late_baseline_blocks_a_day_that_had_passed(days):
    assert days(logs.healthy(7, 10))[0]["status"] == "passed"
    assert days(volumes([100] * 7))[-1]["status"] == "blocked"


@pytest.mark.parametrize(
    "counts",
    [([100] * 5 + [9, 9]) * 2 + [100], [50, 500, *[50] * 14], [12, 3, 20, 1, 9, 15, 2] + [1] * 8],
    ids=["quiet weekends", "a sale", "a small site"],
)
def test_real_traffic_is_no_outage(days, counts):
    assert {day["status"] for day in days(volumes(counts))} == {"passed"}


def test_one_fault_on_a_small_site_blocks_nothing(days):
    assert days(mixed(FAULTS["join no logged list"], 0.2, total=5))[0]["status"] == "passed"


def test_a_person_can_accept_or_exclude_a_day_and_it_lasts(days, cli):
    days(mixed(FAULTS["no results list"], 0.5) + logs.healthy(1))
    cli("accept", logs.day(0), "--reason", "the app logs no lists")
    cli("exclude", logs.day(1), "--reason", "load test")
    first, second = days(search("late") + search("later", on=1))
    assert (first["status"], second["status"]) == ("passed", "blocked")
    assert second["decision"].endswith("load test")
    assert cli("judge", "--json").json["days"] == ["2026-03-02"]
    assert "No signals" in cli("accept", "2020-01-01", "--reason", "typo", code=2).err


def test_a_teams_own_suite_replaces_the_bundled_one(days, home):
    assert days(logs.healthy(0))[0]["status"] == "passed"
    suite = json.loads((bundle.folder("include") / "expectations/signals.json").read_text())
    more = {"column": "searches", "min_value": 1000}
    suite["expectations"].append({"type": "expect_column_values_to_be_between", "kwargs": more})
    (home / "expectations").mkdir()
    (home / "expectations/signals.json").write_text(json.dumps(suite))
    assert days([])[0]["status"] == "blocked"


def test_a_wrong_clock_takes_neither_the_window_nor_the_baseline(days, cli):
    strays = [row for on in (-728, -364, 125) for row in search(f"stray{on}", on=on)]
    found = {day["day"]: day["status"] for day in days(volumes([100] * 14 + [2]) + strays)}
    assert (found[str(logs.day(14))], found[str(logs.day(125))]) == ("blocked", "blocked")
    assert cli("judge", "--json").json["last_day"] == str(logs.day(13))


def test_copies_of_faulty_rows_do_not_count_against_a_day(days):
    rows = mixed(lambda key: search(key) + signal("", "click", "a", user=key), 0.08)
    assert days(rows * 3)[0]["status"] == "passed"
