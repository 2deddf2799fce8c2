"""Trains on the snapshot that won, and on no other."""

import logging
from pathlib import Path

from clickloop.errors import BadInput, Blocked, Refused
from clickloop.formats import Format
from clickloop.store import experiments, exporting, files, hops, releases, snapshots
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop

log = logging.getLogger(__name__)
VERSION = 1
NEEDS_FEATURES = (
    "Training needs features: set training.features to a table of query, doc_id and one column per feature."
)


def models(loop: Loop) -> list[Output]:
    """Those that passed their suite, oldest first. A model's key is its experiment."""
    return [model for model in hops.history(loop, Hop.MODEL) if not model.problems]


def waits_for(loop: Loop) -> str | None:
    """Why the last win has no model, if it has none."""
    win = releases.last_win(loop)
    if not win or any(model.key == win.id for model in models(loop)):
        return None
    if not loop.settings.training.features:
        return f"{win.id} won. {NEEDS_FEATURES}"
    failure = loop.ledger.get("training_failed")
    if failure and failure["attempt"] == _attempt(loop, win.id):
        return f"{win.id} won, and training failed. {failure['cause']}"
    return f"{win.id} won, and its model has yet to be trained."


def due(loop: Loop) -> bool:
    """A win awaits its model, and trying is not just repeating a failure."""
    win, failure = releases.last_win(loop), loop.ledger.get("training_failed") or {}
    if not win or not loop.settings.training.features or not waits_for(loop):
        return False
    return bool(failure.get("attempt") != _attempt(loop, win.id))


def train(loop: Loop) -> Output:
    with loop.lock("writer"):
        if not (win := releases.last_win(loop)):
            raise Refused(
                "No labels have won an experiment, or their win was rolled back, "
                "so there is nothing to train on. See `clickloop status`."
            )
        if not (features := loop.settings.training.features):
            raise Refused(f"{win.id} won. {NEEDS_FEATURES}")
        try:
            return _model(loop, win, _training_set(loop, win, features))
        except (BadInput, Blocked) as error:
            loop.ledger.set("training_failed", {"attempt": _attempt(loop, win.id), "cause": str(error)})
            raise


def score(loop: Loop, table: Path, out: Path, chosen: Format | None = None) -> Output:
    """Write `query, doc_id, score` for each row of a feature table. Returns the model used."""
    if not (trained := models(loop)):
        raise Refused("No model has been trained yet. See `clickloop status`.")
    from clickloop.training import features, ranker

    model = trained[-1]
    names = model.summary["features"]
    with loop.sql() as sql:
        rows = features.read(sql, table, loop.scratch, names)
        sql.db.register(
            "scores", rows[features.KEYS].assign(score=ranker.predict(ranker.load(model.path), rows[names]))
        )
        exporting.export(sql, "from scores", out, chosen)
    return model


def _attempt(loop: Loop, experiment_id: str) -> str:
    table = loop.settings.training.features
    stamp = files.stamp(table) if table and table.exists() else None
    suites = [hops.suite_digest(loop, hop) for hop in (Hop.TRAINING_SET, Hop.MODEL)]
    return files.digest(VERSION, experiment_id, table, stamp, suites)


def _training_set(loop: Loop, win: experiments.Experiment, table: Path) -> Output:
    def write(folder: Path) -> Summary:
        from clickloop.training import features, training_set

        with loop.sql() as sql:
            known = features.by_key(features.read(sql, table, loop.scratch), table)
            snapshots.read(sql, hops.get(loop, str(win.snapshot)))
            labels = sql.arrow("training/labels").to_pandas()
        rows = training_set.build(labels, known)
        rows.to_parquet(folder / "rows.parquet")
        return training_set.summarize(rows, len(labels))

    return hops.guard(
        loop, Hop.TRAINING_SET, win.id, files.digest(VERSION, files.content_digest(table)), write
    )


def _model(loop: Loop, win: experiments.Experiment, training_set: Output) -> Output:
    def write(folder: Path) -> Summary:
        import pandas as pd

        from clickloop.training import ranker

        log.info("Training on the labels of %s", win.snapshot)
        summary = ranker.write(pd.read_parquet(training_set.path / "rows.parquet"), folder)
        return summary | {"snapshot": win.snapshot, "experiment": win.id, "training_set": training_set.id}

    return hops.guard(loop, Hop.MODEL, win.id, files.digest(VERSION, training_set.id), write)
