"""Follows each page from top to bottom, over a small simulated log."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

import clickloop_client
import logs
import sites
from clickloop.settings import Settings
from clickloop.steps import ingest, run
from clickloop.store.loop import Loop
from docs.manual import PAGES, blocks

# How each command that is passed over begins, and why.
NOT_RUN = {
    r"python3 -m venv|pip install": "Needs a package index. tests/packaging installs the wheel",
    r"(\w+=\S+ )*make |python benchmarks/": "Installs, benchmarks or tests. tests/packaging runs the demo",
    r"docker ": "Needs Docker. tests/packaging runs the compose file's commands natively",
    r"airflow |for dag in": "Needs an Airflow. tests/airflow triggers, backfills and replays the DAGs",
    r"python shop\.py|assigned = client\.assign": "Needs a search engine. tests/engines has real ones",
}
# These start with no home. The others start from a loop whose labels have won and trained a model.
FROM_NOTHING = [
    "README.md",
    *(f"docs/{name}.md" for name in ("getting-started", "integration", "diagnosis", "airflow")),
]
BACKUPS = {"sqlite": "With SQLite", "postgres": "With Postgres"}
# Bash expands a `clickloop` command's words and hands them back, since a process would spend 3 s on imports.
WRAPPER = 'clickloop() {{ printf "%s\\0" "$@" > .words; }}\n{}\nwait; env -0 > .environment'


class Reader:
    """Types commands into one shell, in the current folder."""

    def __init__(self, cli, monkeypatch, stack):
        self.cli, self.monkeypatch, self.stack, self.sidecar = cli, monkeypatch, stack, None

    def follow(self, block):
        for command in block.commands:
            if any(re.match(start, command) for start in NOT_RUN):
                continue
            if block.language == "python":
                exec(command.replace("/srv/search", ".clickloop"), {"candidates": logs.DOCS})
            else:
                self._shell(command)

    def _shell(self, command):
        if (program := command.split()[0]) not in ("clickloop", "export") and not shutil.which(program):
            pytest.skip(f"install {program}")
        if "localhost:8765" in command:
            command = command.replace("localhost:8765", self.sidecar)
        subprocess.run(["bash", "-euo", "pipefail", "-c", WRAPPER.format(command)], check=True, timeout=60)
        for name, _, value in (variable.partition("=") for variable in taken(".environment")):
            if name.startswith("CLICKLOOP_"):
                self.monkeypatch.setenv(name, value)
        if (words := taken(".words"))[:1] == ["serve"]:
            self._serve(words)
        elif words:
            self.cli(*words)

    def _serve(self, words):
        command = [sys.executable, "-m", "clickloop", *words, "--port", "0"]
        process = self.stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.stack.callback(process.kill)
        self.sidecar = re.search(r"http://[\d.:]+", process.stderr.readline())[0]


def taken(name):
    path = Path(name)
    words = path.read_text().split("\0")[:-1] if path.exists() else []
    path.unlink(missing_ok=True)
    return words


def traffic(days, release, searches):
    """With the query that the pages use."""
    rows = [row for on in days for row in logs.traffic(on, release, searches=searches)]
    return rows + [row for on in days for row in logs.search(f"ipad-{on}", "iPad case", clicks="c", on=on)]


def win(home):
    home.mkdir(exist_ok=True)
    (home / "clickloop.toml").write_text(sites.SETTINGS)
    logs.features(home / "features.csv")
    with Loop.open(home) as loop:
        for days in (range(3), range(3, 6)):
            ingest.ingest(loop, [logs.write(traffic(days, loop.release_path, 300), home / f"{days[0]}.csv")])
            assert run.run(loop, logs.day(days.stop)) == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the pages name, and a loop that has won. The log runs from 2 to 24 March 2026."""
    folder = tmp_path_factory.mktemp("reader")
    logs.write(traffic(range(23), folder / "none.json", 40), folder / "signals.csv")
    logs.features(folder / "candidates.csv")
    labels = [["query 1", doc, 3 * (doc == "c")] for doc in logs.DOCS]
    logs.write(labels, folder / "labels.csv", ["query", "doc_id", "grade"])
    win(folder / "won")
    return folder


@pytest.fixture
def reader(cli, folder, tmp_path, monkeypatch):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.delenv("CLICKLOOP_HOME")
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    # A refreshing client's thread would outlive the test.
    monkeypatch.setattr(clickloop_client, "Client", partial(clickloop_client.Client, refresh_seconds=None))
    with ExitStack() as stack:
        yield Reader(cli, monkeypatch, stack)


@pytest.mark.parametrize("page", [page for page in PAGES if any(block.commands for block in blocks(page))])
def test_a_pages_commands_run_as_typed(page, reader, cli):
    if page not in FROM_NOTHING:
        Path("won").rename(".clickloop")
    for block in blocks(page):
        if block.heading not in BACKUPS.values():
            reader.follow(block)

    if page == "docs/getting-started.md":
        assert sites.verdicts(cli("status", "--json").json) == [None]
    if page == "docs/integration.md":
        account = cli("signals", "--json").json
        assert (account["read"], account["used"]) == (4, 4)


def test_a_restored_backup_gives_the_same_status_and_judgments(each_ledger, reader, cli, home, monkeypatch):
    ledger = "postgres" if "CLICKLOOP_LEDGER__URL" in os.environ else "sqlite"
    monkeypatch.setenv("CLICKLOOP_HOME", str(home))
    win(home) if ledger == "postgres" else Path("won").rename(home)
    back_up, restore = (block for block in blocks("docs/operations.md") if block.heading == BACKUPS[ledger])

    def state():
        cli("judge", "--out", "judgments.csv")
        return cli("status", "--json").json, logs.read("judgments.csv"), (home / "release.json").read_text()

    before = state()
    assert sites.verdicts(before[0])[0] == "win"
    reader.follow(back_up)
    cli("off")
    assert state() != before
    shutil.rmtree(home)
    reader.follow(restore)
    assert state() == before
    cli("score", "candidates.csv", "--out", "scores.csv")


def test_the_sample_rows_make_one_search_with_a_click(cli):
    (sample,) = (block for block in blocks("docs/getting-started.md") if block.language == "csv")
    Path("sample.csv").write_text(sample.text)
    cli("ingest", "sample.csv")
    account = cli("signals", "--json").json
    assert (account["read"], account["used"], account["days"][0]["searches"]) == (3, 3, 1)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_a_pages_settings_are_valid_as_they_add_up_and_its_other_blocks_parse(page):
    chosen = {}
    for block in blocks(page):
        assert block.language in ("sh", "python", "toml", "json", "csv", "text"), block
        if block.language == "toml":
            for key, value in tomllib.loads(block.text).items():
                chosen[key] = chosen.get(key, {}) | value if isinstance(value, dict) else value
            Settings.model_validate(chosen)
        elif block.language == "json":
            json.loads(block.text)
        elif block.language == "python":
            compile(block.text, page, "exec")


@pytest.mark.parametrize("start", NOT_RUN)
def test_each_excuse_is_still_needed(start):
    assert any(re.match(start, one) for page in PAGES for block in blocks(page) for one in block.commands)
