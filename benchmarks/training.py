"""The ranker: what it learns from simulated clicks, which leaks it refuses, and its speed."""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from unittest.mock import patch

import command
import duckdb
import lightgbm
import numpy as np
import pandas as pd

from clickloop.errors import Blocked
from clickloop.steps import training
from clickloop.training import ranker, validation
from clickloop.training.rows import GROUP, LABEL, feature_names
from clickloop_client.model import Model

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import clicklogs
import letor
import stores
import winning

SEED = 1000
RECIPE = '[judgments]\nmodel = "sdbn"\nprior = [15, 20]\nclicks = "any"'
VARIANTS = {
    "default": {},
    "rows": {"confidence": "rows"},
    "none": {"confidence": "none"},
    "clicks, weights": {"labels": "clicks"},
    "clicks, lightgbm": {"labels": "clicks", "position_bias": "lightgbm"},
}


@contextmanager
def won(write: Callable[[Path], Path], settings: str = "") -> Iterator[winning.Won]:
    with (
        tempfile.TemporaryDirectory() as name,
        winning.won(Path(name), write(Path(name, "log.csv")), settings) as found,
    ):
        yield found


def folds(data: Path) -> Iterator[tuple[int, pd.DataFrame, pd.DataFrame]]:
    rows = letor.table(data)
    for fold in range(5):
        yield SEED + fold, rows[rows["fold"] != fold], rows[rows["fold"] == fold]


def learnt(data: Path, order: str, users: str, searches: int, variants: dict[str, dict]) -> list[float]:
    """NDCG@10 on queries that the log never held, under each variant of the settings."""
    found = defaultdict(list)
    for seed, train, test in folds(data):
        log = partial(letor.write_log, rows=train, ranker=order, users=users, searches=searches, seed=seed)
        with won(log) as win:
            for name, settings in variants.items():
                training.train(loop := win.under(train.drop(columns="fold"), **settings))
                found[name].append(letor.ndcg(test, win.scores(loop, test)))
    return [float(np.mean(values)) for values in found.values()]


def best_recipe(data: Path, users: str) -> float:
    """LambdaMART on the textbook grades, with unexamined results left out, or given each of three grades."""
    found = defaultdict(list)
    for seed, train, test in folds(data):
        log = partial(letor.write_log, rows=train, ranker="f1", users=users, searches=20_000, seed=seed)
        with won(log, RECIPE) as win:
            judged = win.judgments
        shown = train.sort_values("f1", ascending=False, kind="stable").groupby("query").head(10).sort_index()
        shown = shown[shown["query"].isin(judged["query"])].merge(judged, "left")
        for way, grade in enumerate((np.nan, 0, judged["grade"].min(), 15 / 35)):
            rows = shown.fillna({"grade": grade}).dropna(subset="grade")
            model = letor.lambdamart(rows, np.rint(rows["grade"] * 100), list(range(101)))
            found[way].append(letor.ndcg(test, model.predict(test[letor.FEATURES].to_numpy(), num_threads=1)))
    return float(max(map(np.mean, found.values())))


def quality(data: Path) -> None:
    best = np.mean([letor.ndcg(test, letor.published_scores(train, test)) for _, train, test in folds(data)])
    print(f"Training on the published labels scores {best:.3f}")
    print("| old ranker | its NDCG | users | 20,000 searches | of the gain | 5,000 | best recipe |")
    others = [("f41", "position"), ("f16", "cascade"), ("f25", "mixed")]
    for order, users in [*(("f1", users) for users in letor.USERS), *others]:
        old = np.mean([letor.ndcg(test, test[order]) for _, _, test in folds(data)])
        [many] = learnt(data, order, users, 20_000, {"default": {}})
        line = f"| {order} | {old:.3f} | {users} | {many:.3f} | {(many - old) / (best - old):.0%} |"
        if order == "f1":
            line += (
                f" {learnt(data, order, users, 5_000, {'': {}})[0]:.3f} | {best_recipe(data, users):.3f} |"
            )
        print(line, flush=True)


def variants(data: Path) -> None:
    print("| users |", *(f"{name} |" for name in VARIANTS))
    for users in ("position", "cascade"):
        print(f"| {users} |", *(f"{value:.3f} |" for value in learnt(data, "f1", users, 20_000, VARIANTS)))


def leaks(data: Path) -> None:
    rows, refused = letor.table(data).drop(columns="fold"), defaultdict(int)
    logs = [(users, searches) for users in ("position", "cascade") for searches in (5_000, 20_000, 200_000)]
    for users, searches in logs:
        with won(
            partial(letor.write_log, rows=rows, ranker="f1", users=users, searches=searches, seed=SEED)
        ) as win:
            planted = letor.leaks(rows, win.judgments, win.loop.home / "log.csv")
            honest = {
                "honest: the 46 features": rows[letor.FEATURES],
                "honest: the true grade": rows["label"],
            }
            for name, values in (planted | honest).items():
                table = pd.concat([rows[["query", "doc_id"]], pd.DataFrame(values).add_prefix("x")], axis=1)
                refused[name] += 1
                with suppress(Blocked):
                    training.export(win.under(table), win.loop.home / "out.parquet")
                    refused[name] -= 1
    print(
        f"| feature | refused, of {len(logs)} logs |",
        *(f"| {name} | {n} |" for name, n in refused.items()),
        sep="\n",
    )


