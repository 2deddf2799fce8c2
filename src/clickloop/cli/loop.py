"""Commands that turn the loop, and say where it stands."""

from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Any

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


def exploration(as_json: Json = False) -> None:
    """What exploration has cost and found, and which features have the evidence to be adopted."""
    from clickloop.steps import exploration

    with opened() as loop:
        found, state = exploration.report(loop), exploration.state(loop)
    report(as_json, found or {"state": state}, _explored(found) if found else [state])


def _explored(found: dict[str, Any]) -> Iterator[str]:
    yield found["state"]
    cost = "a cost too early to tell"
    if found["cost_interval"]:
        cost = "a cost of {:.2%} ({:.2%} to {:.2%}) of all success".format(
            found["cost"], *found["cost_interval"]
        )
    yield f"{found['searches']:,} searches explored, at {cost}. The budget is {found['budget']:.2%}."
    yield f"Candidates that now grade above their query's first result: {found['finds']:,}."
    for find in found["found"][:5]:
        yield "    {query!r}: {doc_id} has {grade:.2f}, and the best of the page {best:.2f}".format(**find)
    if found["coverage"] is not None:
        yield f"{found['coverage']:.0%} of the regions of feature pairs have examples. Least covered:"
    for pair in found["pairs"][:3]:
        yield f"    {' and '.join(pair['features'])}: {pair['covered']:.0%}"
    for feature in found["features"]:
        if not feature["in_ranker"]:
            state = "is ready to adopt" if feature["ready"] else "needs more examples"
            yield (
                f"The feature {feature['name']} {state}: {feature['covered']:.0%} of its regions are covered."
            )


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
        tested = experiment.challenger + f" of {experiment.snapshot}" * bool(experiment.snapshot)
        yield f"Experiment {experiment.id} ({tested}, from {experiment.started_on}): {state}"
    if now.experiments:
        yield from (f"    {line}" for line in _details(now.experiments[-1]))
    if now.holdback:
        yield f"Holdback: {now.holdback['reason']}"
    for model in now.models[-3:]:
        yield f"Model {model.id}: trained on {model.summary['snapshot']}, which won {model.key}."
    if now.exploration:
        yield f"Exploration: {now.exploration['state']}"
    # Exploration is renewed daily, which would bury the releases that one might roll back to.
    changes = groupby(now.releases, lambda release: (release.champion, release.experiment))
    for release in [next(same) for _, same in changes][-4:]:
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


COMMANDS = (run, status, exploration, history)
