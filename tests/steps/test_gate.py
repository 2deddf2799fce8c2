"""The gate's stages, guardrails and controls, with users behind the real client."""

import json
import threading
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

import pytest

import logs
from clickloop.errors import Refused
from clickloop.steps import control
from clickloop.store.loop import Loop
from clickloop_client import Client
from sites import SETTINGS, WORSE, verdicts

# With no shuffles, whose lucky clicks in so short a window could earn pins of their own.
SHORT_MEMORY = SETTINGS + "[judgments]\nwindow_days = 3\n[exploration]\nshare = 0"


def released(site):
    return json.loads(site.release.read_text())


def adding(type_, arm, value=""):
    """After each click in one arm, or in both."""

    def tamper(rows):
        if not any(row[3] == "exposure" and row[4].endswith(arm) for row in rows):
            return rows
        return rows + [[*row[:3], type_, row[4], value] for row in rows if row[3] == "click"]

    return tamper


def test_a_fifth_are_enrolled_until_a_days_checks_pass(site, configure):
    configure("")
    site.turn(3)
    assert released(site)["experiment"]["share"] == 0.2
    assert 40 < site.turn(1)["experiments"][0]["users"] < 80
    assert released(site)["experiment"]["share"] == 1
    assert 340 < site.turn(1)["experiments"][0]["users"] < 380


def test_settings_are_frozen_at_the_start(site, configure):
    site.turn(3)
    configure("[experiment]\nmin_days = 1\nmax_days = 1")
    assert verdicts(site.turn(2)) == [None]


def test_a_run_before_yesterdays_signals_arrive_decides_nothing(site):
    site.turn(3)
    site.serve(2)
    site.today += 1
    assert verdicts(site.run()) == [None]
    site.today -= 1
    assert verdicts(site.turn(1)) == ["win"]


def test_the_forecast_says_how_long_and_warns_a_small_site(site, cli, configure):
    forecast = site.turn(3, searches=30)["experiments"][0]["forecast"]
    assert forecast["days"] == 14  # 30 users a day, and 200 are needed in each arm.
    assert "too small" in cli("status").out
    assert "max_days to 14" in forecast["advice"]


def test_a_win_is_explained_and_came_as_forecast(site, cli):
    forecast = site.turn(3)["experiments"][0]["forecast"]
    won = site.turn(3, tamper=adding("dwell", "", 60))["experiments"][0]
    assert (won["verdict"], won["decided_by"], forecast["days"]) == ("win", "gate", 3)
    assert forecast["lift"] == pytest.approx(won["lift"], rel=0.5)
    assert "100% of clicks had a follow-up" in won["reason"]
    assert (len(won["gained"]), won["lost"]) == (5, [])
    assert {name: one["state"] for name, one in won["guardrails"].items() if one["lift"]} == {
        "abandonment": "holds"
    }
    assert "Gained most: 'query" in cli("status").out
    events = cli("history", "--json").json["events"]
    assert [event["action"] for event in events if event["action"] != "release"] == ["verdict"]
    assert all(event["at"] and event["actor"] for event in events)


def test_without_follow_ups_a_verdict_says_that_it_cannot_see_clickbait(site):
    site.turn(3)
    assert "cannot see clickbait" in site.turn(3)["experiments"][0]["reason"]


def test_clickbait_loses_whatever_clicks_the_judgments_count(site, configure):
    configure(SETTINGS + '[judgments]\nclicks = "any"')

    def bouncing(rows):
        return rows + [[*row[:3], "dwell", "c", 2] for row in rows if row[3:5] == ["click", "c"]]

    appeal = {"a": 0.4, "b": 0.1, "c": 0.95, "d": 0}
    site.turn(3, appeal=appeal, tamper=bouncing)
    status = site.turn(2, appeal=appeal, tamper=bouncing)
    assert (verdicts(status), status["models"]) == (["lose"], [])
    assert status["experiments"][0]["lost"]


def test_a_harmed_guardrail_loses_before_min_days_however_good_the_metric(site):
    site.turn(3)
    lost = site.turn(2, tamper=adding("purchase", "control", 20))["experiments"][0]
    assert (lost["verdict"], lost["interval"][0] > 0) == ("lose", True)
    assert "harm in purchases and revenue" in lost["reason"]


def test_a_margin_makes_a_win_rule_out_that_much_harm(site, configure):
    def some_buy(rows):
        return rows + [
            [*row[:3], "purchase", row[4], 20] for row in rows if row[3] == "click" and row[2].endswith("7")
        ]

    configure(SETTINGS + "guardrail_margin = 0.01")
    site.turn(3)
    waiting = site.turn(3, tamper=some_buy)["experiments"][0]
    assert (waiting["verdict"], "the margin is 1.0%" in waiting["reason"]) == (None, True)


