"""Keeps labels that did not win from going before users again, until they have really changed."""

from clickloop.errors import Waiting
from clickloop.experiments import override
from clickloop.experiments.override import Pins
from clickloop.steps import rendering
from clickloop.store import experiments, hops, releases
from clickloop.store.experiments import OVERRIDE, Ranking
from clickloop.store.hops import Output
from clickloop.store.loop import Loop

# Labels count as new once this share of the pins that they would move is untried.
NEW_SHARE = 0.5


def _moves(pins: Pins, live: Pins) -> set[tuple[str, str]]:
    """The (query, document) pairs whose pins a challenger adds, shifts or removes."""

    def places(ranking: Pins) -> set[tuple[str, int, str]]:
        return {(query, place, doc) for query, docs in ranking.items() for place, doc in enumerate(docs)}

    return {(query, doc) for query, _, doc in places(pins) ^ places(live)}


def require_new(loop: Loop, made: Output, champion: Ranking) -> None:
    """Tomorrow's labels are nearly today's. Retests would hurt users again, and in time win by chance.

    A query that repeats any tried move counts as tried, since new evidence keeps adding pins beside old ones.
    """
    moves, tried = _moves(override.read(made.path), rendering.pins(loop, champion)), set[str]()
    allowed = [*(loop.ledger.get("may_retest") or []), *(win["id"] for win in releases.standing(loop).wins)]
    for past in reversed(experiments.history(loop)):
        if past.challenger != OVERRIDE or past.id in allowed:
            continue
        longer = past.verdict == "inconclusive" and past.plan["max_days"] < loop.settings.experiment.max_days
        if longer or hops.get(loop, past.treatment[OVERRIDE]).summary["settings"] != made.summary["settings"]:
            continue
        old = _moves(rendering.pins(loop, past.treatment), rendering.pins(loop, past.control))
        tried |= {query for query, _ in old & moves}
        if sum(query not in tried for query, _ in moves) < NEW_SHARE * len(moves):
            outcome = "win was rolled back" if past.verdict == "win" else f"verdict was {past.verdict}"
            raise Waiting(
                f"The labels are much the same as those of {past.id}, whose {outcome}. "
                "They wait until they or the settings change. "
                f"If the cause is fixed, run `clickloop resume{' --retest' * past.fairly_tested}`."
            )
