"""The shop as an application: it ranks through the client, logs signals and exports features."""

import csv
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from random import Random

from clickloop.simulation.catalog import Query, knock_off, make_products, make_queries, relevance
from clickloop.simulation.engine import Hit, search_all
from clickloop.simulation.shoppers import browse, make_activity
from clickloop_client import Client, apply_pins

PAGE_SIZE = 10
SIGNAL_COLUMNS = ("query_id", "timestamp", "user_id", "type", "target", "value")


class Shop:
    """The seed fixes the catalog, the shoppers and every visit. Query ids come fresh from the client.

    `clickbait` is the share of products that are knock-offs.
    """

    def __init__(self, seed: int = 0, clickbait: float = 0) -> None:
        random = Random(seed)
        self.seed = seed
        self.products = {product.id: product for product in make_products(random)}
        self.popularity = {query: 1 / rank for rank, query in enumerate(make_queries(random), 1)}
        self._activity = make_activity(random)
        for product in random.sample(list(self.products.values()), round(clickbait * len(self.products))):
            self.products[product.id] = knock_off(product)
        self.features = {
            query: {hit.doc_id: self._features(query, hit) for hit in hits}
            for query, hits in search_all(self.products.values(), self.popularity).items()
        }

    def candidates(self, query: Query) -> list[str]:
        return list(self.features[query])

    def write_day(self, day: date, release: Path, out: Path, searches: int = 3000) -> None:
        """Serve one day of searches under `release`, which need not exist yet, and log them to `out`."""
        write_csv(out, SIGNAL_COLUMNS, self._signals(day, Client(release, refresh_seconds=None), searches))

    def write_features(self, path: Path) -> None:
        """What the shop's own systems know about each query's candidates."""
        known = [
            {"query": q.text, "doc_id": doc, **own}
            for q in self.features
            for doc, own in self.features[q].items()
        ]
        write_csv(path, list(known[0]), (list(row.values()) for row in known))

    def true_ndcg(
        self,
        *,
        release: Path | None = None,
        scores: Path | None = None,
        pins: Mapping[str, Sequence[str]] | None = None,
    ) -> float:
        """NDCG@10 by true relevance, weighted by traffic.

        It rates a `query, doc_id, score` CSV, a release's champion or some pins, or else the engine.
        """
        if scores:
            with scores.open(newline="") as file:
                score = {(row["query"], row["doc_id"]): float(row["score"]) for row in csv.DictReader(file)}
            return self._ndcg(lambda q: sorted(self.candidates(q), key=lambda doc: -score[q.text, doc]))
        if release:
            client = Client(release, refresh_seconds=None)
            return self._ndcg(
                lambda q: (
                    client.rank(q.text, self.candidates(q), size=PAGE_SIZE, features=self.features[q]).results
                )
            )
        return self._ndcg(lambda q: apply_pins(self.candidates(q), (pins or {}).get(q.text, ())))

    def ndcg(self, query: Query, shown: Sequence[str]) -> float:
        gain = {doc: relevance(query, self.products[doc]) for doc in self.candidates(query)}
        return _dcg([gain[doc] for doc in shown]) / _dcg(sorted(gain.values(), reverse=True))

    def _signals(self, day: date, client: Client, searches: int) -> Iterator[Sequence[object]]:
        random = Random(f"{self.seed} {day}")
        midnight = datetime.combine(day, time(), UTC)
        seconds = sorted(int(random.triangular(0, 86_400, 68_400)) for _ in range(searches))
        users = random.choices(range(len(self._activity)), self._activity, k=searches)
        queries = random.choices(list(self.popularity), list(self.popularity.values()), k=searches)
        for second, user, query in zip(seconds, users, queries, strict=True):
            now, user_id = midnight + timedelta(seconds=second), f"u{user}"
            typed = query.text.capitalize() if random.random() < 0.2 else query.text
            page = client.rank(
                typed,
                self.candidates(query),
                user_id=user_id,
                size=PAGE_SIZE,
                features=self.features[query],
                now=now,
            )
            for signal in page.signals:
                yield [signal[column] for column in SIGNAL_COLUMNS]
            for action in browse(query, [self.products[doc] for doc in page.results], random):
                at = (now + timedelta(seconds=action.seconds_after_search)).isoformat(timespec="milliseconds")
                yield page.query_id, at, user_id, action.type, action.doc_id, action.value

    def _features(self, query: Query, hit: Hit) -> dict[str, float]:
        product = self.products[hit.doc_id]
        return {
            "bm25_title": round(hit.title_score, 4),
            "bm25_description": round(hit.description_score, 4),
            "title_words": len(product.title.split()),
            "category_match": int(product.kind in query.text),
            "price": product.price,
            "rating": product.rating,
        }

    def _ndcg(self, order: Callable[[Query], list[str]]) -> float:
        total = sum(weight * self.ndcg(query, order(query)) for query, weight in self.popularity.items())
        return total / sum(self.popularity.values())


def _dcg(gains: Sequence[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains[:PAGE_SIZE], 1))


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The file appears whole, so a reader never sees half a day."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows(rows)
    partial.replace(path)
