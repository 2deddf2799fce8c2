"""The page in Chromium, inside a real Airflow's API server. Set CLICKLOOP_TEST_SHOTS to keep screenshots."""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.deploy.replay import Replay
from clickloop.steps.status import history, status
from clickloop.store.loop import Loop
from clickloop.web.actions import ACTIONS
from clickloop.web.views import VIEWS

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]
LIGHT, DARK = "rgb(246, 247, 249)", "rgb(18, 21, 27)"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="module")
def airflow(chromium, story, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    with stopping_children():
        airflow = LocalAirflow(folder / "airflow")
        airflow.environment["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] = "ada:admin,vic:viewer"
        airflow.password_file.write_text(json.dumps(dict.fromkeys(("ada", "vic"), airflow.password)))
        airflow.site = install(airflow.home, home=story.copy_to(folder / "home"))
        install(airflow.home, name="docs")
        airflow.run("db", "migrate")
        replay = Replay(airflow, airflow.site)
        airflow.serve("api-server")
        airflow.logs = replay.run("signals").logs
        yield airflow


@contextmanager
def signed_in(chromium, airflow, user):
    """Gives Airflow's page and the frame in it. Nothing may be asked of another host, or raise a dialog."""
    with chromium.new_context(viewport={"width": 1366, "height": 768}, color_scheme="light") as context:
        page, strays = context.new_page(), []
        page.on(
            "request",
            lambda sent: sent.url.startswith((airflow.url, "data:", "blob:")) or strays.append(sent.url),
        )
        page.on("dialog", lambda dialog: strays.append(dialog.message))
        page.goto(airflow.url)
        page.locator("input[name=username]").fill(user)
        page.locator("input[name=password]").fill(airflow.password)
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Ranking").click()
        yield page, page.frame_locator("iframe")
        assert strays == []


def shoot(page, name):
    if folder := os.environ.get("CLICKLOOP_TEST_SHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_an_editor_visits_each_view_and_rolls_back_by_keyboard(chromium, airflow, story):
    with signed_in(chromium, airflow, "ada") as (page, frame):
        # The overview comes last: a click on the tab that is already open would race with its own reload.
        for view in reversed(VIEWS):
            frame.get_by_role("navigation").get_by_role("link", name=view.capitalize()).click()
            expect(frame.locator(".tabs [aria-current]")).to_have_text(view.capitalize())
            expect(frame.locator(".card:not(.empty)").first).to_be_visible()
            assert frame.locator("html").evaluate("root => root.scrollWidth <= root.clientWidth")
            shoot(page, view)
        expect(frame.locator("body")).to_have_css("background-color", LIGHT)
        # Airflow's own choice of theme, which is not the system's.
        page.evaluate("localStorage.theme = 'dark'")
        page.reload()
        expect(frame.locator("body")).to_have_css("background-color", DARK)

        frame.get_by_role("link", name="Judgments", exact=True).click()
        frame.get_by_role("searchbox").fill(story.query)
        page.keyboard.press("Enter")
        expect(frame.locator("h2 q")).to_have_text(story.query)
        expect(frame.locator("td b").first).to_have_text(story.doc)
        shoot(page, "query-dark")

        frame.get_by_role("link", name="Experiments", exact=True).press("Enter")
        frame.get_by_role("link", name="Roll back").press("Enter")
        expect(frame.locator("form")).to_contain_text("This ends e2")
        shoot(page, "confirm-dark")
        frame.get_by_role("combobox").focus()
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(frame.get_by_role("status")).to_contain_text("Rolled back")
        shoot(page, "overview-dark")
        with Loop.open(airflow.site.home) as loop:
            assert status(loop).experiments[-1].reason == "Rolled back by ada."
            assert history(loop)[-1]["actor"] == "ada"
            assert json.loads(loop.release_path.read_text())["experiment"] is None

        frame.get_by_role("link", name="docs", exact=True).click()
        expect(frame.locator("h1")).to_contain_text("waiting for its first signals")

        # A task links to its view, and that view links back to Airflow's own pages.
        run = Path(airflow.logs).name.removeprefix("run_id=")
        page.goto(f"{airflow.url}/dags/clickloop_signals/runs/{run}/tasks/validate/details")
        link = page.get_by_role("link", name="Open in clickloop").get_attribute("href")
        shoot(page, "task-dark")
        page.goto(link)
        frame.get_by_role("link", name="Backfill").click()
        expect(page).to_have_url(re.compile("/dags/clickloop_signals/backfills"))
        expect(page.locator("iframe")).to_have_count(0)
        expect(page.get_by_role("button", name="Trigger").first).to_be_visible()


def test_a_stranger_gets_nothing_and_a_viewer_cannot_act(chromium, airflow):
    base = f"{airflow.url}/clickloop/clickloop"
    forms = [f"{base}/confirm/{action}" for action in ACTIONS]
    with chromium.new_context() as stranger:
        read = [f"{airflow.url}/clickloop/", f"{base}/status", *(f"{base}/{view}" for view in VIEWS), *forms]
        answers = [*map(stranger.request.get, read), *map(stranger.request.post, forms)]
        assert {answer.status for answer in answers} == {401}
    with signed_in(chromium, airflow, "vic") as (page, frame):
        expect(frame.locator("main")).to_contain_text("you need the right to edit clickloop_gate")
        for answer in [*map(page.request.get, forms), *map(page.request.post, forms)]:
            assert (answer.status, "needs the right to edit" in answer.text()) == (403, True)
