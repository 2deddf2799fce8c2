"""Chooses what to test next: a new model, boosts that are due, an override, or else the labels again."""

from datetime import date

from clickloop.errors import Waiting
from clickloop.steps import mining, proposal, rendering, retests, training
from clickloop.store import experiments, hops, releases, tables
from clickloop.store.experiments import BOOSTS, LABELS, MODEL, OVERRIDE, Experiment, Ranking
from clickloop.store.hops import Output
from clickloop.store.loop import Loop

# Boosts change a little every day. Testing them more often would leave no turns for the rest.
BOOST_DAYS = 28


def choose(loop: Loop, snapshot: Output, champion: Ranking, today: date) -> tuple[str, Output, str]:
    """The kind, the output, and the snapshot behind it. Raises `Waiting` if nothing is worth testing."""
    if loop.settings.training.serving and training.due(loop, retries=False):
        raise Waiting("The labels that won are being trained on, and their model goes first.")
    if model := _model(loop):
        return MODEL, model, model.summary["snapshot"]
    if boosts := _boosts(loop, champion, today):
        return BOOSTS, boosts, snapshot.id
    try:
        return OVERRIDE, proposal.propose(loop, snapshot, champion), snapshot.id
    except Waiting:
        if _aged(loop, today) and (labels := proposal.against_engine(loop, snapshot)):
            return LABELS, labels, snapshot.id
        raise


def _tried(loop: Loop, kind: str) -> list[Experiment]:
    allowed = loop.ledger.get("may_retest") or []
    return [past for past in experiments.history(loop) if past.challenger == kind and past.id not in allowed]


def _model(loop: Loop) -> Output | None:
    """The newest model of the standing win, once."""
    win = loop.settings.training.serving and releases.last_win(loop)
    if not win or not (model := training.current(loop, win.id)):
        return None
    done = {past.treatment[MODEL] for past in _tried(loop, MODEL)} | {releases.champion(loop).get(MODEL)}
    return model if model.id not in {*done, *(loop.ledger.get("turned_down") or [])} else None


def _boosts(loop: Loop, champion: Ranking, today: date) -> Output | None:
    if not loop.settings.boosts.enabled:
        return None
    chosen = loop.settings.boosts.model_dump(mode="json", exclude={"enabled"})
    last = next(reversed(_tried(loop, BOOSTS)), None)
    refused = hops.select(loop, tables.outputs.c.id.in_(loop.ledger.get("turned_down") or []))
    if any(output.summary.get("settings") == chosen for output in refused):
        return None
    if last and hops.get(loop, last.treatment[BOOSTS]).summary["settings"] != chosen:
        last = None
    if last and (today - (last.looked_on or last.started_on)).days < BOOST_DAYS:
        return None
    made = mining.boosts(loop, today)
    new = _favourites(loop, {BOOSTS: made.id})
    # As with labels, boosts that did not win come back only once they have really changed.
    if (
        last
        and last.verdict != "win"
        and len(new - _favourites(loop, last.treatment)) < retests.NEW_SHARE * len(new)
    ):
        return None
    return made if new - _favourites(loop, champion) else None


def _favourites(loop: Loop, ranking: Ranking) -> set[tuple[str, str]]:
    boosts = rendering.served(loop, ranking).boosts
    return {(query, max(own, key=own.__getitem__)) for query, own in boosts.items() if own}


def _aged(loop: Loop, today: date) -> bool:
    if not training.models(loop) or not (win := releases.last_win(loop)):
        return False
    newest = max(past.started_on for past in (win, *_tried(loop, LABELS)))
    return (today - newest).days > loop.settings.training.max_age_days
