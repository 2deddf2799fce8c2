"""Times clickloop beside its peers, command by command, and for a large shop. FOLDER holds the logs."""

import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import command
import duckdb
from synthetic import DAYS, START, Log
from timing import Home, Timed, python, row

from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.deploy.replay import Replay

PEERS = Path(__file__).with_name("peers")
RECIPE = '[judgments]\nmodel = "sdbn"\nprior = [15, 20]\nclicks = "any"\n'
# A verdict after one day, so that training is timed too.
HASTY = """
signals = { files = "incoming", settle_seconds = 0 }
experiment = { min_days = 1, first_share = 1 }
training = { features = "features.csv" }
"""
SHAPES = {
    "10k": Log(10_000, hot=0.1),
    "1m": Log(1_000_000, hot=0.1),
    "10m": Log(10_000_000, hot=0.1),
    "10k-deep": Log(10_000, 100, 0.1),
    "1m-deep": Log(1_000_000, 100, 0.1),
    "10m-deep": Log(10_000_000, 100, 0.1),
}


def peers(folder: Path) -> None:
    """The machine's speed drifts, so every round runs each of them, and the medians are compared."""
    log, rounds = Log(3_000_000), defaultdict(list)
    month, day = log.write(folder / "month.csv"), log.write(folder / "day.csv", range(DAYS, DAYS + 1))
    scripts = ["pandas", *["postgres"] * ("CLICKLOOP_TEST_POSTGRES" in os.environ), "duckdb"]
    for _ in range(3):
        for name in scripts:
            rounds[name].append(python(PEERS / f"{name}_script.py", month, folder / f"{name}.csv"))
        for name, settings in {"sdbn": RECIPE, "default": ""}.items():
            home = Home.new(folder / "home", settings)
            rounds[name].append(home("ingest", month) + home("judge", "--out", folder / f"{name}.csv"))
            rounds[f"{name}, one day more"].append(
                home("ingest", day) + home("judge", "--out", folder / "out.csv")
            )
    medians = {name: sorted(times, key=lambda one: one.seconds)[1] for name, times in rounds.items()}
    row(
        "3 million searches",
        "median",
        "all",
        "CPU-seconds",
        "GB",
        "times pandas' speed",
        "same counts as pandas",
    )
    for name, one in medians.items():
        same = f"{_agreement(folder, name):.3%}" if name in (*scripts, "sdbn") else ""
        every = ", ".join(f"{each.seconds:.1f}" for each in rounds[name])
        ratio = f"{medians['pandas'].seconds / one.seconds:.1f}"
        row(
            name, f"{one.seconds:.1f} s", every, f"{one.cpu_seconds:.0f}", f"{one.gigabytes:.2f}", ratio, same
        )


def _agreement(folder: Path, name: str) -> float:
    return duckdb.execute(
        "select avg(coalesce((one.clicks, one.examines) = (other.clicks, other.examines) "
        "and one.clicks is not null and other.clicks is not null, false)::int) "
        "from read_csv($1) as one full join read_csv($2) as other using (query, doc_id)",
        [str(folder / "pandas.csv"), str(folder / f"{name}.csv")],
    ).fetchall()[0][0]


def growth(folder: Path) -> None:
    row("searches", "format", "ingest", "signals", "judge", "in all", "CPU-seconds")
    for searches, suffix in ((1_000_000, "jsonl"), (1_000_000, "csv"), (10_000_000, "csv")):
        log, home = Log(searches).write(folder / f"month.{suffix}"), Home.new(folder / "home")
        steps = home("ingest", log), home("signals"), home("judge", "--out", folder / "out.csv")
        total = steps[0] + steps[1] + steps[2]
        row(f"{searches:,}", suffix, *steps, total, f"{total.cpu_seconds:.0f}")
        log.unlink()


def spark(folder: Path) -> None:
    """Spark on this machine's cores. The difference between the sizes is its cost without start-up."""
    settings = '[compute]\nspark = "local[*]"\nspark_config = { "spark.driver.memory" = "6g" }\n'
    row("searches, on Spark", "signals", "judge")
    for searches in (10_000, 2_000_000):
        home = Home.new(folder / "home", settings)
        home("ingest", Log(searches * DAYS).write(folder / "day.csv", range(1)))
        row(f"{searches:,}", *(f"{home(step).seconds:.0f} s" for step in ("signals", "judge")))


def commands(folder: Path) -> None:
    """BENCH_SHAPES picks among the logs."""
    for shape in os.environ.get("BENCH_SHAPES", " ".join(SHAPES)).split():
        home = Home.new(folder / "home", HASTY)
        for steps in (_commands, _dags):
            for name, timed in steps(folder, SHAPES[shape], home):
                row(shape, name, timed)


