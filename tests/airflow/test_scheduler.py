"""Loops under one real scheduler, with Airflow and the ledgers on Postgres. Each test has its own loop."""

from datetime import timedelta

import pytest
import requests
from sqlalchemy import make_url

import conftest
from airflow_api import Api, wait_until
from clickloop.deploy.install import install
from clickloop.deploy.loading import DAGS
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.simulation import Shop
from clickloop.steps import run, signals
from clickloop.steps.ingest import ingest
from clickloop.steps.status import history, status
from clickloop.store import hops
from clickloop.store.hops import Hop
from clickloop.store.loop import Loop, real_today

SETTINGS = """
name = "{name}"
ledger.url = "{url}"
signals = {{ files = ["incoming"], settle_seconds = 0 }}
training.features = "features.csv"
exploration.share = 0
experiment = {{ min_days = 2, first_share = 1, approval = {approval} }}
"""
IMPATIENT = """
import datetime, clickloop.deploy.approval
clickloop.deploy.approval.OPEN_FOR = datetime.timedelta(seconds=1)
"""
# Tasks are forked from the scheduler, so this spares each its imports. The packaging tests run them cold.
PRELOAD = """
import sys
if "scheduler" in sys.argv:
    import clickloop.steps.run, clickloop.steps.diagnosis, clickloop.store.suites
    clickloop.store.suites.library()
"""


def ago(days):
    return real_today() - timedelta(days)


@pytest.fixture(scope="module")
def postgres_url():
    yield from conftest.database()


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, postgres_url):
    url = make_url(postgres_url).set(drivername="postgresql+psycopg2").render_as_string(False)
    with stopping_children():
        airflow = LocalAirflow(tmp_path_factory.mktemp("scheduler") / "airflow", url)
        for name in ("daily", "backfilled", "asking"):
            home = airflow.home / "loops" / name
            (home / "incoming").mkdir(parents=True)
            approval = str(name == "asking").lower()
            (home / "clickloop.toml").write_text(SETTINGS.format(name=name, url=url, approval=approval))
            install(airflow.home, name=name, schedule="0 0 * * *")
        (airflow.home / "plugins/preload.py").write_text(PRELOAD)
        airflow.environment["AIRFLOW__CORE__LAZY_LOAD_PLUGINS"] = "False"
        airflow.run("db", "migrate")
        airflow.run("dags", "reserialize")
        airflow.serve("api-server", "scheduler")
        yield airflow


@pytest.fixture
def start(airflow):
    """Brings a loop to the state that a test starts from, and pauses its DAGs afterwards."""
    api = Api(airflow.url, airflow.password)

    def start(name, prepare):
        api.loop, home = name, airflow.home / "loops" / name
        with Loop.open(home) as loop:
            prepare(loop, Shop())
        return api, home

    yield start
    api.unpause(*DAGS, paused=True)


def mid_experiment(loop, shop):
    """Its experiment has one of the two days that it needs, and yesterday's file is not yet read."""
    shop.write_features(loop.home / "features.csv")
    for days in (5, 4, 3, 2):
        shop.write_day(ago(days), loop.release_path, loop.home / "day.csv", searches=5000)
        ingest(loop, [loop.home / "day.csv"])
        if days <= 3:
            assert run.run(loop, ago(days - 1)) == []
    shop.write_day(ago(1), loop.release_path, loop.home / "incoming/yesterday.csv", searches=5000)


def awaiting_approval(loop, shop):
    for days in (3, 2, 1):
        shop.write_day(ago(days), loop.release_path, loop.home / f"incoming/{days}.csv")
    assert run.run(loop, real_today()) == []


def state(home):
    with Loop.open(home) as loop:
        return status(loop).to_json()


def test_a_scheduled_day_reaches_the_gate_and_only_its_win_trains(start):
    api, home = start("daily", mid_experiment)
    api.unpause("training")
    assert api.finish(api.trigger("training")) == {"train": "skipped"}
    assert [experiment["verdict"] for experiment in state(home)["experiments"]] == [None]
    assert state(home)["models"] == []

    api.unpause("judgments", "gate", "signals")
    [training] = wait_until(lambda: api.runs("training", "asset_triggered"))
    assert api.finish(training) == {"train": "success"}
    [daily] = api.runs("signals")
    assert (daily["run_type"], daily["state"]) == ("scheduled", "success")
    assert daily["data_interval_start"].startswith(str(ago(1)))
    assert api.finish(api.runs("gate", "asset_triggered")[0])["look"] == "success"
    won, [model] = state(home)["experiments"][0], state(home)["models"]
    assert won["verdict"] == "win"
    assert state(home)["days"] == {"passed": 5, "blocked": 0}
    assert (model["experiment"], model["snapshot"]) == (won["id"], won["snapshot"])

    events = api.call("GET", "/api/v2/assets/events?source_task_id=judge")["asset_events"]
    with Loop.open(home) as loop:
        assert (
            events[0]["extra"]["rows"] == hops.get(loop, events[0]["extra"]["snapshot"]).summary["judgments"]
        )

    # The plugin gives the same account, and only to someone who has signed in.
    assert api.call("GET", "/clickloop/daily/status")["models"] == [model]
    assert requests.get(f"{api.url}/clickloop/daily/status", timeout=30).status_code == 401

    # A date given in the form travels through both assets, and the gate will not go back to it.
    api.settle()
    release = (home / "release.json").read_text()
    earlier = {run["dag_run_id"] for run in api.runs("gate")}
    api.trigger("signals", today=ago(1))
    [gate] = wait_until(
        lambda: [run for run in api.runs("gate", "asset_triggered") if run["dag_run_id"] not in earlier]
    )
    assert api.finish(gate)["look"] == "failed"
    assert f"not to {ago(1)}" in api.log(gate, "look")
    assert (home / "release.json").read_text() == release


