"""`clickloop demo`: the real DAGs, in a private Airflow, over a simulated shop's recent days."""

import fcntl
import logging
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
from clickloop.steps import rendering, training
from clickloop.steps.status import Status, status
from clickloop.store.experiments import MODEL, Experiment
from clickloop.store.loop import Loop, real_today

# A push needs three days of signals, and a win seven more. How long a loss takes is up to the shoppers.
DAYS_BEFORE_PUSH = 3
DAYS = 17
# The days of an experiment on which the DAGs run. Running them on all would only slow the story.
LOOKS = (1, 2, 4, 7, 9)
# The first starts exploration, and the last fills the page.
ALSO_RUN = {DAYS_BEFORE_PUSH: ("mining",), DAYS: ("judgments", "mining")}
SEARCHES_PER_DAY = 4000
CLICKBAIT = 0.08

SETTINGS = """\
[signals]
files = ["incoming/*.csv"]
settle_seconds = 0

[training]
features = "features.csv"
serving = "client"

[judgments]
# In this shop a disappointed visit takes about 7 s, and a satisfied one 60 s.
short_dwell_seconds = 20
"""
COUNT_EVERY_CLICK = 'clicks = "any"\n'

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
    logging.getLogger("clickloop_client").setLevel(logging.ERROR)  # The shop opens before any release.
    folder = folder.resolve()
    with _claimed(folder), stopping_children(), _interruptible():
        say(f"Setting up a private Airflow in {folder}")
        home = folder / "loop"
        home.mkdir()
        (home / "clickloop.toml").write_text(SETTINGS + COUNT_EVERY_CLICK)
        airflow = LocalAirflow(folder / "airflow")
        site = install(airflow.home, home=home)
        airflow.run("db", "migrate")
        shop = Shop(clickbait=CLICKBAIT)
        shop.write_features(home / "features.csv")
        say(
            f"Simulating a shop: {SEARCHES_PER_DAY:,} searches a day over {len(shop.products)} products, "
            f"{CLICKBAIT:.0%} of them knock-offs with striking photos"
        )
        with stopping_children():
            _play(shop, site, Replay(airflow, site), say)
        with Loop.open(home) as loop:
            outcome = Outcome(airflow, home, status(loop), _true_ndcg(shop, loop))
        yield outcome


def _play(shop: Shop, site: Site, replay: Replay, say: Say) -> None:
    """Up to yesterday. The shop's team does one thing: after a loss, it changes the click policy."""
    first, corrected = real_today() - timedelta(DAYS), False
    say('\nChapter 1: every click counts as a vote (judgments.clicks = "any")')
    for number in range(1, DAYS + 1):
        day, today = first + timedelta(number - 1), first + timedelta(number)
        shop.write_day(day, site.home / "release.json", site.home / f"incoming/{day}.csv", SEARCHES_PER_DAY)
        before = _status(site)
        age = next(((today - one.started_on).days for one in before.experiments if one.running), None)
        if number == DAYS or (number >= DAYS_BEFORE_PUSH and age in (None, *LOOKS)):
            _turn(replay, today, *ALSO_RUN.get(number, ()))
        after = _status(site)
        for event in _events(before, after):
            say(f"  Day {number:2}  {event}")
        if not corrected and any(one.verdict == "lose" for one in after.experiments):
            corrected = True
            (site.home / "clickloop.toml").write_text(SETTINGS)
            say("\nChapter 2: a click that bounces straight back does not count (the default)")


def _turn(replay: Replay, today: date, *between: str) -> None:
    """Run the DAGs in the order that their assets would. The gate builds any labels that it lacks."""

    def run(dag: str, **params: date) -> Run:
        result = replay.run(dag, **params)
        if result.state != "success":
            raise Unavailable(f"The {dag} DAG failed on {today}. Its logs are in {result.logs}.")
        return result

    for dag in ("signals", *between):
        run(dag, today=today)
    if run("gate", today=today).tasks["trigger_training"] == "success":
        run("training")
        run("gate", today=today)


def _status(site: Site) -> Status:
    with Loop.open(site.home) as loop:
        return status(loop)


def _events(before: Status, after: Status) -> Iterator[str]:
    known = {one.id: one.verdict for one in before.experiments}
    for one in after.experiments:
        if one.verdict and not known.get(one.id):
            yield _ending(one)
    for model in after.models[len(before.models) :]:
        yield f"Model {model.id} is trained on the labels that won {model.key}."
    for one in after.experiments[len(known) :]:
        what = (
            "The model goes before users" if one.challenger == MODEL else "New labels go before users as pins"
        )
        yield f"{what}, in the A/B test {one.id}."


def _ending(experiment: Experiment) -> str:
    tested = "its model is" if experiment.challenger == MODEL else "its pins are"
    if experiment.verdict == "win":
        return f"{experiment.id} wins, and {tested} promoted."
    ending = "loses" if experiment.verdict == "lose" else f"is {experiment.verdict}"
    harms = [
        f", with {name.replace('_', ' ')} {guardrail['lift']:+.0%}"
        for name, guardrail in (experiment.detail or {}).get("guardrails", {}).items()
        if guardrail["state"] == "harmed" and guardrail["lift"] is not None
    ]
    return f"{experiment.id} {ending}{''.join(harms)}, so {tested} rolled back and nothing is trained."


def _true_ndcg(shop: Shop, loop: Loop) -> dict[str, float]:
    ndcg = {"engine": shop.true_ndcg()}
    if lost := next((one for one in status(loop).experiments if one.verdict == "lose"), None):
        ndcg["rolled_back"] = shop.true_ndcg(pins=rendering.pins(loop, lost.treatment))
    ndcg["champion"] = shop.true_ndcg(release=loop.release_path)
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