def _commands(folder: Path, log: Log, home: Home) -> Iterator[tuple[str, object]]:
    def each(*lines: str) -> Iterator[tuple[str, Timed]]:
        for line in lines:
            words = [folder / word if word.endswith(".csv") else word for word in line.split()]
            yield line.split(" --")[0].removesuffix(".csv") or line, home(*words)

    log.write(folder / "month.csv")
    log.write_truth(home.path / "features.csv", folder / "labels.csv")
    (home.path / "incoming").mkdir()
    yield from each("--help", "ingest month.csv", "signals", "judge --out out.csv", "diagnose")
    yield "explain", home("explain", "query number 1")
    yield from each("evaluate --labels labels.csv", "searches --out out.csv")
    yield "run, the first push", home("run", "--today", START + timedelta(DAYS))
    yield "run, with nothing to do", home("run", "--today", START + timedelta(DAYS))
    _deliver(log, home, DAYS)
    turn = home("run", "--today", START + timedelta(DAYS + 1), "--json")
    status = json.loads(turn.out)
    yield f"run, a day later ({[one['verdict'] for one in status['experiments']]})", turn
    yield "train", home("train", refusable=True)
    if status["models"]:
        yield "score", home("score", home.path / "features.csv", "--out", folder / "out.csv")
        yield from each("export training-set --out out.csv")
    yield from each(*(f"export {what} --out out.csv" for what in ("boosts", "affinities", "related")))
    yield from each("status", "history", "exploration", "veto x", "vetoes", "pause", "off", "resume")
    yield from each(f"exclude {START} --reason timing", f"accept {START} --reason timing", "upkeep")


def _dags(folder: Path, log: Log, home: Home) -> Iterator[tuple[str, object]]:
    """One more day, through `DAG.test` in one process. A scheduler adds its start-up to each task."""
    shutil.rmtree(folder / "airflow", ignore_errors=True)
    airflow, today = LocalAirflow(folder / "airflow"), {"today": START + timedelta(DAYS + 2)}
    site = install(airflow.home, home=home.path)
    airflow.run("db", "migrate")
    _deliver(log, home, DAYS + 1)
    with stopping_children():
        replay = Replay(airflow, site)
        replay.run("approval")  # It pays for the imports.
        for dag in ("signals", "judgments", "gate", "approval", "training", "mining", "upkeep"):
            started = time.perf_counter()
            run = replay.run(dag, **today if dag in ("signals", "judgments", "gate", "mining") else {})
            failed = [task for task, state in run.tasks.items() if state == "failed"]
            yield (
                f"the {dag} DAG",
                f"{time.perf_counter() - started:.1f} s" + f", failed: {failed}" * bool(failed),
            )
    yield "rollback", home("rollback")


def _deliver(log: Log, home: Home, day: int) -> None:
    log.write(home.path / f"incoming/{day}.csv", range(day, day + 1), home.path / "release.json")


def shop(folder: Path) -> None:
    """Two million searches a day, under default settings. The first 27 days are stored once, and kept."""
    log, base = Log(2_000_000 * DAYS), Home(folder / "shop")
    if not (base.path / "stored").exists():
        base = Home.new(base.path, 'signals = { files = "incoming", settle_seconds = 0 }')
        (base.path / "incoming").mkdir()

        def store(day: int) -> None:
            base("ingest", file := log.write(folder / f"{day}.csv", range(day, day + 1)))
            file.unlink()

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(store, range(DAYS - 1)))
        row("joining 27 days", base("signals"))
        (base.path / "stored").touch()
    home = Home.new(folder / "home")
    shutil.copytree(base.path, home.path, ignore=shutil.ignore_patterns("store"), dirs_exist_ok=True)
    shutil.copytree(base.path / "store", home.path / "store", copy_function=os.link)
    for day, what in ((DAYS - 1, "the first push"), (DAYS, "a look at its experiment")):
        _deliver(log, home, day)
        turn = home("run", "--today", START + timedelta(day + 1), "--json")
        row(
            f"a daily run, with {what}",
            turn,
            f"{turn.cpu_seconds:.0f} CPU-s",
            json.loads(turn.out)["waiting_for"][0],
        )
    row("a run with nothing to do", home("run", "--today", START + timedelta(DAYS + 1)))
    row("status", home("status"))
    row("upkeep", home("upkeep"))
    parts = {name: f"store/{name}/**/*" for name in ("batches", "signals", "judgments")}
    for name, pattern in (
        parts | {"ledger": "ledger.db*", "release": "release.json", "CSV a day": "incoming/28.csv"}
    ).items():
        row(name, f"{home.gigabytes(pattern):.3f} GB")
    row("forget 1,000 users", home("forget", *(f"u{number}" for number in range(1000))))


if __name__ == "__main__":
    command.run(str(__doc__), peers, growth, shop, spark, commands)
