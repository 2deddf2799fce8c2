"""The loop under a real scheduler, with Airflow and the ledger both on Postgres."""

from datetime import timedelta

import pytest
import requests
from sqlalchemy import make_url

from airflow_api import Api, wait_until
from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.simulation import Shop
from clickloop.steps import run, signals
from clickloop.steps.ingest import ingest
from clickloop.steps.status import status
from clickloop.store import hops
from clickloop.store.hops import Hop
from clickloop.store.loop import Loop, real_today

SETTINGS = """
ledger.url = "{url}"
signals = {{ files = ["incoming"], settle_seconds = 0 }}
training.features = "features.csv"
experiment = {{ min_days = 2, first_share = 1 }}
"""


def ago(days):
    return real_today() - timedelta(days)


@pytest.fixture
def home(tmp_path, postgres_url):
    """A loop whose experiment has one of the two days that it needs, with yesterday's file not yet read."""
    home, shop = tmp_path / "home", Shop()
    shop.write_features(home / "features.csv")
    (home / "clickloop.toml").write_text(SETTINGS.format(url=postgres_url))
    (home / "incoming").mkdir()
    with Loop.open(home) as loop:
        for days in (5, 4, 3, 2):
            shop.write_day(ago(days), loop.release_path, tmp_path / "day.csv", searches=5000)
            ingest(loop, [tmp_path / "day.csv"])
            if days <= 3:
                assert run.run(loop, ago(days - 1)) == []
        shop.write_day(ago(1), loop.release_path, home / "incoming/yesterday.csv", searches=5000)
    return home


@pytest.fixture
def api(tmp_path, postgres_url, home):
    database = make_url(postgres_url).set(drivername="postgresql+psycopg2").render_as_string(False)
    with stopping_children():
        airflow = LocalAirflow(tmp_path / "airflow", database)
        install(airflow.home, home=home, schedule="0 0 * * *")
        airflow.run("db", "migrate")
        airflow.serve()
        api = Api(airflow.url, airflow.password)
        wait_until(lambda: len(api.dags()) == 6)
        yield api


def state(home):
    with Loop.open(home) as loop:
        return status(loop).to_json()


def test_a_scheduled_day_reaches_the_gate_and_only_its_win_trains(api, home):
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

    # The plugin gives the same account, and only to someone who has signed in.
    assert api.call("GET", "/clickloop/clickloop/status")["models"] == [model]
    assert requests.get(f"{api.url}/clickloop/clickloop/status", timeout=30).status_code == 401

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


def test_backfills_beside_the_daily_run_repair_history_and_change_nothing_live(api, home):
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
        dag_id="clickloop_signals",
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
