"""Commands that turn the loop, and that take control of it."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clickloop.cli.printing import Formatted, Json, day, opened, report

if TYPE_CHECKING:
    from clickloop.steps.status import Status
    from clickloop.store.loop import Loop


def run(
    today: Annotated[
        date | None, typer.Option(parser=day, metavar="DATE", help="By default, the real date in UTC.")
    ] = None,
    as_json: Json = False,
) -> None:
    """One turn over the days before today: validate, judge, look, train on a win, push."""
    from clickloop.steps import run
    from clickloop.store.loop import real_today

    with opened() as loop:
        failures = run.run(loop, today or real_today())
        _status(loop, as_json)
    if failures:
        raise type(failures[0])("\n".join(map(str, failures)))


def status(as_json: Json = False) -> None:
    """Where the loop stands, and what it is waiting for."""
    with opened() as loop:
        _status(loop, as_json)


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


def rollback(
    to: Annotated[
        str | None, typer.Option(metavar="RELEASE", help="Also restore this release's champion.")
    ] = None,
    as_json: Json = False,
) -> None:
    """End the running experiment and pause pushes. Safe to repeat."""
    from clickloop.steps import release

    with opened() as loop:
        release.rollback(loop, to)
        _status(loop, as_json)


def pause(as_json: Json = False) -> None:
    """Stop new pushes. A running experiment goes on."""
    from clickloop.steps import release

    with opened() as loop:
        release.pause(loop)
        _status(loop, as_json)


def resume(as_json: Json = False) -> None:
    """Allow pushes again, after a pause, a rollback or a verdict other than a win."""
    from clickloop.steps import release

    with opened() as loop:
        release.resume(loop)
        _status(loop, as_json)


def _status(loop: "Loop", as_json: bool) -> None:
    from clickloop.steps import status

    now = status.status(loop)
    report(as_json, now.to_json(), _describe(now))


def _describe(now: "Status") -> Iterator[str]:
    blocked = [str(built.day) for built in now.days if built.status == "blocked"]
    yield f"Days: {len(now.days) - len(blocked)} passed, {len(blocked)} blocked" + (
        f", most lately {blocked[-1]}." if blocked else "."
    )
    for experiment in now.experiments[-5:]:
        state = f"{experiment.verdict}. {experiment.reason}" if experiment.verdict else "running."
        yield f"Experiment {experiment.id} ({experiment.snapshot}, from {experiment.started_on}): {state}"
    for model in now.models[-3:]:
        yield f"Model {model.id}: trained on {model.summary['snapshot']}, which won {model.key}."
    for release in now.releases[-5:]:
        testing = f", testing {release.experiment}" if release.experiment else ""
        yield f"Release {release.id}: {release.champion or 'the engine order'} is champion{testing}."
    yield f"Release file: {now.release or 'none yet'}"
    yield from (f"Next: {reason}" for reason in now.waiting_for)
