"""One turn of the loop, without Airflow: the steps that the DAGs run, in their order."""

from collections.abc import Callable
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
    steps: list[Callable[[], object]] = [
        lambda: sources.pull(loop).require_all(),
        lambda: signals.refresh(loop),
        lambda: judgments.share(loop, judgments.judge(loop, today)),
        lambda: gate.look(loop, today),
        lambda: holdback.watch(loop, today),
        lambda: training.uses_affinities(loop) and mining.affinities(loop, today),
        lambda: release.publish(loop),
        lambda: training.due(loop) and training.train(loop),
        lambda: push.push(loop, today),
        lambda: exploration.explore(loop, today),
        lambda: alerts.send(loop, today),
    ]
    failures: dict[str, ClickloopError] = {}
    with loop.lock("writer"):
        loop.advance(today)
        for step in steps:
            try:
                step()
            except Waiting:
                continue
            except ClickloopError as error:
                failures[str(error)] = error
    return list(failures.values())
