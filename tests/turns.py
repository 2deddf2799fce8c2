"""Turns of the loop that a test can run in another process."""

import os

import sqlalchemy as sa

from clickloop.steps import ingest, judgments, run, signals, status, upkeep
from clickloop.store import suites
from clickloop.store.loop import Loop

suites.library()


def turn(home, files, today, ledger=None):
    if ledger is not None:
        os.environ["CLICKLOOP_LEDGER__URL"] = ledger
    with Loop.open(home) as loop:
        for file in files:
            ingest.ingest(loop, [file])
        assert run.run(loop, today) == []


def outcome(home):
    with Loop.open(home) as loop:
        upkeep.upkeep(loop)
        account, now = signals.refresh(loop), status.status(loop)
        judgments.hand_out(loop, home / "judgments.csv", None)
        return {
            "accounting": (account.read, account.used, account.set_aside),
            "judgments": (home / "judgments.csv").read_text(),
            "verdicts": [experiment.verdict for experiment in now.experiments],
            "users": [experiment.users for experiment in now.experiments],
            "models": len(now.models),
            "release": loop.release_path.read_text(),
        }


def drop_ledger(home):
    with Loop.open(home) as loop:
        if loop.ledger.on_postgres:
            loop.ledger.run(sa.schema.DropSchema(loop.ledger.schema, cascade=True))
