"""How each outcome of a step ends its task. The DAGs really run, in one warm process."""

import email.policy
import json
import shutil
import threading
from datetime import date, timedelta
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest

from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.deploy.replay import Replay
from clickloop.simulation import Shop
from clickloop.steps import signals
from clickloop.steps.status import status
from clickloop.steps.views import kept
from clickloop.store.loop import Loop, real_today

MONDAY = date(2026, 3, 2)
TUESDAY, WEDNESDAY, THURSDAY = (MONDAY + timedelta(days) for days in (1, 2, 3))
NOTIFIER = """
[alerts.notifiers.mail]
class = "airflow.providers.smtp.notifications.smtp.SmtpNotifier"
to = "search@example.com"
from_email = "airflow@example.com"
subject = "{{ alert.title }}"
html_content = "{{ alert.text }}"
"""


class Smtp(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354\r\n")
                body = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.taken.append(email.message_from_bytes(body, policy=email.policy.default))
            self.wfile.write(b"250\r\n")


@pytest.fixture(scope="module")
def mail():
    with ThreadingTCPServer(("127.0.0.1", 0), Smtp) as server:
        server.taken, server.daemon_threads = [], True
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def installed(tmp_path_factory, mail):
    with stopping_children():
        airflow = LocalAirflow(tmp_path_factory.mktemp("dags") / "airflow")
        plain = {"disable_ssl": True, "disable_tls": True}
        smtp = {"conn_type": "smtp", "host": "127.0.0.1", "port": mail.server_address[1], "extra": plain}
        airflow.environment["AIRFLOW_CONN_SMTP_DEFAULT"] = json.dumps(smtp)
        site = install(airflow.home)
        airflow.run("db", "migrate")
        yield site, Replay(airflow, site)


@pytest.fixture
def run(installed):
    return installed[1].run


@pytest.fixture(autouse=True)
def home(installed):
    home = installed[0].home
    shutil.rmtree(home, ignore_errors=True)
    (home / "incoming").mkdir(parents=True)
    (home / "clickloop.toml").write_text('[signals]\nfiles = ["incoming"]\nsettle_seconds = 0\n')
    return home


def deliver(home, *days):
    for day in days:
        Shop().write_day(day, home / "release.json", home / f"incoming/{day}.csv")


def drop(home, day, type_):
    file = home / f"incoming/{day}.csv"
    file.write_text("".join(line for line in file.read_text().splitlines(True) if f",{type_}," not in line))


def attempts(result, task):
    return [path.read_text() for path in sorted(Path(result.logs, f"task_id={task}").iterdir())]


def days(home):
    with Loop.open(home) as loop:
        return {day.day: day.status for day in signals.refresh(loop).days}


def test_an_empty_loop_waits_and_never_fails(run):
    assert run("signals").state == "success"
    assert run("judgments").tasks == {"judge": "skipped", "diagnose": "skipped", "measure": "skipped"}
    assert run("gate").tasks == {
        "look": "skipped",
        "watch": "skipped",
        "publish": "success",
        "trigger_training": "skipped",
        "push": "skipped",
        "request_approval": "skipped",
        "alert": "success",
    }
    assert set(run("approval").tasks.values()) == {"skipped"}
    assert run("training").tasks == {"train": "skipped"}
    assert set(run("mining").tasks.values()) == {"skipped"}
    assert run("upkeep").tasks == {"tidy": "success"}


def test_a_worker_without_the_home_fails_and_makes_none(run, home):
    shutil.rmtree(home)
    [log] = attempts(run("judgments"), "judge")
    assert "There is no clickloop home" in log
    assert not home.exists()


def test_a_blocked_day_fails_at_once_and_only_the_runs_that_answer_for_it(run, home):
    deliver(home, MONDAY, TUESDAY)
    drop(home, TUESDAY, "results")

    result = run("signals")
    assert result.tasks == {"pull": "success", "validate": "success", "report": "failed", "alert": "success"}
    [log] = attempts(result, "report")
    assert f"{TUESDAY} is blocked" in log
    assert run("signals").state == "success"
    assert run("signals", first_day=MONDAY, last_day=MONDAY).state == "success"
    assert run("signals", first_day=MONDAY, last_day=TUESDAY).state == "failed"


def test_an_airflow_notifier_hears_once_of_a_blocked_day_and_never_changes_a_runs_state(run, home, mail):
    deliver(home, MONDAY, TUESDAY)
    drop(home, TUESDAY, "results")
    settings = (home / "clickloop.toml").read_text()
    (home / "clickloop.toml").write_text(settings + NOTIFIER.replace("SmtpNotifier", "Mistyped"))
    result = run("signals", today=WEDNESDAY)
    assert (result.state, result.tasks["report"], result.tasks["alert"]) == ("failed",) * 3
    assert "Mistyped cannot be set up" in attempts(result, "alert")[0]
    result = run("signals", today=WEDNESDAY)
    assert (result.state, result.tasks["alert"]) == ("success", "failed")

    # The gate alone notices a silence, a day later than the signals DAG would.
    (home / "clickloop.toml").write_text(settings + NOTIFIER)
    for today in (THURSDAY, THURSDAY + timedelta(1)):
        assert run("gate", today=today).tasks["alert"] == "success"
    assert [message["Subject"] for message in mail.taken] == [
        f"clickloop: {TUESDAY} is blocked",
        "clickloop: Signals have stopped arriving",
    ]
    assert f"clickloop accept {TUESDAY}" in mail.taken[0].get_body().get_content()


def test_an_unreadable_file_fails_the_run_after_the_others_are_validated(run, home):
    deliver(home, MONDAY)
    (home / "incoming/junk.csv").write_bytes(bytes(range(256)))
    result = run("signals")
    assert (result.state, result.tasks["pull"], result.tasks["validate"]) == ("failed", "failed", "success")
    assert "junk.csv" in attempts(result, "pull")[-1]
    assert days(home)[MONDAY] == "passed"


@pytest.mark.parametrize("form", [{"first_day": MONDAY}, {"first_day": TUESDAY, "last_day": MONDAY}])
def test_a_range_that_makes_no_sense_is_refused(run, form):
    [log] = attempts(run("signals", **form), "pull")
    assert "with the earlier one first" in log


def test_a_future_date_is_refused_since_it_would_lock_the_schedule_out(run):
    [log] = attempts(run("gate", today=real_today() + timedelta(2)), "look")
    assert "cannot run in the future" in log
    assert run("gate").state == "success"


def test_the_gate_restores_a_lost_release_even_when_its_look_fails(run, home):
    deliver(home, MONDAY, TUESDAY, WEDNESDAY)
    for dag in ("signals", "judgments", "gate"):
        assert run(dag, today=THURSDAY).state == "success"
    release = (home / "release.json").read_text()
    (home / "release.json").unlink()

    result = run("gate", today=MONDAY)
    assert (result.state, result.tasks["look"], result.tasks["push"]) == (
        "failed",
        "failed",
        "upstream_failed",
    )
    assert "Nobody has been held back" in attempts(result, "watch")[0]
    assert (home / "release.json").read_text() == release


def test_a_log_that_cannot_be_judged_is_still_diagnosed(run, home):
    deliver(home, MONDAY)
    drop(home, MONDAY, "results")
    run("signals")
    result = run("judgments")
    assert (result.state, result.tasks) == (
        "success",
        {"judge": "skipped", "diagnose": "success", "measure": "skipped"},
    )
    assert "missing_results_list: " in attempts(result, "diagnose")[0]
    assert "query_id_as_text" not in attempts(result, "diagnose")[0]


def test_a_diagnosis_does_not_hide_a_blocked_snapshot(run, home):
    deliver(home, MONDAY)
    (home / "expectations").mkdir()
    suite = {
        "name": "judgments",
        "expectations": [{"type": "expect_table_row_count_to_equal", "kwargs": {"value": 0}}],
    }
    (home / "expectations/judgments.json").write_text(json.dumps(suite))
    run("signals")
    result = run("judgments")
    assert (result.state, result.tasks) == (
        "failed",
        {"judge": "failed", "diagnose": "success", "measure": "skipped"},
    )
    assert "judgments suite blocked" in attempts(result, "judge")[0]


def test_a_real_log_reaches_a_published_override_and_a_waiting_gate(run, home, data):
    shutil.copy(data / "clara2/signals.csv.gz", home / "incoming")
    today = date(2026, 3, 25)
    assert run("signals", today=today).tasks["validate"] == "success"
    assert {state for day, state in days(home).items() if day >= date(2026, 1, 22)} == {"passed"}
    assert set(run("judgments", today=today).tasks.values()) == {"success"}
    assert run("gate", today=today).tasks["push"] == "success"
    assert run("gate", today=today).tasks["look"] == "success"

    assert json.loads((home / "release.json").read_text())["experiment"]["pins"]
    with Loop.open(home) as loop:
        now = status(loop).to_json()
        assert (len(kept.quality(loop)), len(kept.diagnosis(loop)["symptoms"])) == (28, 12)
    assert [experiment["verdict"] for experiment in now["experiments"]] == [None]
    assert now["models"] == []
