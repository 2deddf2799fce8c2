"""The wheel, installed outside the checkout, runs the demo and gives an Airflow its DAGs."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from hatchling.builders.wheel import WheelBuilder

from airflow_api import Api, wait_until
from clickloop.deploy.loading import DAGS
from clickloop.deploy.processes import stopping_children

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    """A new environment with the wheel in it. It borrows this one's libraries, but not the checkout."""
    folder = tmp_path_factory.mktemp("wheel")
    [wheel] = WheelBuilder(str(CHECKOUT)).build(directory=str(folder), versions=["standard"])
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    subprocess.run([folder / "venv/bin/pip", "install", "-q", "--no-index", "--no-deps", wheel], check=True)
    [packages] = folder.glob("venv/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "venv/bin"


@contextmanager
def demo(scripts, folder, *options, **environment):
    with stopping_children():
        yield subprocess.Popen(
            [scripts / "clickloop", "demo", *options],
            cwd=folder,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


def working_in(folder):
    processes = psutil.process_iter(["cwd"])
    return [process for process in processes if Path(process.info["cwd"] or "/").is_relative_to(folder)]


def test_the_demo_improves_the_shop_and_leaves_a_private_ui_up_until_ctrl_c(scripts, tmp_path):
    own = {"AIRFLOW_HOME": str(tmp_path / "own-airflow"), "CLICKLOOP_HOME": str(tmp_path / "own-loop")}
    with demo(scripts, tmp_path, "--json", CLICKLOOP_EXPERIMENT__MIN_DAYS="20", **own) as process:
        report = json.loads(process.stdout.readline() or pytest.fail(process.stderr.read()))
        assert [experiment["verdict"] for experiment in report["experiments"][:2]] == ["lose", "win"]
        assert report["experiments"][2]["challenger"] == "model"
        assert [model["experiment"] for model in report["models"]] == ["e2"]
        ndcg = report["true_ndcg"]
        assert min(ndcg["champion"], ndcg["model"]) > ndcg["engine"] > ndcg["rolled_back"]

        passwords = Path(report["ui"]["password_file"])
        assert {path.stat().st_mode & 0o777 for path in (passwords, passwords.with_name("airflow.cfg"))} == {
            0o600
        }
        api = Api(report["ui"]["url"], json.loads(passwords.read_text())["admin"])
        [training] = api.runs("training", "manual")
        assert "Model m1 passed" in api.log(training, "train")
        for view, words in {"overview": "is healthy", "exploration": "Searches explored"}.items():
            assert words in api.session.get(f"{api.url}/clickloop/clickloop/{view}").text
        # The schedule carries on from the simulated days, with no failure and no second model.
        wait_until(lambda: api.runs("gate", "asset_triggered"))
        api.settle()
        assert [run["state"] for run in api.runs("gate", "asset_triggered")] == ["success"]
        assert api.call("GET", "/clickloop/clickloop/status")["models"] == report["models"]
        sockets = [socket for running in working_in(tmp_path) for socket in running.net_connections()]
        assert {socket.laddr.ip for socket in sockets if socket.status == "LISTEN"} == {"127.0.0.1"}

        second = subprocess.run([scripts / "clickloop", "demo"], cwd=tmp_path, capture_output=True, text=True)
        assert (second.returncode, "A demo is running" in second.stderr) == (1, True)

        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert working_in(tmp_path) == []
    assert [path.name for path in tmp_path.iterdir()] == [".clickloop-demo"]


def test_a_demo_stopped_midway_leaves_no_process_and_can_start_again(scripts, tmp_path):
    for stop, moment in [(signal.SIGTERM, "migrate"), (signal.SIGINT, "clickloop.deploy.replay")]:
        with demo(scripts, tmp_path, "--no-ui") as process:
            children = psutil.Process(process.pid).children
            wait_until(lambda: any(moment in child.cmdline() for child in children()))  # noqa: B023
            process.send_signal(stop)
            assert process.wait(30) == 130
            assert "Traceback" not in process.stderr.read()
            assert working_in(tmp_path) == []


def test_the_demo_leaves_alone_a_folder_that_it_did_not_make(scripts, tmp_path):
    (tmp_path / "airflow").mkdir()
    with demo(scripts, tmp_path, "--folder", ".") as process:
        assert process.wait(60) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["airflow"]


def test_after_init_airflow_lists_the_dags_and_the_plugin(scripts, tmp_path):
    def run(*command):
        environment = {**os.environ, "AIRFLOW_HOME": str(tmp_path), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    python = scripts / "python"
    assert str(scripts.parent) in run(
        python, "-c", "from clickloop import bundle; print(bundle.folder('dags'))"
    )
    dags = json.loads(run(scripts / "clickloop", "init", tmp_path, "--json"))["dags"]
    run(python, "-m", "airflow", "db", "migrate")
    listed = run(python, "-m", "airflow", "dags", "list", "--local", "--output", "plain")
    assert [dag in listed for dag in dags] == [True] * len(DAGS)
    assert "/clickloop" in run(python, "-m", "airflow", "plugins", "--output", "json")
