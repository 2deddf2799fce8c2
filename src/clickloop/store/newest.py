"""Finds the newest outputs in the ledger, and builds nothing."""

import sqlalchemy as sa

from clickloop.store import hops
from clickloop.store.hops import Hop, Output
from clickloop.store.loop import Loop
from clickloop.store.tables import outputs


def snapshot(loop: Loop) -> Output | None:
    """The passed snapshot of the latest window."""
    columns = sa.select(outputs.c.id, outputs.c.problems).where(outputs.c.hop == Hop.JUDGMENTS)
    rows = loop.ledger.rows(columns.order_by(outputs.c.key.desc(), outputs.c.number.desc()))
    return next((hops.get(loop, row["id"]) for row in rows if not row["problems"]), None)


def output(loop: Loop, hop: Hop) -> Output | None:
    """The last that was written, whether it passed or not."""
    last = sa.select(sa.func.max(outputs.c.number)).where(outputs.c.hop == hop).scalar_subquery()
    return next(iter(hops.select(loop, outputs.c.hop == hop, outputs.c.number == last)), None)
