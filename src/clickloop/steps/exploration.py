"""Renews what is explored, accounts for its cost, and stops it past its budget."""

from datetime import date
from typing import Any

from clickloop.chance import percent
from clickloop.errors import Blocked, Waiting
from clickloop.steps import candidates, proposal, release, signals
from clickloop.store import days, experiments, hops, releases
from clickloop.store.experiments import AA
from clickloop.store.hops import Hop, Output
from clickloop.store.loop import Loop

FRESH_DAYS = 2


def explore(loop: Loop, today: date) -> str:
    """Returns where exploration stands, or raises `Waiting` with why there is none."""
    with loop.lock("writer"):
        if reason := _why_none(loop, today):
            raise Waiting(_serve(loop, None, reason))
        # Until the data is fresh enough for a push, what is already being explored goes on.
        snapshot = proposal.fresh_snapshot(loop, today)
        try:
            made = candidates.build(loop, snapshot, today)
            _stop_past_budget(loop, made, today)
        except (Waiting, Blocked) as stop:
            _serve(loop, None, str(stop))
            raise
        share, pooled = percent(loop.settings.exploration.share), made.summary["queries"]
        guided = f", with chosen candidates for {pooled:,} queries" * bool(pooled)
        return _serve(loop, made, f"{share} of searches explore{guided}.{made.summary['fault']}")


def report(loop: Loop) -> dict[str, Any] | None:
    """Reads the ledger only."""
    if not (built := hops.latest(loop, Hop.EXPLORATION)):
        return None
    running = bool(loop.ledger.get("exploration"))
    return built[Hop.EXPLORATION].summary | {"state": state(loop), "running": running}


def state(loop: Loop) -> str:
    if _held(loop):
        return "Exploration starts again after `clickloop resume`."
    return loop.ledger.get("exploration_state") or "Exploration starts with the first run that could push."


def _held(loop: Loop) -> bool:
    """A pause lets it go on, but not start. A rollback both ends it and pauses."""
    return bool(loop.ledger.get("paused") and not loop.ledger.get("exploration"))


def _serve(loop: Loop, made: Output | None, state: str) -> str:
    with loop.lock("release"), loop.ledger.transaction():
        loop.ledger.set("exploration_state", state)
        # A person may have rolled back meanwhile.
        due = made.id if made and not _held(loop) else False
        if changed := due != (loop.ledger.get("exploration") or False):
            loop.ledger.set("exploration", due)
            releases.issue(loop, state)
    if changed:
        release.publish(loop)
    return state


def _why_none(loop: Loop, today: date) -> str | None:
    chosen, stopped = loop.settings.exploration, loop.ledger.get("exploration_stopped")
    if not chosen.share:
        return "Exploration is switched off in the settings."
    if _held(loop):
        return state(loop)
    if stopped and stopped["settings"] == chosen.model_dump(mode="json"):
        return str(stopped["reason"])
    if loop.settings.experiment.approval and all(one.challenger == AA for one in experiments.history(loop)):
        return "Exploration waits until a person has approved the first challenger."
    signals.refresh(loop)
    recent = [day for day in days.usable(loop, today) if (today - day.day).days <= FRESH_DAYS]
    if not any("explorable" in day.output.summary["counts"] for day in recent):
        return "Exploration waits for signals from the client's `rank` to arrive and pass."
    return None


def _stop_past_budget(loop: Loop, made: Output, today: date) -> None:
    chosen = loop.settings.exploration
    if (interval := made.summary["cost_interval"]) and interval[0] > chosen.budget:
        reason = (
            f"Exploration stopped: it cost {made.summary['cost']:.2%} of all success, and its budget is "
            f"{chosen.budget:.2%}. Change its settings, or run `clickloop resume`."
        )
        with loop.ledger.transaction():
            loop.ledger.set(
                "exploration_stopped", {"settings": chosen.model_dump(mode="json"), "reason": reason}
            )
            loop.ledger.set("exploration_since", str(today))
            loop.ledger.record("exploration", reason)
        raise Waiting(reason)
