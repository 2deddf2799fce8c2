"""Simulated users with known parameters, over any table of graded documents."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

import logs
from clickloop.judgments.beta import Beta


@dataclass(frozen=True)
class World:
    """Each query's list in the engine's order, as a row of chances that an examined result is clicked."""

    attractive: np.ndarray
    grades: np.ndarray | None = None


def random_world(queries, seed=0, slope=0.0):
    mean = 0.25 * np.arange(1, 11) ** -slope
    return World(np.random.default_rng(seed).beta(2, 2 * (1 - mean) / mean, (queries, 10)))


def mq2008(data, feature=1):
    """The top ten by one feature, which makes a poor ranker."""
    rows = [line.split("#")[0].split() for fold in sorted(data.glob("mq2008/S*.txt")) for line in fold.open()]
    table = pd.DataFrame([(r[1], int(r[0]), -float(r[1 + feature].split(":")[1])) for r in rows if r])
    top = [group.sort_values(2, kind="stable")[1].to_list()[:10] for _, group in table.groupby(0)]
    grades = np.array([row + [-1] * (10 - len(row)) for row in top if max(row) > 0])
    return World(np.array([0.1, 0.4, 0.8, 0])[grades], grades)


def position_based(attractive, random, bias=1.0):
    return random.random(attractive.shape) < attractive * np.arange(1, 11) ** -bias


def cascading(attractive, random, patience=0.9, satisfaction=0.7):
    clicks = random.random(attractive.shape) < attractive
    stops = (clicks & (random.random(clicks.shape) < satisfaction)) | (random.random(clicks.shape) > patience)
    return clicks & (np.cumsum(stops, axis=1) - stops == 0)


def mixed(attractive, random):
    which = random.random((len(attractive), 1)) < 0.5
    return np.where(which, position_based(attractive, random), cascading(attractive, random))


def write(path, world, users, searches, shuffled=0.0, seed=0, zipf=0.7, **habits):
    """A share of the lists is `shuffled`, and says so with an `explore` signal."""
    random = np.random.default_rng(seed)
    popularity = np.arange(1, len(world.attractive) + 1) ** -zipf
    query = random.choice(len(popularity), searches, p=popularity / popularity.sum())
    explored = random.random(searches) < shuffled
    order = np.tile(np.arange(10), (searches, 1))
    order[explored] = random.permuted(order[explored], axis=1)
    attractive = world.attractive[query[:, None], order]
    clicked, rank = np.nonzero(users(attractive, random, **habits))
    lists = np.array(
        [",".join(map(str, docs[exists])) for docs, exists in zip(order, attractive > 0, strict=True)]
    )
    everyone, some = np.arange(searches), np.flatnonzero(explored)
    parts = [
        (everyone, 0, "query", np.char.add("q", query.astype(str))),
        (everyone, 0, "results", lists),
        (some, 0, "explore", "shuffle"),
        (some, 0, "engine_results", "0,1,2,3,4,5,6,7,8,9"),
        (clicked, 60 * (rank + 1), "click", order[clicked, rank]),
    ]
    start = datetime.fromisoformat(logs.at()) - timedelta(hours=1)
    frames = [
        pd.DataFrame(
            {
                "query_id": ids,
                "timestamp": int(start.timestamp()) + seconds,
                "user_id": ids,
                "type": kind,
                "target": target,
            }
        )
        for ids, seconds, kind, target in parts
    ]
    pd.concat(frames).to_csv(path, index=False)
    return path


def as_matrix(judgments, world, column="grade"):
    """NaN where a result is unjudged."""
    matrix = np.full(world.attractive.shape, np.nan)
    matrix[judgments["query"].str[1:].astype(int), judgments["doc_id"].astype(int)] = judgments[column]
    return matrix


def coverage(judgments, world):
    """The share of true chances inside their 90% intervals."""
    low, high = Beta.of(*(as_matrix(judgments, world, name) for name in ("grade", "variance"))).interval()
    return ((low <= world.attractive) & (world.attractive <= high))[~np.isnan(low)].mean()


def ndcg(scores, world):
    """NDCG@5 over all queries. Unjudged results go last, and ties keep the engine's order."""
    gains = np.maximum(2.0**world.grades - 1, 0)
    order = np.argsort(-np.nan_to_num(scores, nan=-1), axis=1, kind="stable")[:, :5]
    discount = 1 / np.log2(np.arange(2, 7))
    return float(
        np.mean(np.take_along_axis(gains, order, 1) @ discount / (-np.sort(-gains)[:, :5] @ discount))
    )
