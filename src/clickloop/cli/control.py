"""Commands that take control of what users see. None needs Airflow, or waits for a run."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from clickloop.cli.loop import show_status
from clickloop.cli.printing import Json, opened

if TYPE_CHECKING:
    from clickloop.store.loop import Loop

Challenger = Annotated[
    str, typer.Argument(metavar="ID", help="The challenger that `status` says is waiting.")
]


def rollback(
    to: Annotated[
        str | None, typer.Option(metavar="RELEASE", help="Also restore this release's champion.")
    ] = None,
    as_json: Json = False,
) -> None:
    """End the running experiment and pause pushes. Safe to repeat."""
    from clickloop.steps import control

    _do(lambda loop: control.rollback(loop, to), as_json)


def off(as_json: Json = False) -> None:
    """Give everyone the engine's order within a minute. `resume` brings the champion back."""
    from clickloop.steps import control

    _do(control.off, as_json)


def pause(as_json: Json = False) -> None:
    """Stop new pushes. A running experiment goes on."""
    from clickloop.steps import control

    _do(control.pause, as_json)


def resume(
    retest: Annotated[
        bool, typer.Option("--retest", help="Also allow labels that lost or were inconclusive.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Undo `pause` and `off`, and allow labels whose experiment was invalid or rolled back."""
    from clickloop.steps import control

    _do(lambda loop: control.resume(loop, retest=retest), as_json)


def aa(as_json: Json = False) -> None:
    """Queue an A/A run for the next turn. It changes nothing for users, and proves the integration."""
    from clickloop.steps import control

    _do(control.queue_aa, as_json)


def approve(challenger: Challenger, as_json: Json = False) -> None:
    """Let a waiting challenger go before users, at the next run."""
    from clickloop.steps import control

    _do(lambda loop: control.review(loop, challenger, approved=True), as_json)


def reject(challenger: Challenger, as_json: Json = False) -> None:
    """Turn down a waiting challenger. After an override, a fresh one is offered in a week."""
    from clickloop.steps import control

    _do(lambda loop: control.review(loop, challenger, approved=False), as_json)


def _do(step: Callable[["Loop"], object], as_json: bool) -> None:
    with opened() as loop:
        step(loop)
        show_status(loop, as_json)


COMMANDS = (rollback, off, pause, resume, aa, approve, reject)