def test_backfills_beside_the_daily_run_repair_history_and_change_nothing_live(start):
    api, home = start("backfilled", mid_experiment)
    with Loop.open(home) as loop:
        ingest(loop, [home / "incoming/yesterday.csv"])
        assert run.run(loop, real_today()) == []
        snapshots = len(hops.history(loop, Hop.JUDGMENTS))
    before, release = state(home), (home / "release.json").read_text()
    assert before["experiments"][0]["verdict"] == "win"
    assert len(before["models"]) == 1
    # Late traffic from other shoppers, for a day before the experiment and for a day inside it.
    for days in (5, 2):
        Shop(seed=1).write_day(
            ago(days), home / "none.json", home / f"incoming/late-{days}.csv", searches=500
        )

    api.unpause("judgments", "gate", "training", "signals")
    api.call(
        "POST",
        "/api/v2/backfills",
        dag_id="backfilled_signals",
        from_date=f"{ago(4)}T00:00:00Z",
        to_date=f"{ago(2)}T00:00:00Z",
        run_backwards=True,
        max_active_runs=2,
    )
    api.trigger("signals", first_day=ago(5), last_day=ago(4))
    wait_until(lambda: api.runs("gate", "asset_triggered"))
    api.settle()

    assert sorted((run["run_type"], run["state"]) for run in api.runs("signals")) == [
        *[("backfill", "success")] * 3,
        ("manual", "success"),
        ("scheduled", "success"),
    ]
    assert {run["state"] for name in ("judgments", "gate") for run in api.runs(name)} == {"success"}
    assert api.runs("training") == []
    with Loop.open(home) as loop:
        account = signals.refresh(loop)
        since = hops.history(loop, Hop.JUDGMENTS)[snapshots:]
    assert {snapshot.summary["last_day"] for snapshot in since} == {str(ago(1))}
    assert account.changed == ()
    assert [day.searches for day in account.days[:5]] == [5500, 5000, 5000, 5500, 5000]
    after = state(home)
    assert (after["experiments"][0], after["models"]) == (before["experiments"][0], before["models"])
    assert (home / "release.json").read_text() == release


def test_silence_pushes_nothing_and_an_answer_wakes_the_gate(airflow, start):
    api, home = start("asking", awaiting_approval)

    # Each task reads the loader afresh, so this shortens the wait of one request only.
    loader = airflow.home / "dags/clickloop_loop_asking.py"
    patient = loader.read_text()
    loader.write_text(IMPATIENT + patient)
    api.unpause("approval")
    lapsed = api.trigger("approval")
    assert api.finish(lapsed) == {"describe": "success", "ask": "success", "record": "skipped"}
    loader.write_text(patient)

    api.unpause("gate")
    assert api.finish(api.trigger("gate"))["push"] == "skipped"
    [request] = wait_until(api.open_requests)
    again = api.finish(api.trigger("gate"))
    assert (again["push"], again["request_approval"]) == ("skipped", "skipped")
    with Loop.open(home) as loop:
        [queued] = status(loop).queue
        assert (queued.approved, status(loop).experiments) == (None, [])
    assert queued.output in request["body"]
    assert api.runs("gate", "asset_triggered") == []

    api.answer(request, "Approve")
    [woken] = wait_until(lambda: api.runs("gate", "asset_triggered"))
    assert "failed" not in api.finish(woken).values()
    assert [run["state"] for run in api.runs("approval")] == ["success", "success"]
    with Loop.open(home) as loop:
        [experiment] = status(loop).experiments
        answers = [event for event in history(loop) if event["action"] in ("approve", "reject")]
    assert experiment.treatment == {"override": queued.output}
    assert [(event["actor"], event["action"], event["detail"]) for event in answers] == [
        ("admin", "approve", queued.output)
    ]
