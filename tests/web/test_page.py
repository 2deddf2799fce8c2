"""The page's routes, in this process. `test_browser.py` puts them inside a real Airflow."""

import re
import sqlite3
from datetime import date, timedelta
from html.parser import HTMLParser
from urllib.parse import quote

import pytest
from fastapi import FastAPI, HTTPException, Request
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import beta

import logs
from clickloop import webhook
from clickloop.errors import Undelivered
from clickloop.experiments import override
from clickloop.experiments.override import Pin
from clickloop.steps import diagnosis, ingest, upkeep
from clickloop.steps.status import history, status
from clickloop.steps.views import judgments, kept
from clickloop.steps.views.overview import overview
from clickloop.store.loop import Loop
from clickloop.web import pages
from clickloop.web.actions import ACTIONS
from clickloop.web.app import Visitor, create
from clickloop.web.charts import Bar, Bars, Lines
from clickloop.web.views import VIEWS
from clickloop_client import Client

TRICKY = st.lists(
    st.sampled_from(['"', "], ", ": [", "\\", "\t", "passes", "probability", "é"]), max_size=4
).map("".join)


class Page(HTMLParser):
    """What a browser would make of a response: its text, tags and fields."""

    def __init__(self, html):
        super().__init__()
        self.pieces, self.tags, self.fields = [], [], {}
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, found := dict(attributes)))
        self.pieces.append(" " * (tag in ("td", "th", "dd", "p", "text", "a")))
        if tag == "input":
            self.fields[found["name"]] = found.get("value") or ""

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self.pieces.append(data)


def signed_in(request: Request):
    name = request.headers["user"]
    if name == "nobody":
        raise HTTPException(401, "Not authenticated")
    return Visitor(name, lambda loop: name != "outsider" or loop == "new", lambda _: name != "viewer")


def serve(story, folder):
    (folder / "new").mkdir()
    homes = {"shop": story.copy_to(folder / "shop"), "new": folder / "new", "gone": folder / "gone"}
    app = FastAPI()
    app.mount("/base/clickloop", create(homes, signed_in, "secret"))
    return TestClient(app, base_url="http://testserver/base/clickloop/", headers={"user": "ada"})


@pytest.fixture
def web(story, tmp_path):
    return serve(story, tmp_path)


@pytest.fixture
def shop(web, tmp_path):
    with Loop.open(tmp_path / "shop") as loop:
        yield loop


def read(web, path, code=200, **headers):
    response = web.get(path, headers=headers)
    assert response.status_code == code, Page(response.text).text
    return Page(response.text)


def confirm(web, action, query="", code=200, **fields):
    form = read(web, f"shop/confirm/{action}{query}").fields | fields
    response = web.post(f"shop/confirm/{action}", data=form, headers={"Sec-Fetch-Site": "same-origin"})
    assert response.status_code == code
    return Page(response.text)


def test_each_view_tells_its_part_of_the_story_while_a_step_holds_the_locks(web, shop, story):
    won, running = status(shop).experiments
    with shop.lock("writer"), shop.lock("files"):
        seen = {view: read(web, f"shop/{view}").text for view in VIEWS}
    for words in (
        "needs attention",
        f"{story.blocked} is blocked",
        "Pins for 6 queries",
        "20% keep the engine's order",
    ):
        assert words in seen["overview"]
    assert "e2 tests an A/A split on 50% of users" in seen["overview"]
    assert "override won" in seen["overview"]
    assert f"{status(shop).holdback['lift']:+.1%}" in seen["overview"]
    assert "made 600 searches" in seen["signals"]
    assert "24 grades for 6 queries" in seen["judgments"]
    assert running.reason in seen["experiments"]
    assert f"3 days of signals 1,800 searches,{story.ago(8)} to {story.ago(6)}" in seen["models"]
    assert "Searches explored" in seen["exploration"]
    assert "symptoms present" in seen["diagnosis"]
    assert "verdict e1: win" in seen["history"]
    past = read(web, "shop/experiments?id=e1").text
    for words in (
        won.reason,
        "look by look",
        "Abandonment holds",
        "Validity checks",
        f"Success per search {story.query}",
    ):
        assert words in past


def test_a_query_shows_its_grades_and_why_each_pin_is_there(web, shop, story):
    text = read(web, f"shop/judgments?q={quote(story.query.upper())}").text
    assert f"as logged 1 a 2 b 3 {story.doc} 4 d" in text
    assert f"The champion's pins 1 {story.doc} up 2 Beats a, b, 99.9% sure. 2 a down 1" in text
    with sqlite3.connect(shop.home / "ledger.db") as ledger:
        wanted = "select grade, variance from judgments where query = ? and doc_id = 'd'"
        [(grade, variance)] = ledger.execute(wanted, [story.query])
    strength = grade * (1 - grade) / variance - 1
    assert (
        "d {:.2f} {:.2f} to {:.2f}".format(
            grade, *beta.interval(0.9, grade * strength, (1 - grade) * strength)
        )
        in text
    )
    assert "query 0 480 query 2 480" in read(web, "shop/judgments?q=uery").text
    assert "The nearest are query 4" in read(web, "shop/judgments?q=qeury+4").text


