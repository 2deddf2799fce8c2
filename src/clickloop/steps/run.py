"""One turn of the loop, without Airflow: the steps that the DAGs run, in their order."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date

from clickloop.errors import ClickloopError, Waiting
from clickloop.steps import (
    alerts,
    exploration,
    gate,
    holdback,
    judgments,
    mining,
    push,
    release,
    signals,
    sources,
    training,
)
from clickloop.store.loop import Loop


def run(loop: Loop, today: date) -> list[ClickloopError]:
    """Returns what failed. As with the DAGs, one step's failure does not stop a verdict or its release."""
    failures: dict[str, ClickloopError] = {}

    def passes(step: Callable[[], object]) -> bool:
        try:
            with suppress(Waiting):
                step()
        except ClickloopError as error:
            failures[str(error)] = error
            return False
        return True

    with loop.lock("writer"):
        loop.advance(today)
        passes(lambda: sources.pull(loop).require_all())
        passes(lambda: signals.refresh(loop))
        passes(lambda: judgments.share(loop, judgments.judge(loop, today)))
        passes(lambda: training.uses_affinities(loop) and mining.affinities(loop, today))
        watched = [
            passes(lambda: gate.look(loop, today)),
            passes(lambda: holdback.watch(loop, today)),
            passes(lambda: release.publish(loop)),
        ]
        passes(lambda: training.due(loop) and training.train(loop))
        # Nothing new goes before users while harm could go unseen, or a rollback undelivered.
        if all(watched):
            passes(lambda: push.push(loop, today))
        passes(lambda: exploration.explore(loop, today))
        passes(lambda: alerts.send(loop, today))
    return list(failures.values())
