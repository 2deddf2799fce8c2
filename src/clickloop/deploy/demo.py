"""`clickloop demo`: the real DAGs, in a private Airflow, over a simulated shop's last days."""

import fcntl
import os
import shutil
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from clickloop.deploy.install import install
from clickloop.deploy.local_airflow import LocalAirflow
from clickloop.deploy.processes import stopping_children
from clickloop.deploy.replay import Replay, Run
from clickloop.deploy.site import Site
from clickloop.errors import BadInput, Refused, Unavailable
from clickloop.simulation import Shop
from clickloop.steps import training
from clickloop.steps.status import Status, status
from clickloop.store.experiments import Experiment
from clickloop.store.loop import Loop, real_today

# A push needs three days of signals, and a win needs seven more.
DAYS_BEFORE_PUSH = 3
DAYS = 10
SEARCHES_PER_DAY = 3000

SETTINGS = """\
[signals]
files = ["incoming/*.csv"]
settle_seconds = 0

[training]
features = "features.csv"
"""

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Say = Callable[[str], None]


@dataclass(frozen=True)
class Outcome:
    airflow: LocalAirflow
    home: Path
    status: Status
    true_ndcg: dict[str, float]


@contextmanager
def demo(folder: Path, say: Say) -> Iterator[Outcome]:
    """Play the story. Whatever is started by it or inside the block stops when the block ends."""
    # The user's own settings could name a real ledger or webhook.
    for variable in [name for name in os.environ if name.startswith("CLICKLOOP_")]:
        del os.environ[variable]
    folder = folder.resolve()
    with _claimed(folder), stopping_children(), _interruptible():
        say(f"Setting up a private Airflow in {folder}")
        home = folder / "loop"
        home.mkdir()
        (home / "clickloop.toml").write_text(SETTINGS)
        airflow = LocalAirflow(folder / "airflow")
        site = install(airflow.home, home=home)
        airflow.run("db", "migrate")
        shop = Shop()
        shop.write_features(home / "features.csv")
        say(f"Simulating {DAYS} days of a shop with {len(shop.products)} products and a plain text engine")
        with stopping_children():
            _play(shop, site, Replay(airflow, site), say)
        with Loop.open(home) as loop:
            outcome = Outcome(airflow, home, status(loop), _true_ndcg(shop, loop))
        yield outcome


def _play(shop: Shop, site: Site, replay: Replay, say: Say) -> None:
    """The last turn is told the real date, so a scheduler can carry on from it."""
    first = real_today() - timedelta(DAYS)
    for number in range(1, DAYS + 1):
        day, today = first + timedelta(number - 1), first + timedelta(number)
        shop.write_day(day, site.home / "release.json", site.home / f"incoming/{day}.csv", SEARCHES_PER_DAY)
        events = _turn(replay, site, today) if number >= DAYS_BEFORE_PUSH else ["logged"]
        say(f"Day {number:2}/{DAYS}  {SEARCHES_PER_DAY:,} searches: {'; '.join(events)}")


def _turn(replay: Replay, site: Site, today: date) -> list[str]:
    """Run the DAGs in the order that their assets would, and say what came of it."""

    def run(dag: str, **params: date) -> Run:
        result = replay.run(dag, **params)
        if result.state != "success":
            raise Unavailable(f"The {dag} DAG failed on {today}. Its logs are in {result.logs}.")
        return result

    run("signals", today=today)
    events = []
    if run("judgments", today=today).tasks["judge"] == "success":
        events.append("labels built")
    gate = run("gate", today=today).tasks
    trained = gate["trigger_training"] == "success" and run("training").tasks["train"] == "success"
    with Loop.open(site.home) as loop:
        now = status(loop)
    pushed = gate["push"] == "success"
    if gate["look"] == "success":
        events.append(_standing(now.experiments[-2 if pushed else -1]))
    if trained:
        events.append(f"model {now.models[-1].id} trained")
    if pushed:
        events.append(f"override pushed as experiment {now.experiments[-1].id}")
    return events


def _standing(experiment: Experiment) -> str:
    state = (
        f"{experiment.id} verdict: {experiment.verdict}" if experiment.verdict else f"{experiment.id} running"
    )
    if experiment.lift is None:
        return state
    return f"{state}, lift {experiment.lift:+.0%} ({experiment.low:+.0%} to {experiment.high:+.0%})"


def _true_ndcg(shop: Shop, loop: Loop) -> dict[str, float]:
    ndcg = {"engine": shop.true_ndcg(), "champion": shop.true_ndcg(release=loop.release_path)}
    if training.models(loop):
        scores = loop.home / "scores.csv"
        training.score(loop, loop.home / "features.csv", scores)
        ndcg["model"] = shop.true_ndcg(scores=scores)
    return ndcg


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Empty the folder, but only if an earlier demo made it and is over."""
    marker = folder / "demo.lock"
    if folder.exists() and not marker.exists() and (folder.is_file() or any(folder.iterdir())):
        raise BadInput(f"{folder} holds files that no demo made. Name a new or empty folder with --folder.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = marker.open("w")
    except OSError as error:
        raise BadInput(f"The demo cannot write to {folder}: {error}. Name another with --folder.") from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refused(f"A demo is running in {folder}. Stop it, or name another with --folder.") from None
        for earlier in (folder / "airflow", folder / "loop"):
            if earlier.exists():
                shutil.rmtree(earlier)
        yield


@contextmanager
def _interruptible() -> Iterator[None]:
    """Any request to stop acts as Ctrl-C, and none can cut short the cleaning up that follows the block."""

    def ignore_them() -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)

    def interrupt(*_: object) -> None:
        ignore_them()
        raise KeyboardInterrupt

    for number in STOP_SIGNALS:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        ignore_them()
