"""Whether the loop is healthy, what users get, and what it waits for."""

from dataclasses import dataclass
from datetime import date, timedelta

from clickloop.steps import alerts, incidents, status, training
from clickloop.steps.incidents import Incident
from clickloop.steps.views import faults, models, signals
from clickloop.store import hops, newest, releases
from clickloop.store.experiments import AA, LABELS, MODEL, OVERRIDE, Experiment, Ranking
from clickloop.store.hops import Hop, Output
from clickloop.store.loop import Loop
from clickloop.store.releases import Release


@dataclass(frozen=True)
class Stage:
    name: str
    view: str
    state: str
    detail: str


@dataclass(frozen=True)
class Overview:
    status: status.Status
    problems: list[Incident]
    users_get: str
    next: str
    stages: list[Stage]
    promotions: dict[date, str]


def overview(loop: Loop) -> Overview:
    now = status.status(loop)
    running = next((one for one in now.experiments if one.running), None)
    last = {hop: output for hop in Hop if (output := newest.output(loop, hop))}
    # Yesterday's signals may not be due yet. If they are, the signals DAG has said so.
    due = max(loop.now() - timedelta(1), alerts.checked_on(loop))
    problems = [one for one in incidents.find(loop, now.days, due) if one.kind != "verdict"]
    stages = [
        _signals(loop, now, any(one.kind == "silence" for one in problems)),
        _output(
            "Judgments",
            "judgments",
            last.get(Hop.JUDGMENTS),
            "{judgments:,} grades\nfor {queries:,} queries",
        ),
        _output(
            "Override",
            "judgments",
            _override(loop, now, running) or last.get(Hop.OVERRIDE),
            "{pins:,} pins\nfor {queries:,} queries",
        ),
        _experiment(now.experiments),
        _model(loop),
        _release(loop, now),
    ]
    won = {win["id"]: date.fromisoformat(win["on"]) for release in now.releases for win in release.wins}
    return Overview(
        now,
        problems + faults.blocked(loop, last, running, problems) + list(faults.stalled(loop, now)),
        _users_get(loop, now, running),
        _next(loop, now, running),
        stages,
        {
            won[one.id]: one.challenger
            for one in now.experiments
            if one.id in won and one.challenger != LABELS
        },
    )


def tested(loop: Loop, experiment: Experiment) -> str:
    """What its treatment arm gets that its control does not."""
    if experiment.challenger in (AA, LABELS):
        return "an A/A split" if experiment.challenger == AA else f"the labels {experiment.snapshot}"
    name = _name(loop, experiment.challenger, experiment.treatment)
    arms = [arm.get(OVERRIDE) for arm in (experiment.treatment, experiment.control)]
    if experiment.challenger == MODEL and arms[0] != arms[1]:
        name += ", with {:,} of the {:,} pins".format(
            *(hops.get(loop, str(one)).summary["pins"] for one in arms)
        )
    return name


def _override(loop: Loop, now: status.Status, running: Experiment | None) -> Output | None:
    """The one under test, or else the champion's."""
    ranking = running.treatment if running else now.releases[-1].champion if now.releases else {}
    return hops.get(loop, ranking[OVERRIDE]) if OVERRIDE in ranking else None


def _name(loop: Loop, kind: str, ranking: Ranking) -> str:
    if kind != OVERRIDE:
        return f"the {kind} {ranking[kind]}"
    return f"pins for {hops.get(loop, ranking[kind]).summary['queries']:,} queries ({ranking[kind]})"


def _users_get(loop: Loop, now: status.Status, running: Experiment | None) -> str:
    if now.off:
        return "The engine's own order, since the loop is switched off."
    live = now.releases[-1] if now.releases else None
    text = "The engine's own order."
    if live and (serving := _serving(loop, live)):
        names = " and ".join(_name(loop, kind, serving) for kind in serving)
        share = live.terms["holdback"]["share"]
        text = f"{names[0].upper()}{names[1:]}." + f" {share * 100:g}% keep the engine's order." * bool(share)
    if running:
        text += f" {running.id} tests {tested(loop, running)} on {running.share * 50:g}% of users."
        text += " As many get the engine's order." * (running.challenger == LABELS)
    return text


def _serving(loop: Loop, live: Release) -> Ranking:
    """The champion, less what the settings have withdrawn."""
    return {
        kind: output
        for kind, output in releases.in_use(live.champion, live.terms).items()
        if kind != OVERRIDE or hops.get(loop, output).summary["pins"]
    }


def _next(loop: Loop, now: status.Status, running: Experiment | None) -> str:
    held = (
        f"{paused} Nothing new is pushed until you resume." if (paused := loop.ledger.get("paused")) else ""
    )
    return f"{_next_look(running)} {held}".strip() if running else held or " ".join(now.waiting_for)


def _next_look(running: Experiment) -> str:
    if not running.exposed_on:
        return f"{running.id} waits for a passed day of signals with its first exposures."
    earliest = running.exposed_on + timedelta(running.plan["min_days"])
    may_win = running.challenger != AA and earliest > (running.looked_on or running.started_on)
    early = f"can win from {earliest}, and " * may_win
    return f"The gate looks at {running.id} after each passed day. It {early}ends by {running.ends_on}."


def _signals(loop: Loop, now: status.Status, silent: bool) -> Stage:
    today = loop.now()
    if not (day := next((day for day in reversed(now.days) if day.day < today and day.searches), None)):
        return Stage("Signals", "signals", "waiting", "No whole day yet")
    state = "stopped" if silent else signals.state(day, today)
    return Stage("Signals", "signals", state, f"{day.searches:,} searches\non {day.day}")


def _output(name: str, view: str, output: Output | None, detail: str) -> Stage:
    if not output:
        return Stage(name, view, "waiting", "None yet")
    state = "blocked" if output.problems else "passed"
    return Stage(name, view, state, f"{output.id}: {detail.format_map(output.summary)}")


def _experiment(history: list[Experiment]) -> Stage:
    if not history:
        return Stage("Experiment", "experiments", "waiting", "None yet")
    last = history[-1]
    kind = "A/A" if last.challenger == AA else last.challenger
    lift = "" if last.lift is None else f", {last.lift:+.1%}"
    return Stage(
        "Experiment",
        "experiments",
        last.verdict or "running",
        f"{last.id}: {kind}{lift}\non {last.users:,} users",
    )


def _model(loop: Loop) -> Stage:
    if not (trained := models.every(loop)):
        return Stage(
            "Model", "models", "waiting", "Not trained yet" if training.waits_for(loop) else "Needs a win"
        )
    model = trained[0].output
    return Stage(
        "Model",
        "models",
        trained[0].state,
        f"{model.id}: from the labels\nthat won {model.summary['experiment']}",
    )


def _release(loop: Loop, now: status.Status) -> Stage:
    if not now.releases:
        return Stage("Release", "history", "waiting", "None yet")
    live = now.releases[-1]
    state = "undelivered" if loop.ledger.get("undelivered") else "off" if now.off else "live"
    serves = " + ".join({} if now.off else _serving(loop, live).values()) or "the engine's order"
    return Stage(
        "Release",
        "history",
        state,
        f"{live.id}: {serves}" + f"\nand the test {live.experiment}" * bool(live.experiment),
    )
