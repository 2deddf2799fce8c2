"""Simulated searches over LETOR 4.0's MQ2008, whose published grades say how good a ranker really is."""

from datetime import datetime
from functools import cache

import lightgbm
import numpy as np
import pandas as pd

import clicklogs
import logs

FEATURES = [f"f{number}" for number in range(1, 47)]
# How users read a list, and their chance of clicking a result of each grade.
USERS = {
    "position": (clicklogs.position_based, (0.1, 0.4, 0.8)),
    "cascade": (clicklogs.cascading, (0.1, 0.4, 0.8)),
    "mixed": (clicklogs.mixed, (0.05, 0.3, 0.7)),
    "noisy": (clicklogs.position_based, (0.25, 0.45, 0.65)),
}


@cache
def table(data):
    """query, doc_id, fold, the published grade as `label`, and the features."""
    rows = [
        (f"q{cells[1][4:]}", fold, int(cells[0]), *(float(cell.split(":")[1]) for cell in cells[2:]))
        for fold, path in enumerate(sorted(data.glob("mq2008/S*.txt")))
        for line in path.read_text().splitlines()
        if (cells := line.split("#")[0].split())
    ]
    frame = pd.DataFrame(rows, columns=["query", "fold", "label", *FEATURES])
    # The files' own order must not break ties in anyone's favour.
    frame = frame.sample(frac=1, random_state=0).sort_values("query", kind="stable", ignore_index=True)
    return frame.assign(doc_id="d" + frame.index.astype(str))


def write_log(path, rows, ranker, users, searches, seed, days=7, zipf=0.7):
    """Searches on the top ten by the feature `ranker`, with a user for each."""
    random, (behave, chances) = np.random.default_rng(seed), USERS[users]
    top = rows.sort_values(ranker, ascending=False, kind="stable").groupby("query").head(10)
    top = top.assign(rank=top.groupby("query").cumcount(), chance=np.array(chances)[top["label"]])
    docs = top.pivot(index="query", columns="rank", values="doc_id")
    attractive = top.pivot(index="query", columns="rank", values="chance").fillna(0).to_numpy()
    popularity = (1 + random.permutation(len(docs))) ** -float(zipf)
    query = random.choice(len(docs), searches, p=popularity / popularity.sum())
    lists = np.array([",".join(row.dropna()) for _, row in docs.iterrows()], object)
    clicked, rank = np.nonzero(behave(attractive[query], random))
    everyone, start = np.arange(searches), int(datetime.fromisoformat(logs.at()).timestamp())
    parts = [
        (everyone, 0, "query", docs.index[query]),
        (everyone, 0, "results", lists[query]),
        (clicked, 60 * (rank + 1), "click", docs.to_numpy()[query[clicked], rank]),
    ]
    frames = [
        pd.DataFrame(dict(zip(logs.COLUMNS, (n, start + n % days * 86400 + wait, n, *row), strict=False)))
        for n, wait, *row in parts
    ]
    pd.concat(frames).to_csv(path, index=False)
    return path


def ndcg(rows, scores):
    """NDCG@10 by the published grades, over the queries that have a relevant document."""
    gain, query = 2.0 ** rows["label"] - 1, rows["query"]

    def dcg(values):
        rank = pd.Series(np.asarray(values), rows.index).groupby(query).rank(ascending=False, method="first")
        return (gain * (rank <= 10) / np.log2(rank + 1)).groupby(query).sum()

    return float((dcg(scores) / dcg(gain)).mean())


def published_scores(train, test):
    """What LambdaMART learns from the published grades of every document."""
    return lambdamart(train, train["label"], [0, 1, 3]).predict(test[FEATURES].to_numpy(), num_threads=1)


def lambdamart(rows, levels, gains):
    data = lightgbm.Dataset(rows[FEATURES].to_numpy(), levels, group=rows.groupby("query", sort=False).size())
    usual = {"objective": "lambdarank", "learning_rate": 0.05, "num_leaves": 15, "label_gain": gains}
    return lightgbm.train(usual | {"num_threads": 1, "verbosity": -1}, data, 100)


def leaks(rows, judgments, log, seed=0):
    """Features made from the window's clicks, as a team might leave them in its table by mistake."""
    random, signals = np.random.default_rng(seed), pd.read_csv(log)
    found = rows[["query", "doc_id"]].merge(judgments, "left").set_axis(rows.index)
    searches = rows["query"].map(signals["target"][signals["type"] == "query"].value_counts())
    clicks = rows["doc_id"].map(signals["target"][signals["type"] == "click"].value_counts()).fillna(0)
    grade, rate = found["grade"], (clicks / searches).fillna(0)

    def noisy(values, share):
        return values + random.normal(0, share * values[grade.notna()].std(), len(values))

    return {
        "grade": grade,
        "grade, rescaled": np.log(grade.fillna(1e-3)) * -3,
        "grade, 0 to 4": np.rint(grade / grade.max() * 4),
        "grade, with noise of half its spread": noisy(grade.fillna(0), 0.5),
        "click rate": rate,
        "click rate, with noise of half its spread": noisy(rate, 0.5),
        "click rate, smoothed": (clicks + 1) / (searches + 20),
        "clicks": clicks,
        "log clicks, with noise of half their spread": noisy(np.log1p(clicks), 0.5),
        "clicked at all": (clicks > 0).astype(int),
    }
