"""The row-level SQL, carried to Spark by sqlglot, must give what DuckDB gives."""

import shutil
from pathlib import Path

import pytest
import sqlglot

import logs
import messy
from clickloop.judgments import snapshot
from clickloop.settings.judgments import JudgmentSettings
from clickloop.settings.signals import SignalSettings
from clickloop.signals import joining
from clickloop.steps import ingest
from clickloop.store import parts
from clickloop.store.sql import text


class Spark:
    """The part of `Sql` that the row-level stages use."""

    def __init__(self, session, folder):
        self.session, self.folder = session, folder

    def _run(self, query, parameters):
        return self.session.sql(sqlglot.transpile(text(query), "duckdb", "spark")[0], args=parameters)

    def read(self, name, paths):
        self.session.read.parquet(*map(str, paths)).createOrReplaceTempView(name)

    def register(self, name, table):
        self.session.createDataFrame(table).createOrReplaceTempView(name)

    def table(self, query, **parameters):
        self._run(query, parameters).localCheckpoint().createOrReplaceTempView(Path(query).name)

    view = table

    def arrow(self, query, **parameters):
        return self._run(query, parameters).toArrow()

    def rows(self, query, **parameters):
        return self.arrow(query, **parameters).to_pylist()


@pytest.fixture
def spark(tmp_path, monkeypatch):
    if not shutil.which("java"):
        pytest.skip("install Java to run Spark")
    from pyspark.sql import SparkSession

    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    options = {
        "spark.master": "local[2]",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.warehouse.dir": str(tmp_path / "warehouse"),
    }
    with SparkSession.builder.config(map=options).getOrCreate() as session:
        yield Spark(session, tmp_path)


def row_level_results(sql, stored, whole):
    settings, paths = SignalSettings(bot_searches_per_day=3), [part.path for part in stored]
    days = sorted({part.day for part in stored})
    joining.route(sql, paths, settings)
    found = {"counts": joining.join(sql, paths, days, settings)}
    lists, events = snapshot.patterns(sql, days, JudgmentSettings(half_life_days=9), days[1:2])
    sql.table("experiments/outcomes")
    sql.table("experiments/experiment/exposed", prefix="e1:", since=days[1])
    tables = {name: whole(name).to_pylist() for name in (*joining.TABLES, "reactions", "exposed")}
    tables |= {"lists": lists.to_pylist(), "events": events.to_pylist()}
    tables |= {query: sql.rows(query) for query in ("judgments/orders", "experiments/pages")}
    tables["users"] = sql.rows("experiments/users", since=days[1], by_user=True)
    for name, rows in tables.items():
        rounded = [
            [round(float(v), 9) if isinstance(v, int | float) else v for v in row.values()] for row in rows
        ]
        found[name] = sorted(rounded, key=str)
    return found


@pytest.mark.filterwarnings("ignore:PySpark does not yet")
def test_spark_gives_the_same_searches_ranks_and_counts(spark, loop):
    ingest.ingest(loop, [logs.write(messy.log(seed=1, searches=400) + messy.log(seed=1, searches=9))])
    stored = [part for part in parts.stored(loop) if part.day]
    with loop.sql() as sql:
        expected = row_level_results(sql, stored, lambda name: sql.db.table(name).to_arrow_table())
    reasons = {row[-1] for row in expected["set_aside"]}
    assert reasons >= {
        "bot",
        "duplicate",
        "keystroke",
        "no_list",
        "not_shown",
        "orphan",
        "repeat",
        "reused_id",
    }
    assert all(expected.values())
    found = row_level_results(spark, stored, lambda name: spark.session.table(name).toArrow())
    for name in expected:
        assert found[name] == expected[name], name
