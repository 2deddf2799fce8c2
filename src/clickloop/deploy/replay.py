"""Runs a loop's DAGs on demand, in one warm process.

Under a scheduler each task spends seconds on imports: nothing in a day, but too much for days in a minute.
The runs are recorded in Airflow's database like any other.
"""

import json
import os
import signal
import sys
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from clickloop.deploy import processes
from clickloop.deploy.loading import load_dags
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.site import Site
from clickloop.errors import Unavailable


@dataclass(frozen=True)
class Run:
    state: str
    tasks: dict[str, str]
    logs: str


class Replay:
    """Make it inside `processes.stopping_children()`."""

    def __init__(self, airflow: LocalAirflow, site: Site) -> None:
        self._log = airflow.log("replay")
        command = [sys.executable, "-m", __name__, site.name, str(site.home), site.schedule]
        # A retry would hold the caller up for minutes.
        environment = {**airflow.environment, "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "0"}
        self._process = processes.start(command, environment, self._log, piped=True)

    def run(self, dag: str, **params: date) -> Run:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([dag, params], default=str), file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            raise Unavailable(f"The process that runs the DAGs has stopped. See {self._log}.")
        return Run(**json.loads(reply))


def _serve(site: Site) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    _send_output_to(sys.stderr.fileno())
    for request in sys.stdin:
        name, params = json.loads(request)
        # A run leaves its params in the DAG and its own handler on SIGTERM. Neither may reach the next.
        dag = load_dags(site)[name]
        for task in dag.tasks:
            task.on_execute_callback = [_start_task_log]
        run = dag.test(logical_date=None, run_conf=params)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        _send_output_to(sys.stderr.fileno())
        tasks = {task.task_id: task.state for task in run.get_task_instances()}
        print(json.dumps(asdict(Run(run.state, tasks, str(_logs_of(run))))), file=replies, flush=True)


def _start_task_log(context: Any) -> None:
    """`DAG.test` logs to standard output. Put each task's share where the UI looks for it."""
    task = context["ti"]
    path = _logs_of(task) / f"task_id={task.task_id}" / f"attempt={task.try_number}.log"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as log:
        _send_output_to(log.fileno())


def _logs_of(run: Any) -> Path:
    return Path(os.environ["AIRFLOW_HOME"], "logs", f"dag_id={run.dag_id}", f"run_id={run.run_id}")


def _send_output_to(descriptor: int) -> None:
    sys.stdout.flush()
    os.dup2(descriptor, sys.stdout.fileno())


if __name__ == "__main__":
    _serve(Site(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
