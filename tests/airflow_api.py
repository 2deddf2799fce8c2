"""Drives a running Airflow through its REST API, as a signed-in user."""

import time

import requests

from clickloop.deploy.loading import DAGS

UNFINISHED = ("queued", "running")


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.5)
    return result


class Api:
    def __init__(self, url, password, loop="clickloop"):
        self.url, self.loop = url, loop
        self.session = requests.Session()
        self.session.trust_env = False
        token = self.call("POST", "/auth/token", username="admin", password=password)["access_token"]
        self.session.headers["Authorization"] = f"Bearer {token}"

    def call(self, method, path, **body):
        response = self.session.request(method, self.url + path, json=body or None, timeout=60)
        assert response.ok, response.text
        return response.json()

    def parsed(self):
        found = {dag["dag_id"] for dag in self.call("GET", "/api/v2/dags")["dags"]}
        return {f"{self.loop}_{name}" for name in DAGS} <= found

    def unpause(self, *names, paused=False):
        for name in names:
            self.call("PATCH", f"/api/v2/dags/{self.loop}_{name}", is_paused=paused)

    def trigger(self, name, **params):
        conf = {key: str(value) for key, value in params.items()}
        return self.call("POST", f"/api/v2/dags/{self.loop}_{name}/dagRuns", logical_date=None, conf=conf)

    def runs(self, name, run_type=None):
        runs = self.call("GET", f"/api/v2/dags/{self.loop}_{name}/dagRuns?limit=100")["dag_runs"]
        return [run for run in runs if run_type in (None, run["run_type"])]

    def finish(self, run):
        """Wait for the run to end, and return the state of each task."""
        wait_until(lambda: self.call("GET", _path(run))["state"] not in UNFINISHED)
        tasks = self.call("GET", f"{_path(run)}/taskInstances")["task_instances"]
        return {task["task_id"]: task["state"] for task in tasks}

    def open_requests(self):
        found = self.call("GET", f"/api/v2/dags/{self.loop}_approval/dagRuns/~/hitlDetails")["hitl_details"]
        waiting = ("awaiting_input", "deferred")
        return [one for one in found if one["task_instance"]["state"] in waiting]

    def answer(self, request, option):
        path = f"{_path(request['task_instance'])}/taskInstances/ask/-1/hitlDetails"
        self.call("PATCH", path, chosen_options=[option], params_input={})

    def log(self, run, task):
        return str(self.call("GET", f"{_path(run)}/taskInstances/{task}/logs/1")["content"])

    def settle(self):
        """Wait until no run is under way, twice in a row, since one DAG takes a moment to wake the next."""

        def idle():
            runs = self.call("GET", "/api/v2/dags/~/dagRuns?state=queued&state=running")
            return not any(run["dag_id"].startswith(f"{self.loop}_") for run in runs["dag_runs"])

        wait_until(lambda: idle() and not time.sleep(3) and idle(), seconds=300)


def _path(run):
    return f"/api/v2/dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"
