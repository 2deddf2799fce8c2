"""Trains on the snapshot that won, and on no other."""

import json
import logging
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clickloop.errors import BadInput, ClickloopError, Refused, Unavailable
from clickloop.formats import Format
from clickloop.steps import features
from clickloop.store import experiments, exporting, files, hops, releases
from clickloop.store.hops import Hop, Output, Summary
from clickloop.store.loop import Loop
from clickloop_client.features import AFFINITY

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
VERSION = 2


def models(loop: Loop) -> list[Output]:
    """Those that passed their suite, oldest first. A model's key is its experiment."""
    return [model for model in hops.history(loop, Hop.MODEL) if not model.problems]


def current(loop: Loop, experiment_id: str | None = None) -> Output | None:
    """The one that `train` last gave, or else the newest. Settings put back give an earlier model again."""
    trained = loop.ledger.get("trained")
    own = [model for model in models(loop) if experiment_id in (None, model.key)]
    return max(reversed(own), key=lambda model: model.id == trained, default=None)


def waits_for(loop: Loop) -> str | None:
    """Why the last win has no model, if it has none."""
    if not (win := _untrained(loop)):
        return None
    if lack := _lack(loop):
        return f"{win.id} won. {lack}"
    if failed := failure(loop):
        return f"{win.id} won, and training failed. {failed['cause']}"
    return f"{win.id} won, and its model has yet to be trained."


def failure(loop: Loop) -> dict[str, Any] | None:
    """The `cause` that keeps the last win from its model, until the features or the settings change."""
    if not (failed := loop.ledger.get("training_failed")) or not (win := _untrained(loop)) or _lack(loop):
        return None
    return dict(failed) if failed["attempt"] == _attempt(loop, win.id) else None


def due(loop: Loop, *, retries: bool = True) -> bool:
    """A win awaits its model, and trying is not just repeating a failure that will not pass by itself."""
    if failed := failure(loop):
        return retries and bool(failed["passing"])
    return bool(_untrained(loop)) and not _lack(loop)


def uses_affinities(loop: Loop) -> bool:
    return any(AFFINITY in model.summary["features"] for model in models(loop)[-2:])


def train(loop: Loop) -> Output:
    with loop.lock("writer"):
        win = _win(loop)
        try:
            model = _model(loop, win, _training_set(loop, win))
            loop.ledger.set("trained", model.id)
            return model
        except ClickloopError as error:
            failed = {"attempt": _attempt(loop, win.id), "cause": str(error)}
            loop.ledger.set("training_failed", failed | {"passing": isinstance(error, Unavailable)})
            raise


def export(loop: Loop, out: Path, chosen: str | None = None) -> int:
    """Write the training set of the latest win. Returns the number of rows."""
    from clickloop.training import exports

    exports.check(chosen)
    with loop.lock("writer"):
        made = _training_set(loop, _win(loop))
        with loop.sql() as sql:
            return exports.write(sql, _rows(made), made.summary["labels"], out, chosen)


def score(loop: Loop, table: Path, out: Path, chosen: Format | None = None) -> Output:
    """Write `query, doc_id, score` for each row of a feature table. Returns the model used."""
    if not (model := current(loop)):
        raise Refused("No model has been trained yet. See `clickloop status`.")
    from clickloop.training import scoring
    from clickloop.training.table import read

    day = max(loop.today() or date.min, date.fromisoformat(model.summary["last_day"]))
    with loop.sql() as sql:
        vectors = features.embeddings(loop, sql)
        given = read(sql, table, loop.scratch, model.summary["features"])
        sql.db.register("scores", scoring.score(model.path, given, features.noon(day), vectors, table))
        exporting.export(sql, "from scores", out, chosen)
    return model


def _untrained(loop: Loop) -> experiments.Experiment | None:
    win = releases.last_win(loop)
    return None if not win or current(loop, win.id) else win


