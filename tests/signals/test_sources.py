import os
import time
from pathlib import Path

import pytest
import sqlalchemy as sa

import logs
from clickloop.steps import signals, sources
from clickloop.store.loop import Loop


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def read(cli, code=0):
    account = cli("signals", "--json", code=code).json
    assert account["set_aside"] == {}
    return account["read"]


def test_a_folder_is_pulled_once_and_no_file_is_half_read(cli, configure, home):
    configure('[signals]\nfiles = ["incoming", "drop/*.csv"]')
    assert "incoming does not exist" in cli("signals", code=2).err
    done = logs.write(logs.search("1"), home / "incoming/2026/done.csv")
    others = [
        logs.write(logs.search(name), home / name)
        for name in ("incoming/.a.csv", "incoming/b.csv.part", "drop/c.txt")
    ]
    growing = logs.write(logs.search("2", clicks=["abc"], results="abc"), home / "drop/growing.csv")
    whole = growing.read_bytes()
    assert read(cli) == 0

    growing.write_bytes(whole[:-5])
    for path in (done, growing, *others):
        age(path, 90)
    assert [read(cli), read(cli)] == [2, 2]
    growing.write_bytes(whole)
    age(growing, 70)
    assert read(cli) == 5


def test_a_bad_file_is_reported_and_holds_up_no_other(cli, configure, home):
    configure('[signals]\nfiles = "in"\nsettle_seconds = 0')
    logs.write(logs.search("1"), home / "in/good.csv")
    logs.write([], home / "in/quiet day.csv")
    assert read(cli) == 2
    Path(home / "in/bad.csv").write_text("what,is,this\n")
    assert read(cli, code=2) == 2
    assert "bad.csv lacks the column" in cli("run", code=2).err


@pytest.fixture
def database(postgres_url, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_DATABASE__URL", postgres_url)
    engine = sa.create_engine(
        sa.make_url(postgres_url).set(drivername="postgresql+psycopg2"), poolclass=sa.NullPool
    )
    with engine.begin() as connection:
        connection.exec_driver_sql(
            'create table log (id serial, "Search" text, at timestamptz, visitor int, '
            "q text, hits text[], clicks jsonb)"
        )
    return engine


MAPPING = """
[[signals.mappings]]
query_id = "search"
timestamp = "at"
user_id = "visitor"
query = "q"
results = "hits"
actions = { click = "clicks" }
"""


def insert(connection, key, on):
    row = """insert into log values (default, :key, :at, 7, 'tv', '{007,"a,b"}', '["a,b"]')"""
    connection.execute(sa.text(row), {"key": key, "at": logs.at(on)})


@pytest.mark.parametrize(
    "relation",
    [
        'table = "public.log"',
        """query = '''select "Search", extract(epoch from at)::bigint as at, visitor, q, hits, clicks
           from log where q not like '%:x';'''""",
    ],
    ids=["table", "query with epoch times"],
)
def test_a_row_that_commits_late_with_an_old_time_is_picked_up(database, cli, configure, relation):
    configure(f"[database]\n{relation}\n{MAPPING}")
    with database.connect() as slow:
        insert(slow, "late", on=0)
        with database.begin() as quick:
            insert(quick, "first", on=0)
            insert(quick, "newest", on=90)
        assert [read(cli), read(cli)] == [6, 6]
        slow.commit()
    assert read(cli) == 9
    rows = cli("searches", "--json").json["rows"]
    assert [(row["results"], row["clicked"]) for row in rows] == [(["007", "a,b"], ["a,b"])] * 3


def test_a_backfill_reads_its_days_again_and_rows_that_the_table_dropped_are_kept(database, configure):
    configure(f'[database]\ntable = "log"\n{MAPPING}')
    with database.begin() as connection:
        insert(connection, "old", on=0)
    with Loop.open() as loop:
        assert sources.pull(loop).rows == 3
        with database.begin() as connection:
            connection.exec_driver_sql("delete from log")
            insert(connection, "swapped in", on=0)
        assert sources.pull(loop, (logs.day(1), logs.day(5))).rows == 0
        assert [sources.pull(loop, (logs.day(0), logs.day(0))).rows for _ in range(2)] == [3, 0]
        assert signals.refresh(loop).used == 6


def test_a_table_that_cannot_be_read_says_why(database, cli, configure):
    configure('[database]\ntable = "log"')
    assert "[[signals.mappings]]" in cli("signals", code=2).err
    configure('[database]\ntable = "nothing; drop table log"')
    assert "does not exist" in cli("signals", code=2).err
    assert sa.inspect(database).has_table("log")
