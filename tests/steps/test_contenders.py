"""SQL leaves out the queries that cannot earn pins. It reads the rest in parts. Neither may cost a pin."""

import pytest

import clicklogs
from clickloop.experiments import override
from clickloop.steps import contenders, judgments
from clickloop.store.loop import Loop


def read(*arguments):
    return {key: own for lists in contenders.read(*arguments) for key, own in lists.items()}


@pytest.mark.parametrize("confidence", [0.6, 0.95])
def test_the_pins_are_those_that_reading_every_query_would_give(cli, configure, monkeypatch, confidence):
    configure(f"override.confidence = {confidence}")
    world = clicklogs.random_world(40)
    cli("ingest", clicklogs.write("log.csv", world, clicklogs.position_based, 1500, shuffled=0.1, zipf=1.5))
    with Loop.open() as loop:
        snapshot = judgments.judge(loop)
        every = read(loop, snapshot, [f"q{n}" for n in range(40)])
        monkeypatch.setattr(contenders, "QUERIES_A_PART", 3)
        hopeful = read(loop, snapshot)
    assert len(hopeful) < len(every)
    assert override.propose(hopeful, {}, confidence) == override.propose(every, {}, confidence) != {}
