"""SQL leaves out the queries that cannot earn pins. That must never cost one."""

import pytest

import clicklogs
from clickloop.experiments import override
from clickloop.steps import contenders, judgments
from clickloop.store.loop import Loop


@pytest.mark.parametrize("confidence", [0.6, 0.95])
def test_the_pins_are_those_that_reading_every_query_would_give(cli, configure, confidence):
    configure(f"override.confidence = {confidence}")
    world = clicklogs.random_world(40)
    cli("ingest", clicklogs.write("log.csv", world, clicklogs.position_based, 1500, shuffled=0.1, zipf=1.5))
    with Loop.open() as loop:
        snapshot = judgments.judge(loop)
        hopeful = contenders.read(loop, snapshot)
        every = {key: own for n in range(40) for key, own in contenders.read(loop, snapshot, f"q{n}").items()}
    assert len(hopeful) < len(every)
    assert override.propose(hopeful, {}, confidence) == override.propose(every, {}, confidence) != {}
