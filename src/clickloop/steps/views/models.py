"""Each model, what became of it, and its lineage back to the days of signals."""

from dataclasses import dataclass

from clickloop.store import experiments, hops, releases
from clickloop.store.experiments import MODEL, Experiment
from clickloop.store.hops import Hop, Output
from clickloop.store.loop import Loop
from clickloop.store.tables import outputs

FATES = {None: "under test", "win": "replaced", "lose": "lost", "invalid": "invalid"}


@dataclass(frozen=True)
class Model:
    """`test` is the model's own last experiment."""

    output: Output
    state: str
    test: Experiment | None


def every(loop: Loop) -> list[Model]:
    """Newest first."""
    tests = {one.treatment[MODEL]: one for one in experiments.history(loop) if one.challenger == MODEL}
    live = releases.champion(loop).get(MODEL)
    queued = {entry.output for entry in experiments.queued(loop)}

    def state(model: Output) -> str:
        if model.problems or model.id == live:
            return "blocked" if model.problems else "champion"
        if test := tests.get(model.id):
            withdrawn = test.verdict == "win" and not live
            return "rolled back" if withdrawn else FATES.get(test.verdict, "inconclusive")
        return "queued" if model.id in queued else "trained"

    return [Model(one, state(one), tests.get(one.id)) for one in reversed(hops.history(loop, Hop.MODEL))]


def lineage(loop: Loop, model: Output) -> tuple[Output | None, Experiment]:
    """The snapshot that it learned from, and the experiment that those labels won."""
    won = experiments.get(loop, model.summary["experiment"])
    return next(iter(hops.select(loop, outputs.c.id == model.summary["snapshot"])), None), won
