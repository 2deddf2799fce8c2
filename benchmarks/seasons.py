"""The whole loop over 90 days of the simulated shop: the true NDCG@10 of what all users saw, day by day."""

import argparse
import csv
import json
import logging
import tempfile
from collections import Counter
from datetime import date, timedelta
from functools import cache
from pathlib import Path

from clickloop.simulation import Shop
from clickloop.steps import ingest, run
from clickloop.store import experiments
from clickloop.store.loop import Loop
from clickloop_client import normalize
from clickloop_client.model import Model

SETTINGS = '[training]\nfeatures = "features.csv"\nserving = "client"\n'
DAYS, START = 90, date(2026, 1, 5)


def remember_scores() -> None:
    """The shop never changes, so a model scores each query once. That saves only time."""
    scores = Model.scores

    def remembered(model: Model, query: str, *arguments: object, **context: object) -> list[float]:
        own = vars(model).setdefault("remembered", {})
        return own.get(query) or own.setdefault(query, scores(model, query, *arguments, **context))

    Model.scores = remembered


def season(seed: int, searches: int, every: int) -> None:
    shop, quality = Shop(seed), []
    queries, before = {query.text: query for query in shop.popularity}, shop.true_ndcg()

    @cache
    def gain(text: str, results: str) -> float:
        query = queries[normalize(text)]
        return shop.ndcg(query, json.loads(results)) - shop.ndcg(query, shop.candidates(query))

    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "clickloop.toml").write_text(SETTINGS)
        shop.write_features(home / "features.csv")
        for on in range(1, DAYS + 1):
            shop.write_day(START + timedelta(on), home / "release.json", home / f"{on}.csv", searches)
            with (home / f"{on}.csv").open() as log:
                logged = [row[4] for row in csv.reader(log) if row[3] in ("query", "results")]
            # Against the engine on the same searches, so that a day's mix of queries adds no noise.
            quality.append(before + sum(map(gain, logged[::2], logged[1::2])) / searches)
            if on % every == 0:
                with Loop.open(home) as loop:
                    ingest.ingest(loop, [home / f"{day}.csv" for day in range(on - every + 1, on + 1)])
                    if failures := run.run(loop, START + timedelta(on + 1)):
                        print(f"Day {on}: {failures}")
                    verdicts = Counter(
                        f"{one.challenger} {one.verdict}" for one in experiments.history(loop) if one.verdict
                    )
    worst, tally = min(quality), ", ".join(f"{name} {count}" for name, count in sorted(verdicts.items()))
    print(
        f"| {seed} | {before:.4f} | {quality[-1]:.4f} | {worst - before:+.4f}, "
        f"day {quality.index(worst) + 1} | {tally} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(100, 120))
    parser.add_argument("--searches", type=int, default=1500, help="a day")
    parser.add_argument("--every", type=int, default=1, help="days from one turn of the loop to the next")
    options = parser.parse_args()
    remember_scores()
    logging.getLogger("clickloop_client").setLevel(logging.ERROR)  # The shop opens before any release.
    print("| seed | first day | last day | worst day | verdicts |")
    for seed in options.seeds:
        season(seed, options.searches, options.every)


if __name__ == "__main__":
    main()