def _lack(loop: Loop) -> str | None:
    if loop.settings.training.serving == "engine" and features.source(loop) != "engine":
        return "A model that the engine serves learns from the engine's features: set engine.feature_store."
    if not features.source(loop):
        return (
            "Training needs features: set training.features to a table of query, doc_id and one column per "
            "feature, or training.catalog to a table of doc_id and the documents' fields."
        )
    return None


def _win(loop: Loop) -> experiments.Experiment:
    if not (win := releases.last_win(loop)):
        raise Refused(
            "No labels have won an experiment, or their win was rolled back, "
            "so there is nothing to train on. See `clickloop status`."
        )
    if lack := _lack(loop):
        raise Refused(f"{win.id} won. {lack}")
    return win


def _attempt(loop: Loop, experiment_id: str) -> str:
    suites = [hops.suite_digest(loop, hop) for hop in (Hop.TRAINING_SET, Hop.MODEL)]
    return files.digest(
        VERSION, experiment_id, loop.settings.training.model_dump(), features.stamp(loop), suites
    )


def _training_set(loop: Loop, win: experiments.Experiment) -> Output:
    from clickloop.steps import training_set

    return training_set.build(loop, win.id, hops.get(loop, str(win.snapshot)))


def _rows(training_set: Output) -> "pd.DataFrame":
    from pyarrow.parquet import ParquetFile

    with (training_set.path / "rows.parquet").open("rb") as file:
        rows: pd.DataFrame = ParquetFile(file).read().to_pandas()
    return rows


def _model(loop: Loop, win: experiments.Experiment, training_set: Output) -> Output:
    chosen, made = loop.settings.training, training_set.summary
    if made["labels"] == "judgments":
        objective = "pairs" if chosen.confidence == "pairs" else "lambdarank"
    else:
        objective = "pairs" if chosen.position_bias == "weights" else "position"

    def write(folder: Path) -> Summary:
        from clickloop.training import model

        log.info("Training on the labels of %s", win.snapshot)
        rows, context = _rows(training_set), json.loads((training_set.path / "context.json").read_text())
        card: Summary = model.write(rows, objective, context, folder) | {
            "snapshot": win.snapshot,
            "experiment": win.id,
            "training_set": training_set.id,
            "last_day": hops.get(loop, str(win.snapshot)).summary["last_day"],
            **{name: made[name] for name in ("feature_source", "labels", "history_days")},
        }
        if chosen.evaluation_labels:
            day = date.fromisoformat(card["last_day"])
            card["metrics"] |= _against_labels(loop, chosen.evaluation_labels, folder, rows, day)
        (folder / "card.json").write_text(json.dumps(card, indent=2) + "\n")
        return card

    outside = chosen.evaluation_labels and files.content_digest(chosen.evaluation_labels)
    return hops.guard(loop, Hop.MODEL, win.id, files.digest(VERSION, training_set.id, outside), write)


def _against_labels(
    loop: Loop, path: Path, folder: Path, trained: "pd.DataFrame", day: date
) -> dict[str, float]:
    """NDCG@10 by outside labels, which are never trained on."""
    from clickloop.judgments import evaluation, labels
    from clickloop.training import scoring

    with loop.sql() as sql:
        given = labels.read(sql, path, loop.scratch)
        known = features.of_pairs(loop, sql, given, day)[0].merge(given[["query", "doc_id"]])
    if known.empty:
        raise BadInput(f"No pair in {path} has features. Check that it has the queries and ids of the log.")
    rows = given.merge(scoring.score(folder, known, features.noon(day), {}, path))
    ndcg = evaluation.per_query(rows, rows["score"])["ndcg@10"].dropna()
    seen = ndcg.index.isin(trained["query"].unique())
    parts = {"outside_ndcg_seen": ndcg[seen], "outside_ndcg_unseen": ndcg[~seen]}
    return {name: float(part.mean()) for name, part in parts.items() if len(part)}
