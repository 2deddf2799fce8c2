"""A private Airflow on the loopback interface, which shares nothing with any other on the machine."""

import base64
import configparser
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import requests

from clickloop.deploy import processes
from clickloop.deploy.processes import HOST
from clickloop.errors import Unavailable

USER = "admin"
START_SECONDS = 120

# By default the scheduler and the triggerer would serve their logs on every interface.
SERVICES = {
    "api-server": [],
    "dag-processor": [],
    "scheduler": ["--skip-serve-logs"],
    "triggerer": ["--skip-serve-logs"],
}


class LocalAirflow:
    """Call its methods inside `processes.stopping_children()`."""

    def __init__(self, home: Path, database_url: str | None = None) -> None:
        self.home = home
        self.port = processes.free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.password = secrets.token_urlsafe(12)
        self.password_file = home / "passwords.json"
        self.environment = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "CLICKLOOP_"))},
            "AIRFLOW_HOME": str(home),
            # Tasks call the API server, and must not do so through a proxy.
            "no_proxy": HOST,
        }
        self._services: dict[str, subprocess.Popen[str]] = {}
        home.mkdir(mode=0o700, parents=True)
        self._configure(database_url or f"sqlite:///{home / 'airflow.db'}")

    def log(self, name: str) -> Path:
        return self.home / f"{name}.log"

    def run(self, *arguments: str) -> None:
        """Run an `airflow` command to its end."""
        if self._start(*arguments).wait():
            raise Unavailable(f"`airflow {' '.join(arguments)}` failed. See {self.log(arguments[0])}.")

    def unpause(self) -> None:
        self.run("dags", "unpause", "--yes", "--treat-dag-id-as-regex", ".")

    def serve(self, *names: str) -> None:
        """Start these services, or all of them, in order."""
        for name in names or SERVICES:
            self._services[name] = self._start(name, *SERVICES[name])
            if name == "api-server":
                self._await_api()  # A task that started before it would fail.

    def _await_api(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        with requests.Session() as session:
            session.trust_env = False
            while time.monotonic() < deadline:
                self.check()
                with suppress(requests.RequestException):
                    if session.get(f"{self.url}/api/v2/monitor/health", timeout=5).ok:
                        return
                time.sleep(0.5)
        raise Unavailable(f"Airflow did not answer in {START_SECONDS} s. See {self.log('api-server')}.")

    def check(self) -> None:
        for name, service in self._services.items():
            if service.poll() is not None:
                raise Unavailable(f"Airflow's {name} has stopped. See {self.log(name)}.")

    def _start(self, *arguments: str) -> subprocess.Popen[str]:
        command = [sys.executable, "-m", "airflow", *arguments]
        return processes.start(command, self.environment, self.log(arguments[0]))

    def _configure(self, database_url: str) -> None:
        sections = {
            "core": {
                "load_examples": "False",
                "parallelism": "2",
                "default_task_retry_delay": "10",
                "execution_api_server_url": f"{self.url}/execution/",
                "simple_auth_manager_users": f"{USER}:admin",
                "simple_auth_manager_passwords_file": str(self.password_file),
                "fernet_key": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
            },
            "database": {"sql_alchemy_conn": database_url},
            "api": {
                "host": HOST,
                "port": str(self.port),
                "base_url": self.url,
                "workers": "1",
                "secret_key": secrets.token_urlsafe(32),
            },
            "api_auth": {"jwt_secret": secrets.token_urlsafe(64)},
        }
        config = configparser.ConfigParser()
        for section, options in sections.items():
            config[section] = {key: value.replace("%", "%%") for key, value in options.items()}
        config_file = self.home / "airflow.cfg"
        for private in (config_file, self.password_file):
            private.touch(mode=0o600)
        with config_file.open("w") as file:
            config.write(file)
        self.password_file.write_text(json.dumps({USER: self.password}))
