"""Commands that train a ranker, and use it."""

from pathlib import Path
from typing import Annotated

import typer

from clickloop.cli.printing import Formatted, Json, opened, report


def train(as_json: Json = False) -> None:
    """Train a ranker on the latest snapshot that won its experiment."""
    from clickloop.steps import training

    with opened() as loop:
        model = training.train(loop)
    line = "{id}: trained on {rows:,} rows from {snapshot}, which won {experiment}.".format(
        id=model.id, **model.summary
    )
    report(
        as_json, {"id": model.id, "path": model.path / "model.txt", **model.summary}, [line, *model.warnings]
    )


def score(
    file: Path,
    out: Annotated[Path, typer.Option(help="The file to write query, doc_id and score to.")],
    chosen: Formatted = None,
    as_json: Json = False,
) -> None:
    """Score a feature table with the newest model."""
    from clickloop.steps import training

    with opened() as loop, loop.lock("files", shared=True):
        model = training.score(loop, file, out, chosen)
    report(as_json, {"model": model.id, "out": out}, [f"Wrote {out}, with the scores of {model.id}."])


COMMANDS = (train, score)
