"""Commands that store signals, account for them and remove them."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clickloop.cli.printing import Formatted, Json, day, opened, report

if TYPE_CHECKING:
    from clickloop.steps.signals import Accounting

Day = Annotated[date, typer.Argument(parser=day, metavar="DATE")]
OnlyDay = Annotated[
    date | None, typer.Option("--day", parser=day, metavar="DATE", help="List only this day.")
]
Out = Annotated[
    Path | None, typer.Option(help="Write every row to this file, in place of printing the first 100.")
]
Reason = Annotated[str, typer.Option(help="Why. It is kept with the decision.")]


def ingest(files: list[Path], as_json: Json = False) -> None:
    """Store signals from CSV, JSON Lines, Parquet or UBI files, gzipped or not."""
    from clickloop.steps import ingest

    with opened() as loop:
        stored = ingest.ingest(loop, files)
    lines = [
        f"{one.source}: "
        + (f"stored {one.signals:,} signals" if one.signals else "already stored")
        + (f", of which {_reasons(one.unreadable)} are set aside." if one.unreadable else ".")
        for one in stored
    ]
    report(as_json, {"stored": sum(one.signals for one in stored), "files": list(map(asdict, stored))}, lines)


def signals(
    set_aside: Annotated[
        str | None, typer.Option(metavar="REASON", help="List the rows behind a reason, or `all`.")
    ] = None,
    only: OnlyDay = None,
    out: Out = None,
    chosen: Formatted = None,
    as_json: Json = False,
) -> None:
    """Pull from the sources, bring days up to date, and account for every signal."""
    from clickloop.steps import listing, signals, sources

    with opened() as loop:
        if set_aside or only or out:
            reason = None if set_aside == "all" else set_aside
            _list(listing.set_aside(loop, reason, only, out, chosen), out, as_json)
            return
        pulled, account = sources.pull(loop), signals.refresh(loop)
    shown = ("day", "status", "searches", "problems", "warnings", "decision")
    days = [{name: getattr(built, name) for name in shown} for built in account.days]
    document = {"read": account.read, "used": account.used, "set_aside": account.set_aside, "days": days}
    report(as_json, document, _accounting(account))
    pulled.require_all()


def searches(only: OnlyDay = None, out: Out = None, chosen: Formatted = None, as_json: Json = False) -> None:
    """List the joined searches, with their visits, clicks and skips."""
    from clickloop.steps import listing

    with opened() as loop:
        _list(listing.searches(loop, only, out, chosen), out, as_json)


def accept(day: Day, reason: Reason, as_json: Json = False) -> None:
    """Use a day even though its checks blocked it."""
    _decide(day, reason, True, as_json)


def exclude(day: Day, reason: Reason, as_json: Json = False) -> None:
    """Leave a day out even though its checks passed."""
    _decide(day, reason, False, as_json)


def forget(user_ids: list[str], as_json: Json = False) -> None:
    """Erase users' signals, and keep them out if old input is read again."""
    from clickloop.steps import upkeep

    with opened() as loop:
        erased = upkeep.forget(loop, user_ids).signals
    report(
        as_json,
        {"erased": erased},
        [f"Erased {erased:,} signals. Any that arrive for these ids will not be stored."],
    )


def upkeep(as_json: Json = False) -> None:
    """Apply retention, and delete files that nothing refers to."""
    from clickloop.steps import upkeep

    with opened() as loop:
        tidied = upkeep.upkeep(loop)
    line = f"Removed {tidied.signals:,} signals and {tidied.files:,} files ({tidied.bytes / 1e6:,.1f} MB)."
    report(as_json, asdict(tidied), [line])


def _decide(day: date, reason: str, accepted: bool, as_json: bool) -> None:
    from clickloop.steps import signals

    with opened() as loop:
        signals.decide(loop, day, reason, accepted=accepted)
    status = "passed" if accepted else "blocked"
    report(as_json, {"day": day, "status": status}, [f"{day} now counts as {status}."])


def _reasons(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items())


def _accounting(account: "Accounting") -> Iterator[str]:
    for built in account.days:
        yield f"{built.day}  {built.status:<7} {built.searches:>11,} searches"
        notes = (*built.problems, *(f"Warning: {warning}" for warning in built.warnings), built.decision)
        yield from (f"    {note}" for note in notes if note)
    yield f"Read {account.read:,} = used {account.used:,} + set aside {sum(account.set_aside.values()):,}"
    if account.set_aside:
        yield f"Set aside: {_reasons(account.set_aside)}. List them with --set-aside REASON."


def _list(rows: list[dict[str, Any]], out: Path | None, as_json: bool) -> None:
    lines = [
        "\t".join("" if cell is None else str(cell) for cell in row)
        for row in [*rows[:1], *map(dict.values, rows)]
    ]
    report(
        as_json, {"out": out} if out else {"rows": rows}, [f"Wrote {out}."] if out else lines or ["No rows."]
    )


COMMANDS = (ingest, signals, searches, accept, exclude, forget, upkeep)
