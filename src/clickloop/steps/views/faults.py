"""What keeps the loop from being healthy, beside the incidents that alerts tell of."""

from collections.abc import Iterator

from clickloop.steps import status, training
from clickloop.steps.incidents import Incident
from clickloop.store import hops
from clickloop.store.experiments import Experiment
from clickloop.store.hops import Hop, Output
from clickloop.store.loop import Loop


def blocked(
    loop: Loop, newest: dict[Hop, Output], running: Experiment | None, known: list[Incident]
) -> list[Incident]:
    """What a failed task has reported, and no alert does."""
    advice, said = "Nothing reads it, so users are unaffected.", " ".join(one.happened for one in known)
    faults = [
        Incident(
            hop, one.id, f"The {hop.replace('_', ' ')} suite blocked {one.id}", " ".join(one.problems), advice
        )
        for hop, one in newest.items()
        if one.problems and one.problems[0] not in said and hop not in (Hop.SIGNALS, Hop.EXPERIMENT_DATA)
    ]
    for key, one in hops.latest(loop, Hop.EXPERIMENT_DATA).items():
        if one.problems and (key == running.id if running and key[0] == "e" else key.startswith("holdback")):
            advice = "Until this is fixed, harm to users would go unseen, and nothing new is pushed."
            faults.append(
                Incident(
                    Hop.EXPERIMENT_DATA,
                    one.id,
                    f"The data of {key} is blocked",
                    " ".join(one.problems),
                    advice,
                )
            )
    if cause := loop.ledger.get("alerts_failed"):
        faults.append(Incident("alerts", "", "Alerts are failing", cause, "Every run tries again."))
    return faults


def stalled(loop: Loop, now: status.Status) -> Iterator[Incident]:
    """What has come to a halt, and needs a person."""
    if training.failure(loop) and (waits := training.waits_for(loop)):
        yield Incident("training", "", "Training failed", waits, "The pins that won stay live.")
    today = loop.now()
    passed = [day.day for day in now.days if day.status == "passed" and day.day < today]
    if now.today and passed and passed[-1] > now.today:
        happened = f"It last ran for {now.today}, and signals have passed up to {passed[-1]}."
        yield Incident("gate", "", "The gate has fallen behind", happened, "Check that its DAG is unpaused.")
    last = now.experiments[-1] if now.experiments else None
    if last and last.verdict == "invalid" and last.id not in (loop.ledger.get("may_retest") or []):
        yield Incident(
            "resume", last.id, f"{last.id} was invalid", last.reason, "Fix the cause, then resume."
        )
    if (stopped := loop.ledger.get("exploration_stopped")) and not loop.ledger.get("exploration"):
        yield Incident("resume", "", "Exploration has stopped", stopped["reason"], "")