def test_an_aa_run_changes_nothing_and_proves_the_integration(site, cli):
    cli("aa")
    assert site.run()["experiments"][0]["challenger"] == "aa"

    def unchanged(rows):
        assert [row[3] for row in rows[:3]] == ["query", "results", "exposure"]
        assert json.loads(rows[1][4]) == logs.DOCS
        return rows

    status = site.turn(3, tamper=unchanged)
    assert (verdicts(status), status["models"]) == (["inconclusive", None], [])
    assert "A/A run passed" in status["experiments"][0]["reason"]


def test_an_aa_run_whose_arms_differ_is_invalid_and_never_a_win(site, cli):
    def losing_clicks(rows):
        return [row for row in rows if row[3] != "click" or rows[2][4].endswith("treatment")]

    cli("aa")
    site.run()
    assert verdicts(site.turn(3, tamper=losing_clicks))[0] == "invalid"


def test_a_queued_challenger_goes_before_a_new_override(site, cli):
    site.turn(3)
    cli("aa")
    assert [one["challenger"] for one in site.turn(3)["experiments"]] == ["override", "aa"]
    assert released(site)["experiment"]["pins"] == released(site)["champion"]["pins"] != {}


def test_with_approval_nothing_is_pushed_until_a_person_says_so(site, cli, configure):
    configure(SETTINGS + "approval = true")
    status = site.turn(3)
    assert (status["release"], status["queue"]) == (
        None,
        [{"challenger": "override", "id": "o1", "approved": None}],
    )
    cli("reject", "o1")
    with Loop.open() as loop, pytest.raises(Refused):
        control.review(loop, "o1", approved=True, by="a late answer in Airflow")
    assert "rejected" in site.turn(1)["waiting_for"][0]
    assert site.turn(6)["queue"][0]["id"] == "o2"
    cli("approve", "o1", code=1)
    cli("approve", "o2")
    status = site.turn(1)
    assert (verdicts(status), status["queue"]) == ([None], [])
    assert "testing o2" in cli("history").out


def test_off_gives_everyone_the_engines_order_until_resume(site, cli):
    site.turn(3)
    site.turn(3)
    cli("aa")
    site.run()
    assert verdicts(cli("off", "--json").json) == ["win", "inconclusive"]
    assert (site.champion(), released(site)["experiment"]) == ("abcd", None)
    assert site.turn(1)["off"]
    assert site.champion() == "abcd"
    cli("resume")
    assert site.champion() == "cabd"


def test_pause_stops_pushes_and_lets_an_experiment_finish(site, cli):
    cli("pause")
    assert site.turn(3)["experiments"] == []
    cli("resume")
    site.run()
    cli("pause")
    assert verdicts(site.turn(3)) == ["win"]


def test_editors_rules_outrank_pins_that_have_won(site, cli, configure):
    configure(SETTINGS + '[override]\nnever_queries = ["QUERY 0"]')
    site.turn(3)
    assert set(released(site)["experiment"]["pins"]) == {f"query {n}" for n in range(1, 6)}
    assert "editor" in cli("explain", "query 0").out
    site.turn(3)
    for rule, order in [
        ('never_docs = "a"', "acbd"),
        ('never_docs = "c"', "abcd"),
        ('never_queries = "query 1"', "abcd"),
    ]:
        configure(f"{SETTINGS}[override]\n{rule}")
        site.run()
        assert site.champion() == order


def test_pins_expire_once_no_click_in_the_window_renews_them(site, configure):
    configure(SHORT_MEMORY)
    site.turn(3)
    site.turn(3)

    def without_query_one(rows):
        return [] if rows[0][4] == "Query 1" else rows

    site.turn(2, tamper=without_query_one)
    assert site.champion() == "cabd"
    assert verdicts(site.turn(1, tamper=without_query_one)) == ["win"]
    assert set(released(site)["champion"]["pins"]) == {f"query {n}" for n in (0, 2, 3, 4, 5)}


def test_late_harm_in_the_holdback_rolls_the_champion_back(site, cli, configure):
    configure(SETTINGS + "holdback_share = 0.3")
    site.turn(3)
    site.turn(3)
    status = site.turn(3, appeal=WORSE)
    assert (site.champion(), status["paused"], verdicts(status)) == ("abcd", True, ["win"])
    assert "holdback shows harm" in status["holdback"]["reason"]
    cli("resume")
    assert "e1, whose win was rolled back" in site.turn(3)["waiting_for"][0]


