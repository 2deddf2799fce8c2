import gzip
import socket
from pathlib import Path

import pytest

import logs
from clickloop import settings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (bytes(range(256)) * 9, "not UTF-8 text or Parquet"),
        (b"query_id,timestamp,user_id,type\ns,2026-03-02,u,query\n", "lacks the column target"),
        (
            b'{"query_id": "s", "type": "query", "target": "tv", "user_id": "u"}\n',
            "lacks the column timestamp",
        ),
        (b"query_id,timestamp,user_id,type,target\n", "no signals"),
        (b"query_id,Query ID,timestamp,user_id,type,target\ns,t,2026-03-02,u,query,tv\n", "2 columns"),
        (gzip.compress(b"query_id,timestamp,user_id,type,target\n" * 999)[:-9], "damaged or cut short"),
        (b"PAR1 and no more", "damaged or cut short"),
        (b'[{"query_id": "s"}, {"query', "damaged or cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_understood_stores_nothing_nor_do_those_beside_it(cli, home, content, message):
    Path("bad").write_bytes(content)
    outcome = cli("ingest", logs.write(logs.search("s")), "bad", code=2)
    assert message in outcome.err
    assert "bad" in outcome.err
    assert cli("signals", "--json").json == {"read": 0, "used": 0, "set_aside": {}, "days": []}
    assert list(home.rglob("*.parquet")) == []


def test_a_missing_file_or_a_folder_is_named(cli):
    assert "nowhere.csv does not exist" in cli("ingest", "nowhere.csv", code=2).err
    assert "is not a file" in cli("ingest", ".", code=2).err


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[judgments]\nwindow_day = 3", "Did you mean judgments.window_days?"),
        ("[judgements]\nprior = [1, 2]", "Did you mean judgments.prior?"),
        ("[judgments]\nprior = [0, 2]", "judgments.prior"),
        ("[experiment]\nmin_days = 40", "min_days (40) is above max_days (28)"),
        ("[signals]\nretention_days = 5", "28 days"),
        ("[judgments", "cannot be read"),
    ],
)
def test_a_bad_setting_is_named_and_changes_nothing(cli, configure, home, toml, message):
    configure(toml)
    assert message in cli("run", code=2).err
    assert [path.name for path in home.iterdir()] == ["clickloop.toml"]


def test_the_environment_overrides_the_file_and_is_checked_too(cli, configure, home, monkeypatch):
    configure("[judgments]\nprior = [1, 2]\nwindow_days = 5")
    monkeypatch.setenv("CLICKLOOP_JUDGMENTS__PRIOR", "[30, 70]")
    assert settings.load(home).judgments.prior == (30, 70)
    assert settings.load(home).judgments.window_days == 5
    monkeypatch.setenv("CLICKLOOP_EXPERIMENT__MAXDAYS", "3")
    assert "Did you mean experiment.max_days?" in cli("status", code=2).err


def test_an_unreachable_database_is_named_without_its_password(cli, home, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me:secret@127.0.0.1:{closed.getsockname()[1]}/loop"
        monkeypatch.setenv("CLICKLOOP_LEDGER__URL", url)
        outcome = cli("ingest", logs.write(logs.search("s")), code=2)
    assert "cannot be used" in outcome.err
    assert "secret" not in outcome.err
    assert not home.exists()


def test_commands_with_nothing_to_work_on_say_why(cli):
    assert "No signals are stored" in cli("judge", "--out", "j.csv", code=1).err
    assert "No labels have won" in cli("train", code=1).err
    assert "No model" in cli("score", "f.csv", "--out", "s.csv", code=1).err
    assert "not a date" in cli("run", "--today", "03/04/2026", code=2).err
    assert cli("run", "--json").json["release"] is None
