"""Writes misspellings, acronyms and related queries. Only queries that users connected are ever compared."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from rapidfuzz import process
from rapidfuzz.distance import OSA
from scipy.special import gammainc

from clickloop.mining import intent, spelling
from clickloop.store.sql import Sql

ENTRIES = pa.schema(
    dict.fromkeys(("kind", "term", "target"), "string")
    | dict.fromkeys(("score", "confidence"), "double")
    | dict.fromkeys(("users", "target_users", "shared_users"), "int64")
    | {"click_overlap": "double"}
)
CONFIDENT = 0.8
# Log odds: the initials of two queries that users connect seldom match by accident.
INITIALS_ODDS = 1.7
RELATED, LEAST_LIFT, LEAST_COSINE = 10, 1.5, 0.25


def write(sql: Sql, folder: Path, min_users: int, gap_minutes: int, short_dwell: float) -> dict[str, Any]:
    """Reads the views `searches` and `actions`."""
    sql.view("mining/typed")
    sql.table("mining/terms", min_users=min_users)
    sql.table(
        "judgments/reactions",
        policy="uncontradicted",
        clicks_only=False,
        short_dwell=short_dwell,
        long_dwell=0,
    )
    sql.view("judgments/successes")
    for query in ("attempts", "first_attempts", "likes"):
        sql.table(f"mining/{query}")
    sql.table("mining/successions", gap_minutes=gap_minutes)
    for query in ("moves", "co_clicks", "co_users"):
        sql.table(f"mining/{query}")
    sql.drop("reactions", "attempts", "successions")

    rewrites = sql.arrow("mining/rewrites", edits=spelling.MOST_EDITS).to_pandas()
    typos = _misspellings(_behaviour(sql, _close(rewrites)))
    # A typo is neither worth suggesting, nor an acronym's expansion.
    wrong = set(typos["term"])
    rewrites, neighbours = (
        pairs[~pairs["term"].isin(wrong) & ~pairs["target"].isin(wrong)]
        for pairs in (rewrites, sql.arrow("mining/neighbours").to_pandas())
    )
    found = {
        "misspellings": typos,
        "acronyms": _acronyms(_behaviour(sql, _abbreviated(rewrites))),
        "related": _related(neighbours, len(sql.db.table("terms"))),
    }
    entries = pd.concat([rows.assign(kind=kind)[ENTRIES.names] for kind, rows in found.items()])
    sql.register("vocabulary", pa.Table.from_pandas(entries.round(4), ENTRIES, preserve_index=False))
    sql.write("vocabulary", folder / "vocabulary.parquet")
    return sql.rows("mining/vocabulary_summary", min_users=min_users)[0]


def _close(pairs: pd.DataFrame) -> pd.DataFrame:
    texts = pairs["term"].tolist(), pairs["target"].tolist()
    pairs = pairs[process.cpdist(*texts, scorer=OSA.distance) <= spelling.MOST_EDITS]
    return pairs[np.fromiter(map(spelling.could_be_typo, pairs["term"], pairs["target"]), bool)]


def _abbreviated(pairs: pd.DataFrame) -> pd.DataFrame:
    pairs = pairs[pairs["repeated"] & (pairs["term"].str.len() < pairs["target"].str.len())]
    found = list(map(spelling.abbreviation, pairs["term"].tolist(), pairs["target"].tolist()))
    pairs = pairs[np.fromiter(map(bool, found), bool)].copy()
    pairs[["term", "target"]] = np.array(list(filter(None, found)), object).reshape(-1, 2)
    return pairs


def _behaviour(sql: Sql, pairs: pd.DataFrame) -> pd.DataFrame:
    sql.register(
        "alike", pa.Table.from_pandas(pairs.astype({"term": str, "target": str}), preserve_index=False)
    )
    found: pd.DataFrame = sql.arrow("mining/behaviour").to_pandas()
    return found.assign(shared_users=found["moved"], click_overlap=1 - found["own_share"])


def _misspellings(pairs: pd.DataFrame) -> pd.DataFrame:
    plural = np.fromiter(map(spelling.is_plural, pairs["term"], pairs["target"]), bool)
    forgivable = ~plural & (pairs["target_users"] >= 2 * pairs["users"])
    shared = pairs["clickers"] * pairs["click_overlap"] >= 2
    # A slip is usually the rarer of the two, and a long query seldom has a real one a letter away.
    rarer = (0.5 * np.log(pairs["target_users"] / pairs["users"])).clip(-1, 0.5)
    longer = np.log(np.fromiter((len(query.encode()) for query in pairs["term"]), float) / 7).clip(-0.7, 1)
    pairs = pairs.assign(confidence=intent.same_need(pairs, forgivable, rarer + 1.2 * longer, directed=True))
    pairs = pairs[
        (pairs["confidence"] >= CONFIDENT)
        & ((pairs["moved"] > pairs["moved_back"]) | (forgivable & shared))
        & ~(plural & (pairs["clickers"] > pairs["moved"]))
    ]
    # One slip can lead to another on the way to the right spelling.
    pairs = pairs[~pairs["target"].isin(pairs["term"])]
    best: pd.DataFrame = pairs.sort_values(
        ["moved", "target_users", "confidence"], ascending=False, kind="stable"
    )
    return best.assign(score=best["confidence"]).drop_duplicates("term")


def _acronyms(pairs: pd.DataFrame) -> pd.DataFrame:
    # An acronym with several meanings has clicks that each expansion lacks, and not the other way round.
    own_share = np.minimum(pairs["own_share"], pairs["target_own_share"])
    pairs = pairs.assign(
        own_share=own_share, click_overlap=1 - own_share, shared_users=pairs["moved"] + pairs["moved_back"]
    )
    pairs = pairs.assign(confidence=intent.same_need(pairs, True, INITIALS_ODDS, directed=False))
    supported = (
        pairs["shared_users"] - pairs["moved_by_chance"] + pairs["clickers"] * pairs["click_overlap"] > 1
    )
    pairs = pairs[(pairs["confidence"] >= CONFIDENT) & supported]
    best = pairs.sort_values("confidence", ascending=False, kind="stable").drop_duplicates(["term", "target"])
    return best.assign(score=best["confidence"])


def _related(pairs: pd.DataFrame, queries: int) -> pd.DataFrame:
    """Shared users must beat chance, by a Poisson test that allows for every query a query could have met."""
    shared, expected = pairs["shared_users"], pairs["expected"]
    by_chance = gammainc(shared.clip(lower=1), expected) * queries
    by_users = np.where((shared >= LEAST_LIFT * expected) & (by_chance <= 0.02), 1 - by_chance, 0)
    by_clicks = (1 - 0.5 ** pairs["shared_clicks"]).where(pairs["cosine"] >= LEAST_COSINE, 0)
    user_cosine = ((shared - expected) / np.sqrt(pairs["users"] * pairs["target_users"])).clip(0, 1)
    pairs = pairs.assign(
        confidence=1 - (1 - by_users) * (1 - by_clicks),
        score=1 - (1 - user_cosine * by_users) * (1 - pairs["cosine"] * by_clicks),
        click_overlap=pairs["cosine"],
    )
    best = pairs[pairs["confidence"] >= CONFIDENT].sort_values(["score", "target"], ascending=[False, True])
    return best.groupby("term").head(RELATED)
