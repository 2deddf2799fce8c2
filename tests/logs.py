"""Small logs whose right answers can be worked out by hand."""

import csv
import itertools
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random

from clickloop_client import Client

COLUMNS = ["query_id", "timestamp", "user_id", "type", "target", "value"]
START = date(2026, 3, 2)
DOCS = ["a", "b", "c", "d"]
_numbers = itertools.count()


def day(number):
    return START + timedelta(number)


def at(number=0, seconds=0):
    return (datetime.combine(day(number), time(12), UTC) + timedelta(seconds=seconds)).isoformat()


def search(query_id, query="tv", results="a,b,c,d", clicks=(), on=0, user=None, seconds=0):
    user = f"user-{query_id}" if user is None else user
    rows = [[query_id, at(on, seconds), user, "query", query, ""]]
    if results is not None:
        rows.append([query_id, at(on, seconds), user, "results", results, ""])
    return rows + [
        [query_id, at(on, seconds + 1 + 20 * n), user, "click", doc, ""] for n, doc in enumerate(clicks)
    ]


def signal(query_id, type_, target, value="", on=0, seconds=5, user=None):
    return [[query_id, at(on, seconds), f"user-{query_id}" if user is None else user, type_, target, value]]


def healthy(on, searches=60):
    return [row for n in range(searches) for row in search(f"{on}-{n}", clicks="b" * (n % 2), on=on)]


def write(rows, path=None, header=COLUMNS):
    path = Path(path or f"signals-{next(_numbers)}.csv")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def traffic(on, release, appeal=None, searches=300, tamper=None):
    """A day of users behind the client. They read down the page, tire, and stop at their first click."""
    appeal = appeal or {"a": 0.05, "b": 0.05, "c": 0.9, "d": 0}
    random, client, rows = Random(on), Client(release, refresh_seconds=None), []
    for n in range(searches):
        user, now = f"u{on}-{n}", datetime.fromisoformat(at(on, n))
        page = client.rank(f"Query {n % 6}", DOCS, user_id=user, now=now)
        signals = [[row[column] for column in COLUMNS] for row in page.signals]
        for doc in page.results:
            if random.random() < appeal[doc]:
                signals.append([page.query_id, at(on, n + 5), user, "click", doc, ""])
                break
            if random.random() < 0.1:
                break
        rows += tamper(signals) if tamper else signals
    return rows


def features(path):
    rows = [
        [f"query {n}", doc, quality + n / 100, n]
        for n in range(6)
        for doc, quality in zip(DOCS, (2, 1, 9, 3), strict=True)
    ]
    return write(rows, path, ["query", "doc_id", "quality", "length"])
