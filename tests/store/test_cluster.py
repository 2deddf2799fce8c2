"""A home in a real S3 server, and hops on a real Spark cluster, must give what one machine gives."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import uuid
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
import requests
from upath import UPath

import logs
import messy
import sites
from clickloop.deploy.processes import free_port
from clickloop.simulation import Shop
from clickloop.store import days, newest, snapshots
from clickloop.store.loop import Loop
from clickloop_client import Client
from servers import JVM, answers

# The larger logs take some minutes each.
LOGS = ["messy", *["clara2", "simulator"] * bool(os.environ.get("CLICKLOOP_TEST_PARITY"))]
SMALL_CLUSTER = {
    "spark.driver.host": "127.0.0.1",
    "spark.sql.shuffle.partitions": 2,
    "spark.sql.codegen.wholeStage": False,
    "spark.driver.extraJavaOptions": JVM,
    "spark.executor.extraJavaOptions": JVM,
}


@pytest.fixture
def bucket(s3, monkeypatch):
    for name, value in s3.items():
        monkeypatch.setenv(name, value)
    return UPath(f"s3://loops/{uuid.uuid4().hex}", use_listings_cache=False)


def clickloop(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-m", "clickloop", *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert "Traceback" not in done.stderr, done.stderr[-3000:]
    return done


def stored_text(bucket):
    tables = [path for path in bucket.rglob("*") if path.suffix == ".parquet"]
    return "".join(pd.read_parquet(str(path)).to_csv() for path in tables)


def test_workers_that_share_no_disk_run_the_whole_loop(bucket, postgres_url, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_LEDGER__URL", postgres_url)
    monkeypatch.setenv("CLICKLOOP_STORAGE__URL", str(bucket))
    monkeypatch.setenv("CLICKLOOP_SETTINGS", str(tmp_path / "clickloop.toml"))
    (tmp_path / "clickloop.toml").write_text(
        f'signals.files = "{bucket}-logs/*.csv"\ntraining.serving = "sidecar"\n{sites.SETTINGS}'
    )
    logs.features(tmp_path / "features.csv")
    drop, release = UPath(f"{bucket}-logs"), tmp_path / "downloaded.json"

    def worker(*arguments, **options):
        shutil.rmtree(tmp_path / "home", ignore_errors=True)
        return cli(*arguments, **options)

    for turn in (0, 3):
        rows = [row for on in range(turn, turn + 3) for row in logs.traffic(on, release)]
        (drop / f"{turn}.csv").write_bytes(logs.write(rows).read_bytes())
        status = worker("run", "--today", logs.day(turn + 3), "--json").json
        release.write_bytes(UPath(status["release"]).read_bytes())
    assert (sites.verdicts(status), status["release"]) == (["win", None], f"{bucket}/release.json")
    assert [path.name for path in (tmp_path / "home").rglob("*") if path.is_file()] == []
    worker("score", "features.csv", "--out", "scores.csv")
    assert max(logs.read("scores.csv"), key=lambda row: float(row["score"]))["doc_id"] == "c"
    for what in ("boosts", "affinities", "related", "training-set"):
        worker("export", what, "--out", f"{what}.csv")
    assert {row["doc_id"] for row in logs.read("boosts.csv")} >= {"c"}
    assert worker("diagnose", "--json").json["measurements"]["results_list_completeness"] == 1

    port = free_port()
    command = [sys.executable, "-m", "clickloop", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | {"CLICKLOOP_HOME": str(tmp_path / "sidecar")}) as sidecar:
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 60
            while not answers(f"{url}/release.json"):
                assert time.monotonic() < deadline
                time.sleep(0.2)
            client = Client(f"{url}/release.json", refresh_seconds=None)
            assert client.rank("query 1", logs.DOCS).results[0] == "c"
            assert [requests.get(f"{url}/{name}", timeout=10).ok for name in client.release.files] == [True]
            sent = [
                dict(zip(logs.COLUMNS, row, strict=True)) for row in logs.search("sent", user="through-http")
            ]
            assert requests.post(f"{url}/signals", json=sent, timeout=10).json()["accepted"] == 2
        finally:
            sidecar.send_signal(signal.SIGTERM)
    worker("signals")
    assert "through-http" in stored_text(bucket)

    worker("forget", "through-http")
    (bucket / "store/judgments/left-by-a-crash/judgments.parquet").write_bytes(b"half")
    assert worker("upkeep", "--json").json["files"] == 1
    assert "through-http" not in stored_text(bucket)
    assert sites.verdicts(worker("run", "--today", logs.day(6), "--json").json) == ["win", None]

    (drop / "bad.csv").write_text("name,price\ntv,3\n")
    assert f"{drop}/bad.csv lacks the column" in worker("signals", code=2).err


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong", "could not be read or written"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:{closed}", "Could not connect"),
        ("CLICKLOOP_STORAGE__URL", "s3://key:secret@loops/home", "keys in the environment"),
        ("CLICKLOOP_COMPUTE__SPARK", "spark://127.0.0.1:{closed}", "does not answer"),
    ],
)
def test_a_store_or_cluster_that_cannot_be_used_is_named(bucket, home, variable, value, cause):
    (home.parent / "logs").mkdir()
    logs.write(logs.healthy(0), "logs/day.csv")
    environment = {
        "CLICKLOOP_STORAGE__URL": str(bucket),
        "CLICKLOOP_SIGNALS__FILES": str(home.parent / "logs"),
        "CLICKLOOP_SIGNALS__SETTLE_SECONDS": "0",
        "AWS_MAX_ATTEMPTS": "1",
    }
    done = clickloop("signals", **environment | {variable: value.format(closed=free_port())})
    assert (done.returncode, cause in done.stderr, "secret" in done.stderr) == (2, True, False), done.stderr


def test_a_loop_moves_to_a_bucket_only_with_all_of_its_files(bucket, home, cli, monkeypatch):
    cli("ingest", logs.write(logs.healthy(0)))
    with monkeypatch.context() as moved:
        moved.setenv("CLICKLOOP_STORAGE__URL", str(bucket))
        bucket.fs.put(str(home / "home.id"), str(bucket / "home.id"))
        assert "1 of them are not in s3://" in cli("status", code=2).err
        bucket.fs.put(str(home / "store"), str(bucket / "store"), recursive=True)
        cli("ingest", logs.write(logs.healthy(1)))
        assert cli("signals", "--json").json["used"] == 300
    assert f"files are in {bucket}" in cli("ingest", logs.write(logs.healthy(2)), code=2).err


def messy_log(site, data):
    """Every kind of dirt, beside an experiment that is about to be won."""
    site.turn(3)
    site.serve(3)
    dirt = messy.log(seed=1, searches=400) + messy.log(seed=1, searches=9)
    site.cli("ingest", logs.write(dirt))
    for day in site.cli("signals", "--json").json["days"]:
        site.cli("accept", day["day"], "--reason", "The dirt is on purpose.")
    return logs.day(6)


def clara2_log(site, data):
    """Its users are split at random into the arms of an A/A test."""
    log = pd.read_csv(data / "clara2/signals.csv.gz", dtype=str)
    start = date(2026, 2, 20)
    earlier = log["timestamp"] < str(start)
    log[earlier].to_csv("earlier.csv", index=False)
    site.cli("ingest", "earlier.csv")
    site.cli("run", "--today", start - timedelta(1))
    site.cli("rollback")
    site.cli("resume")
    site.cli("aa")
    site.cli("run", "--today", start)
    client, rows = Client(site.release, refresh_seconds=None), []
    for query_id, at, user, text in log[~earlier & (log["type"] == "query")].drop(columns="type").to_numpy():
        page = client.rank(
            text, ["any"], user_id=user, now=pd.Timestamp(at).tz_localize(None).tz_localize("UTC")
        )
        rows += [
            [query_id, at, user, "exposure", one["target"]]
            for one in page.signals
            if one["type"] == "exposure"
        ]
    pd.concat([log[~earlier], pd.DataFrame(rows, columns=log.columns)]).to_csv("later.csv", index=False)
    site.cli("ingest", "later.csv")
    return date(2026, 3, 25)


def simulator_log(site, data):
    shop = Shop()
    shop.write_features(site.release.with_name("features.csv"))
    for number in range(10):
        shop.write_day(logs.day(number), site.release, Path(f"{number}.csv"))
        site.cli("ingest", f"{number}.csv")
        if number == 2:
            site.cli("run", "--today", logs.day(3))
    return logs.day(10)


def outcome(today, **environment):
    """One turn: its status, and the rows of what it stored."""
    done = clickloop("run", "--today", today, "--json", **environment)
    assert done.returncode == 0, done.stderr[-3000:]
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        with Loop.open() as loop, loop.sql() as sql:
            built = days.built(loop)
            days.read(sql, built, "set_aside")
            snapshots.read(sql, newest.snapshot(loop), "segment_orders", "explored")
            names = ("searches", "actions", "set_aside", "judgments", "orders", "segment_orders", "explored")
            tables = {name: sql.db.sql(f"from {name} order by all").df() for name in names}
            release = json.loads(loop.release_path.read_bytes())
    status = json.loads(done.stdout, parse_float=lambda text: round(float(text), 9))
    return status | {"release": release, "days": [day.output.summary for day in built]}, tables


@pytest.mark.parametrize("log", LOGS)
def test_spark_and_s3_give_the_judgments_and_verdicts_of_one_machine(
    log, spark, bucket, site, home, request, monkeypatch
):
    today = globals()[f"{log}_log"](site, log == "clara2" and request.getfixturevalue("data"))
    # Another setting has every day joined again.
    monkeypatch.setenv("CLICKLOOP_SIGNALS__BOT_SEARCHES_PER_DAY", "4" if log == "messy" else "499")
    (cluster, page), moved = spark, shutil.copytree(home, home.with_name("moved"))
    bucket.fs.put(str(moved / "store"), str(bucket / "store"), recursive=True)
    bucket.fs.put(str(moved / "home.id"), str(bucket / "home.id"))
    shutil.rmtree(moved / "store")
    status, tables = outcome(today)
    assert status["experiments"][-1]["verdict"] or status["experiments"][-2]["verdict"]
    if log == "messy":
        dirt = {"bot", "duplicate", "keystroke", "no_list", "not_shown", "orphan", "repeat", "reused_id"}
        assert set(tables["set_aside"]["reason"]) >= dirt

    found, found_tables = outcome(
        today,
        **cluster,
        CLICKLOOP_HOME=str(moved),
        CLICKLOOP_STORAGE__URL=str(bucket),
        CLICKLOOP_COMPUTE__SPARK_CONFIG=json.dumps(SMALL_CLUSTER),
    )
    assert found == status
    for name, table in tables.items():
        pd.testing.assert_frame_equal(
            found_tables[name], table, check_dtype=False, check_exact=True, obj=name
        )
    master = requests.get(page, timeout=10).json()
    assert master["aliveworkers"] == 2
    assert {app["name"] for app in master["completedapps"] + master["activeapps"]} == {"clickloop"}
    assert list(bucket.glob("store/signals/*/searches.*.parquet"))


def test_spark_reads_a_shared_folder_whatever_its_name(spark, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_HOME", str(tmp_path / "a [shared] {home}*"))
    cli("ingest", logs.write(logs.healthy(0) + logs.healthy(1)))
    cli("signals")
    config = {
        "CLICKLOOP_COMPUTE__SPARK_CONFIG": json.dumps(SMALL_CLUSTER),
        "CLICKLOOP_JUDGMENTS__MODEL": "ctr",
    }
    done = clickloop("judge", "--out", "j.csv", **spark[0] | config)
    assert done.returncode == 0, done.stderr[-3000:]
    counts = {row["doc_id"]: (float(row["clicks"]), float(row["examines"])) for row in logs.read("j.csv")}
    assert counts == {"a": (0, 120), "b": (60, 120), "c": (0, 120), "d": (0, 120)}
