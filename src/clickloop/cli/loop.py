"""Commands that turn the loop, and say where it stands."""

from collections.abc import Iterator
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from clickloop.cli.printing import Json, day, opened, report, table

if TYPE_CHECKING:
    from clickloop.steps.status import Status
    from clickloop.store.experiments import Experiment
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
        show_status(loop, as_json)
    if failures:
        raise type(failures[0])("\n".join(map(str, failures)))


def status(as_json: Json = False) -> None:
    """Where the loop stands, and what it is waiting for."""
    with opened() as loop:
        show_status(loop, as_json)


def history(as_json: Json = False) -> None:
    """Who or what made each change, and when."""
    from clickloop.steps import status

    with opened() as loop:
        events = status.history(loop)
    rows = [
        [f"{event['at']:%Y-%m-%d %H:%M:%S}", event["actor"], event["action"], event["detail"]]
        for event in events
    ]
    report(as_json, {"events": events}, table(["UTC", "who", "what", ""], rows))


def show_status(loop: "Loop", as_json: bool) -> None:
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
        yield (
            f"Experiment {experiment.id} ({experiment.snapshot or 'A/A'}, from {experiment.started_on}): "
            f"{state}"
        )
    if now.experiments:
        yield from (f"    {line}" for line in _details(now.experiments[-1]))
    if now.holdback:
        yield f"Holdback: {now.holdback['reason']}"
    for model in now.models[-3:]:
        yield f"Model {model.id}: trained on {model.summary['snapshot']}, which won {model.key}."
    for release in now.releases[-4:]:
        testing = f", testing {release.experiment}" if release.experiment else ""
        yield (
            f"Release {release.id}: {', '.join(release.champion.values()) or 'the engine order'} is "
            f"champion{testing}. {release.reason}"
        )
    if now.off:
        yield "The loop is off: everyone gets the engine's order."
    yield f"Release file: {now.release or 'none yet'}"
    yield from (f"Next: {reason}" for reason in now.waiting_for)


def _details(experiment: "Experiment") -> Iterator[str]:
    detail = experiment.detail or {}
    if experiment.running and experiment.forecast:
        yield experiment.forecast["advice"]
    for name, guardrail in detail.get("guardrails", {}).items():
        figures = (
            "{lift:+.1%} ({low:+.1%} to {high:+.1%})".format(**guardrail)
            if guardrail["lift"] is not None
            else ""
        )
        yield f"Guardrail {name.replace('_', ' ')}: {guardrail['state']} {figures}".rstrip()
    for side in ("gained", "lost"):
        if detail.get(side):
            yield f"{side.capitalize()} most: " + ", ".join(
                "{query!r} ({change:+.3f})".format(**row) for row in detail[side]
            )


COMMANDS = (run, status, history)
