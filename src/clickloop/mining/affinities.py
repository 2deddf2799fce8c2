"""Writes each user's top documents, each document's similar ones, and the fallbacks for new ones of both."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix, eye
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from clickloop.mining import factorisation
from clickloop.mining.factorisation import Choice, Vectors
from clickloop.store import files
from clickloop.store.sql import Sql

AFFINITIES = pa.schema({"user_id": "string", "doc_id": "string", "score": "double", "seen": "bool"})
SIMILAR = pa.schema({"doc_id": "string", "similar": "string", "score": "double"})
BATCH, NEIGHBOURS = 50_000, 10
NEW_DAYS, MOST_NEW = 7, 10_000
# A new document's vector is a guess, so it ranks below the documents that it was guessed from.
NEW_DISCOUNT = 0.5
# A vector this much shorter than the longest was not learned, and its direction is noise.
FAINT = 0.01


def write(sql: Sql, newest: date, top: int, folder: Path) -> dict[str, Any]:
    """Reads the views `searches` and `actions`."""
    sql.table("mining/interests", end=newest + timedelta(1))
    users, used = sql.arrow("mining/users"), sql.arrow("mining/used")
    sql.register("users", users)
    sql.register("used", used)
    choice = Choice()
    with (
        files.parquet(folder / "affinities.parquet", AFFINITIES) as affinities,
        files.parquet(folder / "similar.parquet", SIMILAR) as similar,
        # The library has threads of its own, and results must not depend on the number of cores.
        threadpool_limits(1, "blas"),
    ):
        if len(users):
            cells = sql.arrow("mining/cells").to_pandas()
            choice, liked = factorisation.choose(cells), factorisation.matrix(cells, (len(users), len(used)))
            tastes, docs = factorisation.fit(liked, choice.factors)
            new_ids, new_docs = _newcomers(sql, newest, docs)
            ids = pa.concat_arrays([used["doc_id"].combine_chunks(), new_ids])
            docs, likes = np.vstack([docs, new_docs]), used["users"].to_numpy()
            liked.resize(len(users), len(docs))

            names = users["user_id"].combine_chunks()
            for found in _tops(tastes, docs, liked, top, choice):
                columns = [
                    names.take(found["row"].to_numpy()),
                    *_scored(found, ids),
                    found["seen"].to_numpy(),
                ]
                affinities.write_table(pa.table(columns, AFFINITIES))
            popular = pd.DataFrame({"doc": np.flatnonzero(likes[:top])})
            popular["score"] = (likes[popular["doc"]] / likes[0]).clip(factorisation.LOWEST)
            columns = [pa.nulls(len(popular), "string"), *_scored(popular, ids), np.zeros(len(popular), bool)]
            affinities.write_table(pa.table(columns, AFFINITIES))

            # The neighbours of a document with one user would only retell that user's history.
            shared = np.r_[likes > 1, np.ones(len(new_ids), bool)]
            lengths = np.linalg.norm(docs, axis=1)
            known = np.flatnonzero(shared & (lengths > FAINT * lengths.max()))
            found, ids = _similar(docs[known]), ids.take(known)
            similar.write_table(pa.table([ids.take(found["row"].to_numpy()), *_scored(found, ids)], SIMILAR))
    sql.read("affinities", [folder / "affinities.parquet"])
    lift = (choice.recall or 0) / choice.popular_recall if choice.popular_recall else None
    return sql.rows("mining/affinities_summary")[0] | asdict(choice) | {"over_popularity": lift}


def _newcomers(sql: Sql, newest: date, docs: Vectors) -> tuple[pa.Array, Vectors]:
    """A document that nobody has used takes after those that the engine lists it with."""
    beside = sql.arrow("mining/newcomers", since=newest - timedelta(NEW_DAYS - 1), most=MOST_NEW)
    ids = beside["doc_id"].combine_chunks().dictionary_encode()
    row, showings = ids.indices.to_numpy(), beside["showings"].to_numpy()
    shares = showings / np.bincount(row, showings)[row]
    company = csr_matrix((shares, (row, beside["doc"].to_numpy())), (len(ids.dictionary), len(docs)))
    return ids.dictionary, (NEW_DISCOUNT * (company @ docs)).astype(np.float32)


def _tops(users: Vectors, docs: Vectors, liked: Any, top: int, choice: Choice) -> Iterator[pd.DataFrame]:
    among = factorisation.candidates(len(users))
    for start in range(0, len(users), BATCH):
        batch = slice(start, start + BATCH)
        found = factorisation.ranked(
            factorisation.suggest(users[batch], docs, liked[batch], top, among), choice.own
        )
        found = found[found.groupby(["row", "seen"]).cumcount() < top]
        yield found.assign(row=found["row"] + start)


def _similar(docs: Vectors) -> pd.DataFrame:
    """By cosine."""
    if len(docs) < 2:
        return pd.DataFrame({"row": [], "doc": [], "score": []}, dtype=int)
    unit = docs / np.linalg.norm(docs, axis=1, keepdims=True)
    among = unit[: factorisation.candidates(len(unit))]
    return factorisation.nearest(unit, among, eye(len(unit), format="csr"), NEIGHBOURS)


def _scored(found: pd.DataFrame, ids: pa.Array) -> list[Any]:
    return [ids.take(found["doc"].to_numpy()), found["score"].to_numpy(float).round(5).clip(max=1)]
