import json
import subprocess
import sys

import pytest

import logs
from clickloop.steps import engine, release, rendering
from clickloop.store import hops, newest


@pytest.fixture
def published(cli, home):
    cli("ingest", logs.write([row for on in range(3) for row in logs.traffic(on, home / "release.json")]))
    cli("run", "--today", logs.day(3))
    return (home / "release.json").read_bytes()


def test_only_a_change_renders_a_release_and_a_damaged_file_is_repaired(published, loop, monkeypatch):
    arms, served = [], rendering.served
    monkeypatch.setattr(rendering, "served", lambda *given: arms.append(given) or served(*given))
    release.publish(loop)
    assert not arms
    for damage in (loop.release_path.unlink, lambda: loop.release_path.write_bytes(b"\xff" * len(published))):
        damage()
        release.publish(loop)
        assert loop.release_path.read_bytes() == published
    assert len(arms) == 4  # Two repairs, of two arms each.

    assert json.loads(published)["exploration"]
    loop.ledger.set("exploration", False)  # A change that issues no release.
    release.publish(loop)
    assert json.loads(loop.release_path.read_bytes()) == json.loads(published) | {"exploration": None}


def test_a_models_scores_are_never_checked_on_the_queries_of_a_blocked_snapshot(published, loop):
    passed = newest.snapshot(loop)
    empty = hops.Draft(passed.key, "other", loop.store / "nothing", passed.summary | {"judgments": 0})
    assert hops.commit(loop, hops.Hop.JUDGMENTS, [empty])[0].problems
    assert engine._queries(loop) == ["query 0", "query 2", "query 4"]


def test_an_idle_publish_and_the_training_steps_status_load_no_heavy_library(published):
    script = """
import sys
from clickloop.steps import release, training
from clickloop.store.loop import Loop
with Loop.open() as loop:
    release.publish(loop), training.models(loop), training.waits_for(loop)
print(*{"numpy", "pandas", "pyarrow", "requests", "duckdb"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
