"""The default judgments beside the textbook recipe: quality, intervals, and each model's speed."""

import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import command
import numpy as np
import pandas as pd

from clickloop.judgments import evaluation, snapshot
from clickloop.settings.judgments import JudgmentSettings
from clickloop.steps import ingest, signals
from clickloop.store import days
from clickloop.store.loop import Loop

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import clicklogs

RECIPE = {"model": "sdbn", "prior": (15, 20), "clicks": "any"}
SEEDS = range(100, 103)


@contextmanager
def judging(write: Callable[[Path], object]) -> Iterator[Callable[..., tuple[pd.DataFrame, dict]]]:
    """Judges all the days of one log, under any settings."""
    with tempfile.TemporaryDirectory() as folder, Loop.open(Path(folder)) as loop:
        write(loop.home / "log.csv")
        ingest.ingest(loop, [loop.home / "log.csv"])
        built = list(signals.refresh(loop).days)

        def judge(**settings: object) -> tuple[pd.DataFrame, dict]:
            with loop.sql() as sql:
                days.read(sql, built)
                chosen = JudgmentSettings(**settings)
                summary = snapshot.write(sql, [day.day for day in built], {}, chosen, loop.home)
            return pd.read_parquet(loop.home / "judgments.parquet"), summary

        yield judge


def real_log(data: Path) -> None:
    labels = pd.read_csv(data / "clara2/labels.csv", dtype={"doc_id": str}).rename(columns={"grade": "label"})
    log = pd.read_csv(data / "clara2/signals.csv.gz", dtype=str)
    quarter = log["user_id"].map(lambda user: zlib.crc32(user.encode()) % 4)
    print("| CLARA2 users | CTR | recipe | default |")
    for name, rows in [("all", log), *((f"quarter {n + 1}", log[quarter == n]) for n in range(4))]:
        with judging(rows.to_csv) as judge:
            found = [
                labels.merge(judge(**how)[0], how="left")
                for how in ({"model": "ctr", "prior": (1e-3, 1e-3)}, RECIPE, {})
            ]
        print(
            "|",
            name,
            *(f"| {evaluation.per_query(t, t['grade'].fillna(-1))['ndcg@5'].mean():.3f}" for t in found),
            "|",
        )


def poor_ranker(data: Path) -> None:
    world = clicklogs.mq2008(data)
    print(f"The engine's own NDCG@5 is {clicklogs.ndcg(np.zeros(world.grades.shape), world):.3f}")
    print("| users | searches | recipe | default | coverage, fixed lists | coverage, a tenth shuffled |")
    for users in (clicklogs.position_based, clicklogs.cascading, clicklogs.mixed):
        for searches in (2_000, 20_000, 80_000):
            runs = []
            for seed in SEEDS:
                with judging(lambda path: clicklogs.write(path, world, users, searches, seed=seed)) as judge:  # noqa: B023
                    found = [judge(**RECIPE)[0], judge()[0]]
                with judging(lambda path: clicklogs.write(path, world, users, searches, 0.1, seed)) as judge:  # noqa: B023
                    varied = judge()[0]
                scores = [clicklogs.ndcg(clicklogs.as_matrix(rows, world), world) for rows in found]
                runs.append([*scores, clicklogs.coverage(found[1], world), clicklogs.coverage(varied, world)])
            print(
                "| {} | {:,} | {:.3f} | {:.3f} | {:.0%} | {:.0%} |".format(
                    users.__name__, searches, *np.mean(runs, 0)
                )
            )


def speed(_: Path) -> None:
    """From joined searches to written judgments. Every list is shuffled, so nearly all are distinct."""
    world, searches = clicklogs.random_world(20_000), 1_000_000
    print("| model | CPU-seconds | searches a CPU-second | rounds of EM |")
    for model, users in (("pbm", clicklogs.position_based), ("dbn", clicklogs.cascading)):
        with judging(lambda path: clicklogs.write(path, world, users, searches, shuffled=1)) as judge:  # noqa: B023
            started = time.process_time()
            rounds = judge(model=model)[1]["parameters"]["rounds"]
            seconds = time.process_time() - started
        print(f"| {model} | {seconds:.1f} | {searches / seconds:,.0f} | {rounds} |")


if __name__ == "__main__":
    command.run(__doc__, real_log, poor_ranker, speed)
