"""An Airflow finds the DAGs, and parsing them is cheap."""

import json
import subprocess
import sys

from clickloop import bundle
from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow

NAMES = ("signals", "judgments", "gate", "approval", "training", "mining", "upkeep")

PARSE = """
import json, sys
from airflow.dag_processing.dagbag import BundleDagBag
from pathlib import Path
calls = []
sys.addaudithook(lambda event, _: event in ("sqlite3.connect", "socket.connect") and calls.append(event))
bag = BundleDagBag(dag_folder=sys.argv[1], bundle_path=Path(sys.argv[1]), bundle_name="dags-folder")
errors = [*bag.import_errors.values(), *calls]
print(json.dumps({"dags": [*bag.dags], "errors": errors, "modules": [*sys.modules]}))
"""


def parse(folder, environment):
    done = subprocess.run(
        [sys.executable, "-c", PARSE, folder], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    parsed = json.loads(done.stdout.splitlines()[-1])
    assert parsed["errors"] == []
    assert not {"clickloop.store", "duckdb", "great_expectations", "lightgbm"} & set(parsed["modules"])
    return set(parsed["dags"])


def test_two_loops_share_one_airflow_and_broken_settings_do_not_hide_their_dags(tmp_path):
    airflow = LocalAirflow(tmp_path / "it's 100% airflow")
    install(airflow.home, name="shop")
    (install(airflow.home, name="docs").home / "clickloop.toml").write_text("not toml")
    dags = parse(airflow.home / "dags", airflow.environment)
    assert dags == {f"{loop}_{name}" for loop in ("shop", "docs") for name in NAMES}


def test_the_checkouts_folder_is_a_dags_folder_for_the_home_in_the_environment(tmp_path):
    airflow = LocalAirflow(tmp_path / "airflow")
    (tmp_path / "clickloop.toml").write_text('name = "shop"')
    dags = parse(bundle.folder("dags"), {**airflow.environment, "CLICKLOOP_HOME": str(tmp_path)})
    assert dags == {f"shop_{name}" for name in NAMES}
