"""How fast exploration finds the best results that the old ranker never shows. All users are simulated."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from clickloop.exploration import process
from clickloop.simulation import Shop
from clickloop.simulation.catalog import Query, relevance
from clickloop.steps import exploration, ingest, judgments
from clickloop.store.loop import Loop
from clickloop_client import Client

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import letor
import logs

WARM_DAYS = 3


class ShopWorld(Shop):
    """With `buried`, the old ranker puts each query's three best products last. Otherwise it misses some."""

    def __init__(self, seed: int, buried: bool) -> None:
        super().__init__(seed)
        self.best, self.order = {}, {}
        for query in self.popularity:
            docs = super().candidates(query)
            self.best[query] = sorted(docs, key=lambda doc: -relevance(query, self.products[doc]))[:3]
            self.order[query] = sorted(docs, key=lambda doc: buried and doc in self.best[query])

    def candidates(self, query: Query) -> list[str]:
        return self.order[query]

    def hidden(self) -> set[tuple[str, str]]:
        return {
            (query.text, doc)
            for query, docs in self.best.items()
            for doc in docs
            if doc not in self.order[query][:10]
        }


class LetorWorld:
    """MQ2008 ranked by its first feature, under position-based users."""

    def __init__(self, seed: int, data: Path) -> None:
        self.seed, self.rows = seed, letor.table(data).sort_values("f1", ascending=False, kind="stable")
        self.docs = self.rows.groupby("query")["doc_id"].agg(list).sample(frac=1, random_state=seed)
        self.labels = dict(zip(self.rows["doc_id"], self.rows["label"], strict=True))

    def hidden(self) -> set[tuple[str, str]]:
        return {
            (query, doc) for query, docs in self.docs.items() for doc in docs[10:] if self.labels[doc] == 2
        }

    def write_features(self, path: Path) -> None:
        self.rows[["query", "doc_id", *letor.FEATURES]].to_csv(path, index=False)

    def write_day(self, day: object, release: Path, out: Path, searches: int) -> None:
        random, client, rows = Random(f"{self.seed} {day}"), Client(release, refresh_seconds=None), []
        now, popularity = datetime.fromisoformat(f"{day}T12:00Z"), np.arange(1, len(self.docs) + 1) ** -0.7
        for n, query in enumerate(random.choices(list(self.docs.index), popularity, k=searches)):
            page = client.rank(query, self.docs[query], f"{day}-{n}", now=now)
            rows += [list(signal.values()) for signal in page.signals]
            for rank, doc in enumerate(page.results, 1):
                if random.random() < (0.1, 0.4, 0.8)[self.labels[doc]] / rank:
                    rows.append([page.query_id, f"{day}T12:{rank:02}:00Z", f"{day}-{n}", "click", doc, ""])
        logs.write(rows, out)


def finds(
    world: ShopWorld | LetorWorld, settings: str, days: int, searches: int
) -> Iterator[tuple[int, int]]:
    """For each day, the hidden results that have had a click, and that have outgraded the first result."""
    hidden, clicked, graded = world.hidden(), set(), set()
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "clickloop.toml").write_text(settings)
        world.write_features(home / "features.csv")
        for on in range(WARM_DAYS + days):
            world.write_day(logs.day(on), home / "release.json", log := home / f"{on}.csv", searches)
            with Loop.open(home) as loop:
                ingest.ingest(loop, [log])
                if on < WARM_DAYS - 1:
                    continue
                snapshot = judgments.judge(loop, logs.day(on + 1))
                if loop.settings.exploration.share:
                    exploration.explore(loop, logs.day(on + 1))
            rows = pd.read_parquet(snapshot.path / "judgments.parquet").sort_values("engine_rank")
            first, rows = rows.groupby("query")["grade"].first(), rows[rows["clicks"] > 0]
            clicked |= hidden & set(zip(rows["query"], rows["doc_id"], strict=True))
            rows = rows[rows["grade"] > rows["query"].map(first)]
            graded |= hidden & set(zip(rows["query"], rows["doc_id"], strict=True))
            if on >= WARM_DAYS:
                yield len(clicked), len(graded)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mq2008")
    parser.add_argument("--worlds", nargs="*", default=["buried", "shop", "mq2008"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13])
    parser.add_argument(
        "--days", type=int, default=21, help="of random picks. The process gets a third of them"
    )
    parser.add_argument("--searches", type=int, default=4000, help="a day")
    parser.add_argument(
        "--share", type=float, default=0.2, help="of searches. A large one saves simulating the rest"
    )
    options = parser.parse_args()
    same = f"exploration = {{share = {options.share}, budget = 1}}\n"
    arms = {
        "Gaussian process": (same + 'training.features = "features.csv"', options.days // 3),
        "random picks": (same, options.days),
        "no exploration": ("exploration.share = 0", 1),
    }
    for name in options.worlds:
        worlds = [
            LetorWorld(seed, options.data) if name == "mq2008" else ShopWorld(seed, name == "buried")
            for seed in options.seeds
        ]
        print(
            f"{name}: of {np.mean([len(world.hidden()) for world in worlds]):.0f} hidden results, "
            "found by each day"
        )
        for arm, (settings, days) in arms.items():
            found = np.mean(
                [list(finds(world, settings, days, options.searches)) for world in worlds], axis=0
            )
            for measure, counts in zip(("clicked", "graded above the first result"), found.T, strict=True):
                print(f"| {arm} | {measure} | {' '.join(f'{count:.0f}' for count in counts)} |", flush=True)

    random = np.random.default_rng(0)
    values, start = random.random((1_500_000, 20)), time.perf_counter()
    features = process.standardize(values)
    process.believe(features[:1_000_000], values[:1_000_000, 0], random.random(1_000_000) / 50, features)
    print(
        "A million judgments and half a million more candidates, of 20 features: "
        f"{time.perf_counter() - start:.1f} s"
    )


if __name__ == "__main__":
    main()
