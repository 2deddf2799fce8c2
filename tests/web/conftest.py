"""A loop with a past, whose queries and ids are full of markup."""

import shutil
from datetime import UTC, datetime, time, timedelta
from random import Random
from types import SimpleNamespace

import pytest

import logs
from clickloop.steps import control, diagnosis, ingest, run
from clickloop.steps.views import kept
from clickloop.store.loop import Loop, real_today
from clickloop_client import Client

QUERY = '<img src=x onerror="alert(1)"> `tv` {{7*7}}'
DOC = "<b>c</b>'\"&amp;"
# The story follows the real date. Nobody clicks `b`, so that on no date does luck earn it a pin.
APPEAL = {"a": 0.05, "b": 0, DOC: 0.9, "d": 0}
SETTINGS = """
training.features = "features.csv"
experiment = { min_days = 2, first_share = 1, holdback_share = 0.2 }
exploration = { share = 0.05, budget = 0.1 }
"""


def ago(days):
    return real_today() - timedelta(days)


def traffic(day, release, searches=600):
    random, client = Random(str(day)), Client(release, refresh_seconds=None)
    for n in range(searches):
        user, now = f"shopper-{day}-{n}", datetime.combine(day, time(12), UTC) + timedelta(seconds=n)
        page = client.rank(QUERY if n % 2 else f"query {n % 10}", list(APPEAL), user_id=user, now=now)
        yield from ([row[column] for column in logs.COLUMNS] for row in page.signals)
        for doc in page.results:
            if random.random() < APPEAL[doc]:
                yield [page.query_id, (now + timedelta(seconds=5)).isoformat(), user, "click", doc, ""]
                break
            if random.random() < 0.3:
                break


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """A blocked day, a win and its model, and an A/A run that is still going."""
    folder = tmp_path_factory.mktemp("story")
    home, queries = folder / "home", [QUERY, *(f"query {n}" for n in range(0, 10, 2))]
    rows = [
        [query, doc, appeal + n / 100, n] for n, query in enumerate(queries) for doc, appeal in APPEAL.items()
    ]
    logs.write(rows, home / "features.csv", ["query", "doc_id", "quality", "length"])
    (home / "clickloop.toml").write_text(SETTINGS)
    with Loop.open(home) as loop:
        unlisted = [row for row in traffic(ago(9), loop.release_path, 60) if row[3] != "results"]
        ingest.ingest(loop, [logs.write(unlisted, folder / "unlisted.csv")])
        for first, last in ((8, 6), (5, 4), (3, 2), (1, 1)):
            rows = [row for days in range(last, first + 1) for row in traffic(ago(days), loop.release_path)]
            ingest.ingest(loop, [logs.write(rows, folder / f"{last}.csv")])
            if last == 2:
                control.queue_aa(loop)
            assert run.run(loop, ago(last - 1)) == []
        kept.keep_quality(loop)
        kept.keep_diagnosis(loop, diagnosis.diagnose(loop))
    return SimpleNamespace(
        copy_to=lambda target: shutil.copytree(home, target), query=QUERY, doc=DOC, blocked=ago(9), ago=ago
    )