def serving(_: Path) -> None:
    """100 candidates, with history, under the largest model that tuning can choose."""
    store, now = stores.Store(documents=5000), datetime.now(UTC)
    largest = ranker.Recipe("pairs", *validation.LARGER[-1])
    extra = pd.DataFrame(np.random.default_rng(0).random((len(store.table), 43))).add_prefix("x")
    table = pd.concat([store.table, extra], axis=1)
    print("| features | model | median | p99 |")
    with won(partial(store.write_log, searches=20_000), stores.SETTINGS) as win:
        store.catalog.to_csv(catalog := win.loop.home / "catalog.csv", index=False)
        given = table.drop(columns="query").drop_duplicates("doc_id").set_index("doc_id").to_dict("index")
        for recipe, top in ((ranker.Recipe("pairs"), 20), (largest, 21)):
            for source, loop in (
                ("46, given", win.under(table, top=top)),
                ("catalog", win.under(catalog=catalog, top=top)),
            ):
                with patch.object(validation, "tune", return_value=recipe):
                    model = Model((training.train(loop).path / "served.json").read_bytes())
                random, times = np.random.default_rng(0), []
                for query in random.choice(store.table["query"], 2000).tolist():
                    docs = random.choice(list(given), 100, replace=False).tolist()
                    features = None if source == "catalog" else {doc: given[doc] for doc in docs}
                    started = time.perf_counter()
                    model.scores(query, docs, features, segment=None, now=now, affinities={})
                    times.append((time.perf_counter() - started) * 1000)
                size = f"{recipe.trees} trees of {recipe.leaves} leaves"
                print(
                    f"| {source} | {size} | {np.median(times):.2f} ms | {np.quantile(times, 0.99):.2f} ms |"
                )


def scale(_: Path) -> None:
    """A million judged pairs, with 20 features in a CSV file. The clock covers all of `train`."""
    queries, random = 100_000, np.random.default_rng(SEED)
    values = random.random((queries * 10, 20), np.float32).round(4)
    world = clicklogs.World((0.05 + 0.4 * values[:, 0] + 0.4 * values[:, 1] * values[:, 2]).reshape(-1, 10))
    query, doc_id = np.divmod(np.arange(len(values)), 10)
    table = (
        pd.DataFrame(values).add_prefix("f").assign(query=np.char.add("q", query.astype(str)), doc_id=doc_id)
    )

    def timed(work: Callable[[], object]) -> tuple[object, np.ndarray]:
        started = np.array([time.perf_counter(), time.process_time()])
        return work(), np.array([time.perf_counter(), time.process_time()]) - started

    with won(lambda path: clicklogs.write(path, world, clicklogs.position_based, 500_000, zipf=0.0)) as win:
        duckdb.from_df(table).write_csv(str(path := win.loop.home / "features.csv"))
        tune, tuning = validation.tune, []

        def timed_tuning(*arguments: object) -> object:
            recipe, seconds = timed(partial(tune, *arguments))
            tuning.append(seconds)
            return recipe

        with patch.object(validation, "tune", timed_tuning):
            model, ours = timed(lambda: training.train(win.under(features=path)))
        rows = pd.read_parquet(
            training.hops.get(win.loop, model.summary["training_set"]).path / "rows.parquet"
        )
    recipe, matrix = ranker.Recipe(**model.summary["parameters"]), rows[feature_names(rows)].to_numpy()
    levels, sizes = np.rint(rows[LABEL] / rows[LABEL].max() * 30), rows.groupby(GROUP).size()
    print(f"{len(rows):,} rows, {recipe}\n| what | seconds | CPU-seconds |")
    print("| `train`, without {:.1f} s of tuning | {:.1f} | {:.1f} |".format(tuning[0][0], *ours - tuning[0]))
    same = ranker.parameters(recipe, *matrix.shape) | {"num_iterations": recipe.trees}
    for name, chosen in (("the same trees", same), ("its defaults", {"verbosity": -1})):
        data = lightgbm.Dataset(matrix, levels, group=sizes)
        _, own = timed(partial(lightgbm.train, chosen | {"objective": "lambdarank"}, data))
        print("| LightGBM's `lambdarank` alone, with {} | {:.1f} | {:.1f} |".format(name, *own), flush=True)


if __name__ == "__main__":
    command.run(__doc__, quality, variants, leaks, serving, scale)
