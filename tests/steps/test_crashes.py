"""Kills, full disks and rival runs lose nothing, count nothing twice and need no repair."""

import multiprocessing
import os
import subprocess
from pathlib import Path
from random import Random

import pytest

import logs
import turns

KILLS = int(os.environ.get("CLICKLOOP_TEST_KILLS", 12))
SETTINGS = '[experiment]\nmin_days = 3\nfirst_share = 1\n[training]\nfeatures = "../features.csv"'
# Forked from a process that has done the imports, so that kills land in real work.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["turns", "lightgbm", "duckdb"])


@pytest.fixture
def story(tmp_path, home, monkeypatch):
    """Two turns, to a push and then to a win and a model, and how they end when nothing goes wrong."""
    monkeypatch.setenv("PYTHONPATH", str(Path(turns.__file__).parent))
    logs.features(tmp_path / "features.csv")
    clean, steps = new_home(tmp_path, "clean"), []
    for first in (0, 3):
        days = [logs.traffic(on, clean / "release.json") for on in range(first, first + 3)]
        steps.append(([logs.write(rows).absolute() for rows in days], logs.day(first + 3)))
        turns.turn(clean, *steps[-1])
    expected = turns.outcome(clean)
    assert (expected["verdicts"], expected["models"]) == (["win"], 1)
    return steps, expected


def new_home(parent, name):
    (parent / name).mkdir()
    (parent / name / "clickloop.toml").write_text(SETTINGS)
    return parent / name


def start(home, step):
    process = processes.Process(
        target=turns.turn, args=(home, *step, os.environ.get("CLICKLOOP_LEDGER__URL", ""))
    )
    process.start()
    return process


@pytest.fixture
def ledger(story, request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("CLICKLOOP_LEDGER__URL", request.getfixturevalue("postgres_url"))


both_ledgers = pytest.mark.parametrize("ledger", ["sqlite", "postgres"], indirect=True)


@both_ledgers
def test_kills_at_random_moments(story, ledger, tmp_path):
    (steps, expected), random, kills, rounds = story, Random(0), 0, 0
    while kills < KILLS:
        rounds += 1
        home = new_home(tmp_path, f"round{rounds}")
        for step in steps:
            longest = 0.5
            while True:
                process = start(home, step)
                process.join(random.uniform(0, longest))
                process.kill()
                process.join()
                if process.exitcode != -9:
                    break
                kills, longest = kills + 1, longest * 1.25
            assert process.exitcode == 0
        assert turns.outcome(home) == expected
        turns.drop_ledger(home)


@both_ledgers
def test_rival_runs(story, ledger, tmp_path):
    steps, expected = story
    home = new_home(tmp_path, "rivals")
    for step in steps:
        rivals = [start(home, step) for _ in range(3)]
        assert [rival.join() or rival.exitcode for rival in rivals] == [0, 0, 0]
    assert turns.outcome(home) == expected


def test_a_full_disk(story, tmp_path, cli, monkeypatch):
    steps, expected = story
    home = tmp_path / "small"
    home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", home], check=False).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        (home / "clickloop.toml").write_text(SETTINGS)
        monkeypatch.setenv("CLICKLOOP_HOME", str(home))
        size, failures = 64, 0
        for files, today in steps:
            for command in (["ingest", *files], ["run", "--today", today]):
                while (outcome := cli(*command, code=None)).code:
                    assert outcome.code == 2
                    assert any(cause in outcome.err.lower() for cause in ("no space", "disk"))
                    size, failures = size + 96, failures + 1
                    assert failures < 60
                    subprocess.run(["mount", "-o", f"remount,size={size}k", home], check=True)
        assert failures > 5
        subprocess.run(["mount", "-o", "remount,size=64m", home], check=True)
        assert turns.outcome(home) == expected
    finally:
        subprocess.run(["umount", "--lazy", home], check=True)
