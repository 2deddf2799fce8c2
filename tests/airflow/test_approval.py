"""A person's approval, asked for and given through a running Airflow."""

from datetime import timedelta

import pytest
from sqlalchemy import make_url

from airflow_api import Api, wait_until
from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.simulation import Shop
from clickloop.steps import run
from clickloop.steps.status import history, status
from clickloop.store.loop import Loop, real_today

SETTINGS = 'signals = { files = ["incoming"], settle_seconds = 0 }\nexperiment.approval = true\n'
IMPATIENT = """
import datetime, clickloop.deploy.approval
clickloop.deploy.approval.OPEN_FOR = datetime.timedelta(seconds=1)
"""


@pytest.fixture
def home(tmp_path):
    """A loop whose first override waits for approval."""
    home, shop = tmp_path / "home", Shop()
    for days in (3, 2, 1):
        shop.write_day(real_today() - timedelta(days), home / "release.json", home / f"incoming/{days}.csv")
    (home / "clickloop.toml").write_text(SETTINGS)
    with Loop.open(home) as loop:
        assert run.run(loop, real_today()) == []
    return home


@pytest.fixture
def airflow(tmp_path, postgres_url, home):
    database = make_url(postgres_url).set(drivername="postgresql+psycopg2").render_as_string(False)
    with stopping_children():
        airflow = LocalAirflow(tmp_path / "airflow", database)
        install(airflow.home, home=home)
        airflow.run("db", "migrate")
        airflow.serve()
        yield airflow


def test_silence_pushes_nothing_and_an_answer_wakes_the_gate(airflow, home):
    api = Api(airflow.url, airflow.password)
    wait_until(lambda: len(api.dags()) == 6)

    # Each task reads the loader afresh, so this shortens the wait of one request only.
    loader = airflow.home / "dags/clickloop_loop_clickloop.py"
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
