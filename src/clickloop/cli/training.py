"""Commands that train a ranker, and use it."""

from pathlib import Path
from typing import Annotated

import typer

from clickloop.cli.printing import Formatted, Json, opened, report


def train(as_json: Json = False) -> None:
    """Train a ranker on the latest snapshot that won its experiment."""
    from clickloop.steps import training
    from clickloop.store import hops

    with opened() as loop:
        model = training.train(loop)
        warnings = [*hops.get(loop, model.summary["training_set"]).warnings, *model.warnings]
    card, metrics = model.summary, model.summary["metrics"]
    shares = sorted(card["importances"].items(), key=lambda item: -item[1])[:5]
    lines = [
        f"{model.id}: trained on {card['rows']:,} rows from {card['snapshot']}, which won {model.key}.",
        "It leans most on " + ", ".join(f"{name} ({share:.0%})" for name, share in shares if share) + ".",
    ]
    if "lift" in metrics:
        lines.append(
            "On {held_out_queries:,.0f} held-out queries, weighted clicks put it {lift:+.1%} against the "
            "engine's order ({lift_at_least:+.1%} to {lift_at_most:+.1%}).".format(**metrics)
        )
    document = {"id": model.id, "path": model.path / "model.txt", **card, "warnings": warnings}
    report(as_json, document, [*lines, f"Its card is {model.path / 'card.json'}.", *warnings])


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