@settings(max_examples=100)
@given(
    st.dictionaries(TRICKY, st.lists(st.builds(Pin, TRICKY, st.lists(TRICKY), st.none()), max_size=2)), TRICKY
)
def test_one_querys_pins_are_found_without_decoding_the_rest(tmp_path, chosen, other):
    override.write([dict.fromkeys(chosen, ())], lambda lists: chosen, {}, tmp_path)
    for key in (*chosen, other):
        assert judgments._pins((tmp_path / "pins.json").read_text(), key) == chosen.get(key, [])


def test_a_blocked_day_shows_the_rows_behind_each_failure_and_names_no_user(web, story):
    page = read(web, f"shop/signals?day={story.blocked}")
    unjoined, unlisted = re.split("failed 100% of", page.text)[1:]
    assert unjoined.count(" no_list ") == unlisted.count(" no list ") == 5
    assert story.query in unlisted
    assert "shopper-" not in page.text
    assert "/base/dags/shop_signals/backfills" in [attributes.get("href") for _, attributes in page.tags]


def test_markup_from_the_log_stays_text_and_nothing_comes_from_another_host(web, story):
    asked = [f"judgments?q={quote(story.query)}", f"signals?day={story.blocked}", "experiments?id=e1"]
    for path in [*VIEWS, *asked, "judgments?q=" + quote('"><img src=y>')]:
        page = read(web, f"shop/{path}")
        names = [tag for tag, _ in page.tags]
        assert ("img" in names, names.count("script"), "49" in page.text.split()) == (False, 1, False)
        links = [one[key] for _, one in page.tags for key in ("href", "src", "action") if key in one]
        assert [link for link in links if not link.startswith(("/base/", "?", "#"))] == []
    ui = pages.templates.get_template("components.html").module
    grid = {"features": ["<img>", "<img>"], "bands": [["<img>"]] * 2, "cells": [[{"count": 1, "total": 2}]]}
    line = Lines(
        "<img>", "<img>", [story.blocked], {"<img>": [1], "": [0]}, str, events={story.blocked: "<img>"}
    )
    bars = Bars("<img>", "`<img>`", [Bar("<img>", 1)])
    for chart in (ui.rows(bars), ui.columns(bars), ui.lines(line), ui.heatmap("<img>", "", grid)):
        assert "<img" not in chart
        assert "<img>" in Page(chart).text


