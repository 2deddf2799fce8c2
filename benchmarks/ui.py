"""How fast each view answers from a real API server, and how fast each DAG file parses."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import duckdb
import requests

from clickloop import bundle
from clickloop.deploy.install import install
from clickloop.deploy.loading import DAGS
from clickloop.deploy.local_airflow import USER, LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.steps import diagnosis, ingest, judgments, push
from clickloop.steps.views import kept
from clickloop.store import experiments, releases, tables
from clickloop.store.ledger import now
from clickloop.store.loop import Loop, real_today

REPEATS = 9
# 105,000 queries of ten results in the last four weeks. For a fifth of them users prefer the third result,
# which earns pins. Earlier days are small, and one day has no lists, so that it is blocked.
SIGNALS = """
with searches as (
    select n, if(n < 105000, n, n % 20000) as query, 1 + hash(n) % 28 as age from range(305000) as numbers (n)
    union all select n, n % 1000, 29 + n % 337 from range(305000, 338700) as numbers (n)
    union all select n, n % 1000, 10 from range(400000, 405000) as numbers (n)
),
signals as (
    select n, age, 'query' as type, 'query number ' || query as target from searches
    union all select n, age, 'results', array_to_string([query * 10 + r for r in range(10)], ',')
        from searches where n < 400000
    union all select n, age, 'click', (query * 10 + if(query < 20000, 2, hash(n) % 4))::varchar from searches
        where query < 20000 or n % 3 = 0
)
select n as query_id, $today - age::int + to_seconds(n % 80000) as "timestamp",
    'u' || n as user_id, type, target
from signals
"""

PARSE = """
import json, os, sys, time
from pathlib import Path
from airflow.dag_processing.dagbag import BundleDagBag
from airflow.sdk import DAG, task
calls = []
sys.addaudithook(lambda event, _: event in ("sqlite3.connect", "socket.connect") and calls.append(event))
for path in map(Path, sys.argv[1:]):
    if not os.fork():
        started = time.perf_counter()
        bag = BundleDagBag(dag_folder=path, bundle_path=path.parent, bundle_name="dags-folder")
        assert bag.dags, bag.import_errors
        print("parsed", json.dumps([path.name, time.perf_counter() - started, len(calls)]), flush=True)
        os._exit(0)
    assert not os.wait()[1]
"""


def build(loop: Loop, log: Path) -> None:
    """Days, judgments, pins and the diagnosis come from the real steps."""
    today = real_today()
    with duckdb.connect() as db:
        db.execute(f"copy ({SIGNALS}) to $out", {"today": today, "out": str(log)})
    ingest.ingest(loop, [log])
    print(f"{judgments.judge(loop, today).summary['judgments']:,} judgments")
    write_a_year(loop, push.push(loop, today))
    kept.keep_diagnosis(loop, diagnosis.diagnose(loop))
    newest = kept.keep_quality(loop)
    loop.ledger.set("quality", [newest | {"day": str(today - timedelta(age))} for age in range(365, 0, -1)])


def write_a_year(loop: Loop, first: experiments.Experiment) -> None:
    """A win and a model each week, written straight into the ledger."""
    experiments.update(loop, first, verdict="inconclusive", decided_by="gate")
    wins = []
    for number in range(2, 54):
        start = real_today() - timedelta(7 * (54 - number))
        figures = {"lift": 0.05, "low": 0.01, "high": 0.09, "users": 20_000}
        looks = [{"day": str(start + timedelta(day)), **figures} for day in range(28)]
        ended = {"running": None, "verdict": "win", "decided_by": "gate", "detail": {"looks": looks}}
        won = replace(first, id=f"e{number}", number=number, started_on=start, **figures, **ended)
        loop.ledger.run(tables.experiments.insert().values(vars(won)))
        card = {"snapshot": won.snapshot, "experiment": won.id, "training_set": "t1", "rows": 1, "queries": 1}
        card |= {"features": [], "importances": {f"feature {n}": 0.02 for n in range(50)}}
        model = dict.fromkeys(("fingerprint", "suite", "path"), "") | {"problems": [], "warnings": []}
        model |= {"id": f"m{number}", "hop": "model", "number": number, "key": won.id, "at": now()}
        loop.ledger.run(tables.outputs.insert().values(**model, summary=card))
        wins = [*wins, {"id": won.id, "on": str(start + timedelta(7))}]
        releases.issue(loop, f"{won.id}'s verdict is win.", releases.Standing(won.treatment, wins))
        for _ in range(20):
            loop.ledger.record("pause", "")


def time_views(airflow: LocalAirflow) -> None:
    session = requests.Session()
    session.trust_env = False
    signed = session.post(f"{airflow.url}/auth/token", json={"username": USER, "password": airflow.password})
    session.cookies["_token"] = signed.json()["access_token"]
    session.get(f"{airflow.url}/api/v2/dags")
    blocked = f"signals?day={real_today() - timedelta(10)}"
    searches = ("judgments", "judgments?q=number+77", "judgments?q=query+number+7", "judgments?q=qeury+7")
    print(f"| view | first | median of {REPEATS} more |")
    for view in (
        "overview",
        "signals",
        blocked,
        *searches,
        "experiments",
        "models",
        "exploration",
        "diagnosis",
        "history",
    ):
        taken = []
        for _ in range(1 + REPEATS):
            started = time.perf_counter()
            session.get(f"{airflow.url}/clickloop/clickloop/{view}").raise_for_status()
            taken.append(1000 * (time.perf_counter() - started))
        print(f"| `{view}` | {taken[0]:.0f} ms | {statistics.median(taken[1:]):.0f} ms |", flush=True)


def time_parsing(airflow: LocalAirflow, home: Path) -> None:
    paths = [*(bundle.folder("dags") / f"{name}.py" for name in DAGS), *(airflow.home / "dags").glob("*.py")]
    environment = airflow.environment | {"CLICKLOOP_HOME": str(home)}
    printed = subprocess.check_output([sys.executable, "-c", PARSE, *paths], env=environment, text=True)
    print("| DAG file | parse | connections |")
    for line in printed.splitlines():
        if line.startswith("parsed "):
            print("| `{}` | {:.2f} s | {} |".format(*json.loads(line.removeprefix("parsed "))))


def main() -> None:
    """Name a folder to keep the loop there, and to use it again."""
    with tempfile.TemporaryDirectory() as scratch, stopping_children():
        home = Path(sys.argv[1] if sys.argv[1:] else scratch, "loop")
        if not home.exists():
            with Loop.open(home) as loop:
                build(loop, Path(scratch, "signals.csv"))
        airflow = LocalAirflow(Path(scratch, "airflow"))
        install(airflow.home, home=home)
        time_parsing(airflow, home)
        airflow.run("db", "migrate")
        airflow.serve("api-server")
        time_views(airflow)


if __name__ == "__main__":
    main()
