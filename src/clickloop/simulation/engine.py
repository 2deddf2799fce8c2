"""The shop's search engine: BM25 in SQLite FTS5, which knows words and nothing about quality or intent."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from clickloop.simulation.catalog import Product, Query

CANDIDATES = 30

_SEARCH = """
    select id, -bm25(products, 0, 1, 0), -bm25(products, 0, 0, 1)
    from products where products match ? order by bm25(products, 0, 2, 1), id limit ?
"""


@dataclass(frozen=True)
class Hit:
    doc_id: str
    title_score: float
    description_score: float


def search_all(products: Iterable[Product], queries: Iterable[Query]) -> dict[Query, list[Hit]]:
    """Each query's candidates, best first. The catalog is fixed, so each query is run once."""
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("create virtual table products using fts5(id unindexed, title, description)")
        index.executemany(
            "insert into products values (?, ?, ?)", [(p.id, p.title, p.description) for p in products]
        )
        return {
            query: [
                Hit(*row) for row in index.execute(_SEARCH, (" OR ".join(query.text.split()), CANDIDATES))
            ]
            for query in queries
        }
