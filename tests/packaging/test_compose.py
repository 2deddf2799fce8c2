"""The compose file is checked by Compose itself, and its commands run natively. No container is started."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from sqlalchemy import make_url

from airflow_api import Api, wait_until
from clickloop.deploy import processes

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture
def project(tmp_path):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not on PATH")
    for name in ("docker-compose.yaml", "Makefile"):
        shutil.copy(CHECKOUT / name, tmp_path)
    return tmp_path


def config(project):
    command = [shutil.which("docker-compose"), "config", "--format", "json"]
    return subprocess.run(command, cwd=project, env={"HOME": str(project)}, capture_output=True, text=True)


def services(project):
    subprocess.run(["make", ".env", f"PYTHON={sys.executable}"], cwd=project, check=True)
    return json.loads(config(project).stdout)["services"]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_nothing_starts_without_generated_secrets(project):
    refused = config(project)
    assert refused.returncode != 0
    assert "run make .env" in refused.stderr


def test_the_secrets_are_private_and_the_only_port_is_on_loopback(project):
    ports = [port for service in services(project).values() for port in service.get("ports", [])]
    assert [(port["host_ip"], port["target"]) for port in ports] == [("127.0.0.1", 8080)]
    assert (project / ".env").stat().st_mode & 0o777 == 0o600


def test_its_commands_bring_up_an_airflow_that_runs_the_signals_dag(project, postgres_url):
    stack = services(project)
    settings = stack["init"]["environment"]
    port = processes.free_port()
    # What the containers' names, mounts and ports are on this machine.
    native = {
        settings["CLICKLOOP_LEDGER__URL"]: make_url(postgres_url)
        .set(drivername="postgresql+psycopg2")
        .render_as_string(False),
        "api-server:8080": f"127.0.0.1:{port}",
        "0.0.0.0": "127.0.0.1",
        "/opt/airflow": str(project / "volume"),
        "/incoming": str(project / "incoming"),
        "$$": "$",
    }

    def translate(text):
        for inside, outside in native.items():
            text = text.replace(inside, outside)
        return str(port) if text == "8080" else text

    def start(name):
        environment = {key: translate(value) for key, value in stack[name]["environment"].items()}
        environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return processes.start(
            [*map(translate, stack[name]["command"])], environment, project / f"{name}.log"
        )

    with processes.stopping_children():
        assert start("init").wait() == 0, (project / "init.log").read_text()
        start("api-server")
        wait_until(lambda: listening(port))
        api = Api(f"http://127.0.0.1:{port}", settings["AIRFLOW_ADMIN_PASSWORD"])
        for name in stack.keys() - {"init", "postgres", "api-server"}:
            start(name)
        wait_until(api.parsed)
        [daily] = wait_until(lambda: api.runs("signals"))
        assert set(api.finish(daily).values()) == {"success"}
