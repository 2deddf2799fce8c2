"""The time that the client and the sidecar add to a search, and how fast the sidecar collects."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from random import Random

import lightgbm
import numpy as np

from clickloop_client import Client
from clickloop_client.features import History

QUERIES, CANDIDATES, FEATURES = 100_000, 100, 20
random = Random(0)


def docs(query: int) -> list[str]:
    return [f"sku-{(query * 7919 + rank * 104729) % 10**7:07}" for rank in range(CANDIDATES)]


def pins() -> dict[str, list[str]]:
    return {f"query number {n}": random.sample(docs(n)[:20], 3) for n in range(QUERIES)}


def release(**champion: object) -> dict:
    """The worst case: every query has pins in both arms, with a holdback and exploration on."""
    times = {"starts": "2020-01-01T00:00:00Z", "ends": "2999-01-01T00:00:00Z"}
    exploring = {"ends": "2999-01-01", "share": 0.02, "shuffled": 0.25, "slot": 3, "top": 4, "pools": {}}
    return {
        "format": 1,
        "id": "r1",
        "champion": {"pins": pins(), **champion},
        "experiment": {
            "id": "e1",
            "salt": "a",
            "share": 1,
            "expose_all": False,
            "pins": pins(),
            **times,
            **champion,
        },
        "exploration": {"salt": "b", **exploring},
        "holdback": {"salt": "c", "share": 0.05},
        "fixed": [],
        "anonymous_ids": ["guest"],
    }


def model(home: Path) -> dict:
    """150 trees of 15 leaves, over features that come with each request."""
    values = np.random.default_rng(0).random((20_000, FEATURES))
    data = lightgbm.Dataset(values, np.sin(6 * values).sum(axis=1))
    trees = lightgbm.train({"num_leaves": 15, "verbosity": -1, "num_threads": 1}, data, 150).model_to_string()
    names = [f"f{n}" for n in range(FEATURES)]
    served = {
        "format": 1,
        "features": names,
        "needed": names,
        "segments": [],
        "catalog": None,
        "trees": trees,
    }
    (home / (name := "clickloop.m1.0123456789ab.json")).write_text(
        json.dumps(served | {"history": vars(History())})
    )
    return {"id": "m1", "file": name}


def searches(count: int, *, pinned: bool = True, features: bool = False) -> list[dict]:
    def one(query: int) -> dict:
        given = (
            [{f"f{n}": round(random.random(), 4) for n in range(FEATURES)} for _ in docs(query)]
            if features
            else None
        )
        text = f"Query {'number' if pinned else 'other'} {query}"
        return {"query": text, "candidates": docs(query), "user_id": str(uuid.uuid4()), "features": given}

    return [one(random.randrange(QUERIES)) for _ in range(count)]


def report(what: str, call: Callable, requests: list) -> None:
    seconds = []
    for request in requests:
        start = time.perf_counter()
        call(request)
        seconds.append(time.perf_counter() - start)
    median, slowest = np.percentile(seconds[len(seconds) // 10 :], [50, 99]) * 1e6
    print(f"| {what} | {median:,.0f} µs | {slowest:,.0f} µs |", flush=True)


@contextmanager
def sidecar(home: Path) -> Iterator[http.client.HTTPConnection]:
    command = [sys.executable, "-m", "clickloop", "serve", "--port", "0"]
    environment = os.environ | {"CLICKLOOP_HOME": str(home)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield http.client.HTTPConnection(re.search(r"//([\d.:]+)", process.stderr.readline())[1])
        finally:
            process.kill()


def post(connection: http.client.HTTPConnection, path: str, body: bytes) -> None:
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    response = connection.getresponse()
    response.read()
    if response.status != 200:
        raise SystemExit(f"{path} answered {response.status}")


def main() -> None:
    print(f"| {CANDIDATES} candidates | median | 99th percentile |")
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        for name, champion in {"pins in both arms": {}, "a model and pins": {"model": model(home)}}.items():
            (home / "release.json").write_text(json.dumps(release(**champion)))
            client, requests = (
                Client(home / "release.json"),
                searches(2000 if champion else 20_000, features=bool(champion)),
            )

            def rank(request: dict, client: Client = client, now: datetime | None = None) -> None:
                client.rank(**request, now=now)

            if not champion:
                report("client, a query without pins", rank, searches(20_000, pinned=False))
                report(
                    "client, the champion's pins",
                    partial(rank, now=datetime(2019, 1, 1, tzinfo=UTC)),
                    searches(20_000),
                )
            report(f"client, {name}", rank, requests)
            if not champion:
                returning = [
                    one | {"user_id": requests[at % 1000]["user_id"]}
                    for at, one in enumerate(searches(20_000))
                ]
                report(f"client, {name}, a user's later searches", rank, returning)
            if client.fallbacks:
                raise SystemExit(f"The model fell back: {client.fallbacks}")
            with sidecar(home) as connection:
                bodies = [json.dumps(request).encode() for request in requests[:5000]]
                report(f"sidecar, {name}", partial(post, connection, "/rank"), bodies)

        (home / "release.json").write_text(json.dumps(release()))
        client.refresh()
        signals = [signal for request in searches(20_000) for signal in client.rank(**request).signals]
        print("| events a batch | events a second, from one connection |")
        with sidecar(home) as connection:
            for size in (10, 100, 1000):
                batches = [
                    json.dumps(signals[at : at + size]).encode() for at in range(0, len(signals) - size, size)
                ][:2000]
                start = time.perf_counter()
                for batch in batches:
                    post(connection, "/signals", batch)
                print(f"| {size:,} | {len(batches) * size / (time.perf_counter() - start):,.0f} |")


if __name__ == "__main__":
    main()
