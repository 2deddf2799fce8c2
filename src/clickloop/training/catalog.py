"""Turns a team's catalog into what the client's `Catalog` computes features from, and searches it."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from clickloop.errors import BadInput
from clickloop.store import catalog as catalogs
from clickloop.store.sql import Sql
from clickloop.training import rows as frames
from clickloop.training.table import KEYS, is_feature
from clickloop_client import normalize
from clickloop_client.catalog import CATEGORY, EMBEDDING, K1, QUERY_WORDS, B, Catalog, stored, words

# Every process that serves the model holds the catalog in memory.
MOST_DOCUMENTS, MOST_TEXT_FIELDS = 500_000, 12
BEST = 50
# A field gives the features that have its name and one of these.
ENDINGS = ("_bm25", "_match", "_phrase", "_age")


def load(
    sql: Sql, path: Path, scratch: Path, with_embeddings: bool, left_out: Collection[str] = ()
) -> Catalog:
    table = catalogs.read(sql, path, scratch)
    table = table.select(["doc_id", *filter(is_feature, table.column_names)])
    if EMBEDDING in table.column_names and not with_embeddings:
        table = table.drop_columns(EMBEDDING)
    elif with_embeddings and EMBEDDING not in table.column_names:
        raise BadInput(f"training.query_embeddings is set, and {path} lacks the column {EMBEDDING}.")
    kinds = {field.name: _kind(field.type) for field in table.schema if field.name != "doc_id"}
    texts = [name for name, kind in kinds.items() if kind == "text"]
    if not kinds or not len(table):
        raise BadInput(f"{path} needs rows, and a field beside doc_id.")
    if len(table) > MOST_DOCUMENTS or len(texts) > MOST_TEXT_FIELDS:
        raise BadInput(
            f"{path} has {len(table):,} rows and {len(texts)} text fields, and the limits are "
            f"{MOST_DOCUMENTS:,} and {MOST_TEXT_FIELDS}. Keep fewer, or use a feature table or the engine's."
        )
    if "changed_at" in kinds:  # Of several rows for a document, the latest stands.
        table = table.take(table["changed_at"].fill_null(0).to_numpy().argsort(kind="stable"))
    docs = {
        row["doc_id"]: {
            name: stored(kind, row[name]) for name, kind in kinds.items() if row[name] is not None
        }
        for row in table.to_pylist()
    }
    idf, lengths = {}, {}
    for name in texts:
        fields = [doc[name] for doc in docs.values() if doc.get(name)]
        counts = Counter(word for field in fields for word in set(field.split()))
        idf[name] = {word: _idf(count, len(docs)) for word, count in counts.items()}
        lengths[name] = max(sum(field.count(" ") for field in fields) / 2 / (len(fields) or 1), 1)
    # Their words are published with the categories.
    public = [name for name in texts if {name, *(name + ending for ending in ENDINGS)}.isdisjoint(left_out)]
    return Catalog(kinds, docs, idf, _idf(0, len(docs)), lengths, *_categories(docs, public))


def embeddings(sql: Sql, path: Path, scratch: Path) -> dict[str, Any]:
    table = catalogs.read(sql, path, scratch, [EMBEDDING], by="query")
    if EMBEDDING not in table.column_names:
        raise BadInput(f"{path} lacks the column {EMBEDDING}.")
    return dict(zip(map(normalize, table["query"].to_pylist()), table[EMBEDDING].to_numpy(), strict=True))


def features(
    catalog: Catalog, pairs: pd.DataFrame, now: datetime, vectors: Mapping[str, Any]
) -> pd.DataFrame:
    """`pairs`, with their features beside them."""

    def columns(query: str, docs: Sequence[str]) -> dict[str, list[Any]]:
        return catalog.columns(query, [catalog.docs.get(doc, {}) for doc in docs], now, vectors.get(query))

    try:
        return frames.beside(pairs[KEYS], ["query"], columns)
    except ValueError as error:
        raise BadInput(f"All embeddings must be lists of numbers, of one length. {error}") from error


def search(catalog: Catalog, queries: Sequence[str]) -> pd.DataFrame:
    """Each query's best documents by the sum of their fields' BM25, through an inverted index."""
    terms = [dict.fromkeys(words(query)[:QUERY_WORDS]) for query in queries]
    numbers = {word: at for at, word in enumerate(dict.fromkeys(word for own in terms for word in own))}
    ids, postings = sorted(catalog.docs), []
    for name, idf in catalog.idf.items():
        for at, doc in enumerate(ids):
            field = catalog.docs[doc].get(name, "").split()
            length = K1 * (1 - B + B * len(field) / catalog.lengths[name])
            for word, count in Counter(filter(numbers.__contains__, field)).items():
                postings.append((numbers[word], at, idf[word] * count * (K1 + 1) / (count + length)))
    word, place, weight = np.array(postings).reshape(-1, 3).T
    index = sparse.csr_array((weight, (word.astype(int), place.astype(int))), (len(numbers), len(ids)))
    found = []
    for query, own in zip(queries, terms, strict=True):
        hits = index[[numbers[word] for word in own]]
        docs, position = np.unique(hits.indices, return_inverse=True)
        best = np.argsort(-np.bincount(position, hits.data), kind="stable")[:BEST]
        found += [(query, ids[at]) for at in docs[best]]
    return pd.DataFrame(found, columns=KEYS, dtype=str)


def cut_down(catalog: Catalog, needed: Collection[str]) -> Catalog:
    """Only the fields that these features read, so that no other is published."""
    by_category = not {"query_category", "category_fit"}.isdisjoint(needed)
    kinds = {
        name: kind
        for name, kind in catalog.kinds.items()
        if any(f"{name}{ending}" in needed for ending in ("", *ENDINGS))
        or (name == CATEGORY and by_category)
        or (name == EMBEDDING and "cosine" in needed)
    }
    docs = {doc: {name: own[name] for name in kinds if name in own} for doc, own in catalog.docs.items()}
    idf = {name: own for name, own in catalog.idf.items() if name in kinds}
    cut = replace(catalog, kinds=kinds, docs=docs, idf=idf)
    return cut if by_category else replace(cut, categories={}, category_codes={})


def _kind(kind: pa.DataType) -> str:
    if pa.types.is_list(kind):
        return "vector"
    return "time" if pa.types.is_timestamp(kind) else "number" if pa.types.is_floating(kind) else "text"


def _idf(containing: int, documents: int) -> float:
    return round(math.log(1 + (documents - containing + 0.5) / (containing + 0.5)), 4)


def _categories(
    docs: Mapping[str, Mapping[str, Any]], texts: list[str]
) -> tuple[dict[str, dict[str, float]], dict[str, int]]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    placed = [docs[doc] for doc in sorted(docs) if docs[doc].get(CATEGORY)]
    for doc in placed:
        for word in {word for name in texts for word in doc.get(name, "").split()}:
            counts[word][doc[CATEGORY]] += 1
    shares = {
        word: {category: round(count / own.total(), 3) for category, count in own.most_common(3)}
        for word, own in counts.items()
        if own.total() > 1
    }
    sizes = Counter(doc[CATEGORY] for doc in placed).most_common()
    return shares, {category: code for code, (category, _) in enumerate(sizes)}
