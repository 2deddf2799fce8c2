"""A small simulated store with a catalog, in which each thing that a ranker can learn has a known effect."""

from datetime import datetime

import numpy as np
import pandas as pd

import logs

SETTINGS = "[judgments]\nwindow_days = 4"
DAYS = 8
KINDS = ["lamp", "chair", "table", "shelf", "sofa", "rug", "desk", "stool"]
COLORS = ["red", "blue", "green", "black", "white", "grey", "pink", "brown", "gold", "teal"]


class Store:
    """Users want the colour that they typed, a good rating, and a `charm` that no field shows.

    Those on a phone want a low price too, and each user likes one of two `styles`. The engine lists
    documents of the right kind, at random or `well`.
    """

    def __init__(self, documents=240, well=False):
        random = np.random.default_rng(0)
        kind, color = random.choice(KINDS, documents), random.choice(COLORS[:4], documents)
        filler = [" ".join(f"w{n}" for n in random.integers(0, 500, 40)) for _ in range(documents)]
        self.catalog = pd.DataFrame(
            {
                "doc_id": [f"{n:04}" for n in range(documents)],
                "title": color + " " + kind,
                "description": filler,
                "category": kind,
                "rating": random.uniform(1, 5, documents).round(1),
                "price": random.uniform(10, 100, documents).round(2),
                "changed_at": "2026-01-01",
            }
        )
        docs = self.catalog.assign(
            color=color, charm=random.random(documents), style=np.arange(documents) % 2
        )
        lists = [
            docs[kind == own].sample(10, random_state=random).assign(query=f"{wanted} {own}", wanted=wanted)
            for own in KINDS
            for wanted in COLORS
        ]
        rows = pd.concat(lists, ignore_index=True)
        rows["match"] = (rows["color"] == rows["wanted"]).astype(int)
        rows["appeal"] = 0.3 * rows["match"] + 0.06 * rows["rating"] + 0.3 * rows["charm"]
        self.rows = rows.sort_values(
            ["query", "appeal"] if well else "query", ascending=False, kind="stable", ignore_index=True
        )
        self.table = self.rows[["query", "doc_id", "match", "rating", "price"]]

    def write_log(self, path, searches=8000, tastes=False, shuffled=0.0, window_seed=0):
        """`window_seed` changes the clicks of the last four days, and nothing else."""
        random, n = np.random.default_rng(1), np.arange(searches)
        popularity = 1 / (1 + random.permutation(len(self.rows) // 10))
        query = random.choice(len(popularity), searches, p=popularity / popularity.sum())
        order, mixed = np.tile(np.arange(10), (searches, 1)), random.random(searches) < shuffled
        order[mixed] = random.permuted(order[mixed], axis=1)
        user, day = random.integers(0, 200, searches) if tastes else n, n % DAYS
        cell = {name: column.to_numpy()[query[:, None] * 10 + order] for name, column in self.rows.items()}
        appeal, phone = cell["appeal"], user // 2 % 2 == 0
        if tastes:
            appeal = appeal * np.where(cell["style"] == user[:, None] % 2, 1.5, 0.1)
            appeal = appeal * np.where(phone[:, None] == (cell["price"] < 55), 1.5, 0.3)
        luck = np.where(
            day[:, None] < 4,
            random.random(order.shape),
            np.random.default_rng(window_seed + 2).random(order.shape),
        )
        clicked, rank = np.nonzero(luck < appeal / np.arange(1, 11) ** 0.5)
        docs, bought = cell["doc_id"][clicked, rank], cell["rating"][clicked, rank] > 4.5
        usual = np.array([",".join(row) for row in self.rows["doc_id"].to_numpy().reshape(-1, 10)])
        parts = [
            (n, 0, "query", cell["query"][:, 0]),
            (n, 0, "results", [",".join(row) for row in cell["doc_id"]]),
            (n[mixed], 0, "engine_results", usual[query[mixed]]),
            (n[mixed], 0, "explore", "shuffle"),
            (n[: searches * tastes], 0, "segment", np.where(phone, "phone", "desk")[: searches * tastes]),
            (clicked, 60 * (rank + 1), "click", docs),
            (clicked[bought], 900, "purchase", docs[bought]),
        ]
        start = int(datetime.fromisoformat(logs.at()).timestamp())
        frames = [
            pd.DataFrame(
                dict(
                    zip(
                        logs.COLUMNS,
                        (
                            at,
                            start + day[at] * 86400 + at % 9973 + wait,
                            np.char.add("user-", user[at].astype(str)),
                            *row,
                        ),
                        strict=False,
                    )
                )
            )
            for at, wait, *row in parts
        ]
        pd.concat(frames).to_csv(path, index=False)
        return path