def test_a_rule_added_during_an_experiment_does_not_make_its_earlier_pages_wrong(site, configure):
    site.turn(3)
    site.turn(2)
    configure(f'{SETTINGS}[override]\nnever_docs = "a"')
    site.run()
    assert verdicts(site.turn(1)) == ["win"]


def test_a_pin_that_users_click_stays_when_the_engine_drops_it_from_its_first_page(site, configure):
    def demoted(rows):
        return [[*row[:4], "a,b,d,e", ""] if row[3] == "engine_results" else row for row in rows]

    configure(SHORT_MEMORY)
    site.turn(3)
    site.turn(3)
    assert verdicts(site.turn(4, tamper=demoted)) == ["win"]
    assert site.champion() == "cabd"


def test_three_wins_in_a_row_add_up_and_the_holdback_covers_their_true_gain(site, cli, configure):
    """Each wave brings new queries, whose best result the engine ranks third. Users return, and differ."""
    configure("[experiment]\nmin_days = 2\nfirst_share = 1")
    appeal, random = {"a": 0.1, "b": 0.1, "c": 0.7, "d": 0}, Random(0)

    def turn(days, waves, searches):
        rows = []
        for on in range(site.today, site.today + days):
            client = Client(site.release, refresh_seconds=None)
            for n in range(searches):
                user, now = f"u{(who := random.randrange(6000))}", datetime.fromisoformat(logs.at(on, 8 * n))
                page = client.rank(f"wave {n % waves} query {n % 5}", logs.DOCS, user_id=user, now=now)
                rows += [[signal[column] for column in logs.COLUMNS] for signal in page.signals]
                clicked = [doc for doc in page.results if random.random() < appeal[doc]][: who % 2]
                rows += [
                    row
                    for doc in clicked
                    for row in logs.signal(page.query_id, "click", doc, on=on, user=user)
                ]
        cli("ingest", logs.write(rows))
        site.today += days
        return site.run()

    turn(3, 1, searches=1500)
    champions = []
    for waves in (2, 3, 3):
        turn(2, waves, searches=3000)
        champions.append(released(site)["champion"]["pins"])
    assert [len(pins) for pins in champions] == [5, 10, 15]
    assert champions[0].items() < champions[1].items() < champions[2].items()

    status = turn(3, 3, searches=5000)
    assert verdicts(status)[:3] == ["win"] * 3
    engine, champion = 0.1 + 0.9 * 0.1 / 2 + 0.81 * 0.7 / 3, 0.7 + 0.3 * 0.1 / 2 + 0.27 * 0.1 / 3
    low, high = status["holdback"]["interval"]
    assert 0 < low < champion / engine - 1 < high


@pytest.fixture
def platform(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked = (self.path, self.headers["Authorization"])
            status, body = server.answer
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv(
            "CLICKLOOP_EXPERIMENT__VERDICT_URL", f"http://127.0.0.1:{server.server_port}/verdict"
        )
        monkeypatch.setenv("CLICKLOOP_EXPERIMENT__VERDICT_TOKEN", "token")
        yield server
        server.shutdown()


def test_only_a_clear_answer_from_the_teams_platform_is_a_win(site, platform):
    win = '{"experiment": "e1", "verdict": "win", "reason": "More orders."}'
    site.turn(3)
    platform.answer = (200, win)
    assert "no exposures" in site.run()["experiments"][0]["reason"]
    site.serve(3)
    unclear = [
        "win",
        "[" * 9999,
        '["win"]',
        '{"verdict": "win"}',
        win.replace("e1", "e2"),
        win.replace('"win"', '["win"]'),
    ]
    for platform.answer in [
        (500, win),
        *((200, body) for body in unclear),
        (200, win.replace('"win"', "null")),
    ]:
        assert verdicts(site.run()) == [None]
    assert platform.asked == ("/verdict?loop=clickloop&experiment=e1", "Bearer token")
    platform.answer = (200, win)
    status = site.run()
    assert (status["experiments"][0]["decided_by"], len(status["models"])) == ("external", 1)
    assert status["experiments"][0]["reason"] == "External verdict: More orders."


def test_an_unreachable_platform_means_wait_and_in_the_end_no_win(site, platform):
    site.turn(3)
    platform.shutdown()
    platform.server_close()
    assert "did not answer" in site.turn(6)["experiments"][0]["reason"]
    site.today += 7
    assert verdicts(site.run()) == ["inconclusive"]


def test_the_gate_still_stops_harm_that_the_platform_calls_a_win(site, platform):
    platform.answer = (200, '{"experiment": "e1", "verdict": "win"}')
    site.turn(3)
    assert verdicts(site.turn(2, appeal=WORSE))[0] == "lose"
