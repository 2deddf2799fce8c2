import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pyarrow as pa
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import logs
from clickloop.errors import BadInput, Blocked, Refused
from clickloop.store import hops, sharing, tables
from clickloop.store.hops import Hop
from clickloop.store.loop import Loop

pytestmark = pytest.mark.usefixtures("each_ledger")
OVERRIDE = dict.fromkeys(["repeated", "never_returned", "unclicked", "unnormalized"], 0) | {
    "changed_queries": 1,
    "most_pins": 1,
}


def test_the_migrations_build_the_declared_tables(loop):
    assert compare_metadata(MigrationContext.configure(loop.ledger.connection), tables.metadata) == []


def test_a_failed_transaction_changes_nothing(loop):
    with pytest.raises(ZeroDivisionError), loop.ledger.transaction():
        loop.ledger.set("key", 1)
        _ = 1 / 0
    assert loop.ledger.get("key") is None


def test_the_database_allows_one_running_experiment(loop):
    output = hops.guard(loop, Hop.OVERRIDE, "key", "inputs", lambda folder: OVERRIDE)

    def start(number, **values):
        row = {
            "challenger": "override",
            "snapshot": output.id,
            "treatment": {},
            "control": {},
            "share": 1,
            "salt": "",
            "plan": {},
        }
        row |= {"id": f"e{number}", "number": number, "started_on": logs.START, "reason": "", "users": 0}
        loop.ledger.run(tables.experiments.insert().values(row | values))

    start(1, verdict="lose")
    start(2, running=True)
    for second in ({"running": True}, {"running": False}, {"running": None}):
        with pytest.raises(sa.exc.IntegrityError):
            start(3, **second)


def test_a_hop_writes_once_for_the_same_inputs_and_stays_blocked(loop):
    writes = []

    def write(folder):
        writes.append(folder)
        return OVERRIDE | {"repeated": 2}

    for _ in range(2):
        with pytest.raises(Blocked, match="2 documents are pinned twice"):
            hops.guard(loop, Hop.OVERRIDE, "key", "inputs", write)
    assert len(writes) == 1


def test_a_hop_that_crashes_leaves_nothing(loop):
    def write(folder):
        (folder / "half").write_text("")
        raise RuntimeError

    with pytest.raises(RuntimeError):
        hops.guard(loop, Hop.OVERRIDE, "key", "inputs", write)
    assert hops.history(loop, Hop.OVERRIDE) == []
    assert list(loop.store.rglob("half")) == []


def test_an_expectation_that_cannot_run_is_not_taken_for_bad_data(loop):
    with pytest.raises(BadInput, match=r"could not run.*most_pins"):
        hops.guard(
            loop,
            Hop.OVERRIDE,
            "key",
            "inputs",
            lambda _: {k: v for k, v in OVERRIDE.items() if k != "most_pins"},
        )
    assert hops.history(loop, Hop.OVERRIDE) == []


def test_the_writer_lock_excludes_a_second_writer(loop):
    entered = threading.Event()

    def second():
        with Loop.open() as other, other.lock("writer"):
            entered.set()

    thread = threading.Thread(target=second)
    with loop.lock("writer"):
        thread.start()
        assert not entered.wait(0.5)
    assert entered.wait(30)
    thread.join()


def test_two_writers_can_set_the_same_keys_at_once(loop):
    def write(value):
        with Loop.open() as other:
            for key in range(200):
                other.ledger.set(f"key {key}", value)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, ["one", "other"]))
    assert {loop.ledger.get(f"key {key}") for key in range(200)} <= {"one", "other"}


def test_the_date_only_moves_forward(loop):
    loop.advance(date(2026, 3, 2))
    with pytest.raises(Refused, match="only moves forward"):
        loop.advance(date(2026, 3, 1))
    with pytest.raises(Refused, match="mistyped"):
        loop.advance(date(2620, 3, 3))


def test_a_ledger_from_a_newer_version_is_refused(loop):
    loop.ledger.run(sa.text("update alembic_version set version_num = '9999'"))
    with pytest.raises(Refused, match="newer clickloop"), Loop.open():
        pass


def test_a_home_with_signals_refuses_another_ledger(cli, monkeypatch, tmp_path):
    cli("ingest", logs.write(logs.search("s")))
    monkeypatch.setenv("CLICKLOOP_LEDGER__URL", f"sqlite:///{tmp_path}/other.db")
    assert "do not belong together" in cli("upkeep", code=2).err


def test_two_loops_keep_apart(loop, monkeypatch, tmp_path):
    loop.ledger.set("key", 1)
    monkeypatch.setenv("CLICKLOOP_NAME", "other")
    with Loop.open(tmp_path / "other") as other:
        assert other.ledger.get("key") is None


def test_while_a_shared_table_fills_readers_see_the_old_rows_and_writers_go_on(loop):
    def rows(version):
        return pa.record_batch(
            {"version": [version], "query": ["tv"], "doc_id": ["a"], "boost": [1.5], "users": [3]}
        )

    def versions(ledger):
        return [row["version"] for row in ledger.rows(sa.text("select version from theirs"))]

    def slowly():
        yield rows("new")
        with Loop.open() as other:
            other.ledger.set("off", True)
            assert versions(other.ledger) == ["old"]
        yield rows("new")

    loop.ledger.run(sa.text("create view theirs as select version from boosts"))
    sharing.fill(loop.ledger, tables.boosts, [rows("old")])
    loop.ledger.run(sa.text("create index by_query on boosts (query)"))
    sharing.fill(loop.ledger, tables.boosts, slowly())
    loop.ledger.run(sa.text("drop index by_query"))
    assert (versions(loop.ledger), loop.ledger.get("off")) == (["new", "new"], True)
    assert compare_metadata(MigrationContext.configure(loop.ledger.connection), tables.metadata) == []
