"""A fresh loop for each test, and the command line over it."""

import json
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

import logs
import sites
from clickloop.cli.main import main
from clickloop.store.loop import Loop

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def configure(home):
    def write(toml):
        home.mkdir(exist_ok=True)
        (home / "clickloop.toml").write_text(toml)

    return write


@pytest.fixture(params=["sqlite", "postgres"])
def each_ledger(request, home, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("CLICKLOOP_LEDGER__URL", request.getfixturevalue("postgres_url"))


@pytest.fixture
def loop(home):
    with Loop.open() as opened:
        yield opened


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(home, capsys, monkeypatch):
    """Runs a command in this process, and checks its exit status."""

    def run(*arguments, code=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["clickloop", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        outcome = Outcome(stopped.value.code or 0, *capsys.readouterr())
        assert code in (outcome.code, None), outcome
        return outcome

    return run


@pytest.fixture
def site(cli, home, configure):
    configure(sites.SETTINGS)
    logs.features(home / "features.csv")
    return sites.Site(cli, home)