def test_every_route_refuses_a_stranger_and_only_an_editor_acts(web, shop):
    before = history(shop)
    forms = {action: read(web, f"shop/confirm/{action}?day=2026-03-02").fields for action in ACTIONS}
    for path in ["", "shop/status", *(f"shop/{view}" for view in VIEWS)]:
        assert "shop" not in read(web, path, 401, user="nobody").text
        read(web, path, 403 if path else 200, user="outsider")
        read(web, path, user="viewer")
    assert not {"shop", "gone"} & set(read(web, "new/overview", user="outsider").text.split())
    assert "Roll back" not in read(web, "shop/overview", user="viewer").text
    for action, form in forms.items():
        path = f"shop/confirm/{action}"
        for user, code in (("nobody", 401), ("viewer", 403), ("outsider", 403)):
            read(web, path, code, user=user)
            assert web.post(path, data=form, headers={"user": user}).status_code == code
        # Another editor's form, another site's page, no form at all, and the form of another action.
        assert web.post(path, data=form, headers={"user": "bob"}).status_code == 403
        assert web.post(path, data=form, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        assert web.post(path).status_code == 403
        assert web.post(path, data=forms["off" if action == "pause" else "pause"]).status_code == 403
    assert history(shop) == before


def test_each_action_reaches_users_and_is_recorded_under_its_users_name(web, shop, story):
    def first():
        return Client(shop.release_path, refresh_seconds=None).rank(story.query, ["a", story.doc]).results[0]

    known = len(history(shop))
    assert "Accepted by ada: <i>ok" in confirm(web, "accept", f"?day={story.blocked}", reason="<i>ok").text
    assert "The loop is healthy" in read(web, "shop/overview").text
    assert "Excluded by ada: no" in confirm(web, "exclude", f"?day={story.blocked}", reason="no").text
    assert "The loop is paused" in confirm(web, "pause").text
    assert "e2 has started since" in confirm(web, "rollback", code=409, experiment="e1").text
    assert status(shop).experiments[-1].running
    confirm(web, "rollback")
    assert "e2 has had its verdict since" in confirm(web, "rollback", code=409, experiment="e2").text
    assert (status(shop).experiments[-1].decided_by, first()) == ("ada", story.doc)
    assert "since the loop is switched off" in confirm(web, "off").text
    assert first() == "a"
    assert "The loop is healthy" in confirm(web, "resume").text
    assert first() == story.doc
    [earlier] = [one["value"] for tag, one in read(web, "shop/confirm/rollback").tags if tag == "option"][1:]
    assert "Users get The engine's own order." in confirm(web, "rollback", to=earlier).text
    assert first() == "a"
    assert {event["actor"] for event in history(shop)[known:]} == {"ada"}
    shop.ledger.record("test", "")
    assert history(shop)[-1]["actor"] != "ada"


def test_a_rollback_that_does_not_reach_the_webhook_says_so(web, shop, monkeypatch):
    def down(*_):
        raise Undelivered("The webhook is down.")

    monkeypatch.setattr(webhook, "post", down)
    monkeypatch.setenv("CLICKLOOP_RELEASE__WEBHOOK_URL", "http://127.0.0.1/unused")
    assert "It is recorded, but may not have reached users" in confirm(web, "rollback", code=503).text
    assert "was not delivered The webhook is down." in read(web, "shop/overview").text


def test_a_new_loop_says_what_to_do_and_a_bad_address_says_what_is_wrong(web):
    for view in VIEWS:
        page = read(web, f"new/{view}")
        assert ("div", {"class": "card empty"}) in page.tags
        assert ("a", {"href": f"/base/clickloop/shop/{view}"}) in page.tags
    assert "waiting for its first signals" in read(web, "new/overview").text
    assert "There is no clickloop home" in read(web, "gone/overview", 409).text
    for path in (
        "signals?day=0001-01-01",
        "signals?day=x",
        "experiments?id=e9",
        "models?id=",
        "confirm/accept",
    ):
        read(web, f"shop/{path}", 400)
    assert "No signals are stored for this day" in read(web, "shop/signals?day=9998-12-31").text
    read(web, "shop/judgments?q=%00%ff%25")
    read(web, "shop/nothing", 404)
    assert "Give the reason" in confirm(web, "accept", "?day=2026-03-02", 400, reason=" ").text
    confirm(web, "accept", "?day=2026-03-02", 413, reason="x" * 20_000)


def test_what_is_kept_for_the_page_quotes_nothing_and_outlasts_an_erasure(web, shop, story):
    on = (story.blocked - logs.START).days
    unlisted = [row for n in range(900) for row in logs.search(f"x{n}", story.query, None, "a", on)]
    ingest.ingest(shop, [logs.write(unlisted, shop.home / "unlisted.csv")])
    kept.keep_diagnosis(shop, found := diagnosis.diagnose(shop))
    assert "`tv`" in str(found.symptoms)
    assert "`tv`" not in str(kept.diagnosis(shop))
    upkeep.forget(shop, [f"shopper-{story.blocked}-1"])
    for view in VIEWS:
        read(web, f"shop/{view}")
    shop.ledger.set("quality", [{"day": "2020-01-01", "shown": 0.5, "engine": 0.5}, *kept.quality(shop)])
    kept.keep_quality(shop)
    old, *window = kept.quality(shop)
    assert (old["day"], len(window)) == ("2020-01-01", 8)
    assert window[-1]["shown"] > window[-1]["engine"] + 0.1


@settings(max_examples=60)
@given(
    st.dictionaries(st.integers(0, 400), st.floats(-50, 50), min_size=1, max_size=30), st.integers(-5, 405)
)
def test_a_line_stays_inside_its_chart(values, event):
    start = date(2026, 1, 1)
    days = [start + timedelta(n) for n in sorted(values)]
    chart = Lines("", "", days, {"": list(values.values())}, str, events={start + timedelta(event): "e"})
    assert 2 <= len(chart.ticks) <= 10
    assert all(24 <= chart.y(value) <= 170 for value in values.values())
    assert all(58 <= chart.x(day) <= 450 for day in (*days, *chart.marked, *chart.labelled))


def test_a_loop_that_needs_a_person_is_not_called_healthy(site, home):
    def titles():
        with Loop.open(home) as loop:
            return [problem.title for problem in overview(loop).problems if problem.kind != "silence"]

    site.turn(3)
    site.serve(2)
    site.cli("signals")
    assert titles() == ["The gate has fallen behind"]
    (home / "features.csv").write_text("nonsense\n1\n")
    site.turn(1, code=2)
    assert titles() == ["Training failed"]
    site.cli("rollback")
    site.cli("aa")
    site.cli("resume")
    site.turn(1)
    site.turn(
        1, code=1, tamper=lambda rows: [[*r[:4], r[4] + "?" * (r[3] == "exposure"), r[5]] for r in rows]
    )
    assert any(title.startswith("The data of e") for title in titles())
