"""Brings days up to date, and accounts for every stored signal."""

import logging
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import date, timedelta

from clickloop.errors import BadInput, Waiting
from clickloop.signals import health
from clickloop.store import days, files, hops, parts, suites, tables
from clickloop.store.days import Day
from clickloop.store.hops import Draft, Hop
from clickloop.store.ledger import actor
from clickloop.store.loop import Loop
from clickloop.store.parts import Part

log = logging.getLogger(__name__)
VERSION = 2
NONE_YET = "No signals are stored yet. Run `clickloop ingest FILE`, or name a source in the settings."


@dataclass(frozen=True)
class Accounting:
    read: int
    used: int
    set_aside: dict[str, int]
    days: tuple[Day, ...]
    changed: tuple[date, ...]


def refresh(loop: Loop) -> Accounting:
    """Rebuild the days whose signals or settings changed, and check again those whose baseline did."""
    with loop.lock("writer"):
        stored = parts.stored(loop)
        chosen = loop.settings.signals
        how = files.digest(VERSION, chosen.types, chosen.anonymous_ids, chosen.bot_searches_per_day)
        suite = hops.suite_digest(loop, Hop.SIGNALS)
        inputs = files.digest([part.path.relative_to(loop.store) for part in stored], how, suite)
        changed: list[date] = []
        if loop.ledger.get("days_built_from") != inputs:
            current = hops.latest(loop, Hop.SIGNALS)
            drafts = _with_baselines(_build(loop, stored, how, current))
            stale = [draft for draft in drafts if not _checked(current.get(draft.key), draft, suite)]
            hops.commit(loop, Hop.SIGNALS, stale)
            with loop.ledger.transaction():
                gone = current.keys() - {draft.key for draft in drafts}
                hops.delete(
                    loop, [output for output in hops.history(loop, Hop.SIGNALS) if output.key in gone]
                )
                loop.ledger.set("days_built_from", inputs)
            changed = [date.fromisoformat(draft.key) for draft in stale]
        return _account(days.built(loop), stored, changed)


def window(loop: Loop, today: date | None, length: float) -> list[Day]:
    """The passed days before `today`, within `length` of the newest. Without a date, today's count too."""
    before = today or loop.now() + timedelta(1)
    built = refresh(loop).days
    if not (usable := days.usable(loop, before)):
        raise Waiting(_why_no_days(built, before))
    return [day for day in usable if (usable[-1].day - day.day).days < length]


def decide(loop: Loop, day: date, reason: str, *, accepted: bool) -> None:
    """Overrule the suite for one day. The decision outlasts any rebuilding of that day."""
    if not reason.strip():
        raise BadInput("Give the reason: it is kept with the decision.")
    with loop.lock("writer"):
        if day not in [built.day for built in refresh(loop).days]:
            raise BadInput(f"No signals are stored for {day}. `clickloop signals` lists the days.")
        with loop.ledger.transaction():
            loop.ledger.put(tables.decisions, day=day, accepted=accepted, reason=reason, actor=actor())
            loop.ledger.record("accept" if accepted else "exclude", f"{day}: {reason}")


def _build(loop: Loop, stored: list[Part], how: str, current: dict[str, hops.Output]) -> list[Draft]:
    """A draft for every day that has signals. An unchanged day keeps its files."""
    from clickloop.signals import joining

    by_day = defaultdict(list)
    for part in stored:
        if part.day:
            by_day[part.day].append(part)
    if not by_day:
        return []
    drafts: dict[date, Draft] = {}
    # If one day fails, as on a full disk, the folders of all of them go.
    with loop.runner() as sql, suites.loading(), ExitStack() as folders:
        log.info("Finding the signals that belong to another day's search")
        moves = joining.route(
            sql, [part.path for own in by_day.values() for part in own], loop.settings.signals
        )
        fingerprints, sizes = {}, {}
        for day, own in by_day.items():
            fingerprints[day] = files.digest(
                [part.path.relative_to(loop.store) for part in own], moves[day], how
            )
            size = sum(part.signals for part in own)
            size += sum(move["signals"] * (1 if move["search_day"] == day else -1) for move in moves[day])
            if (old := current.get(str(day))) and old.fingerprint == fingerprints[day]:
                drafts[day] = Draft(old.key, old.fingerprint, old.path, old.summary["counts"])
            elif size:
                sizes[day] = size
        chunks = list(joining.chunks(sizes))
        for number, chunk in enumerate(chunks, 1):
            log.info("Joining the signals of %s to %s (%s of %s)", chunk[0], chunk[-1], number, len(chunks))
            paths = [part.path for day in chunk for part in by_day[day]]
            writes = []
            for day, counts in joining.join(sql, paths, chunk, loop.settings.signals).items():
                folder = folders.enter_context(files.fresh_folder(loop.store / Hop.SIGNALS))
                writes += [(table, folder / f"{table}.parquet", day) for table in joining.TABLES]
                drafts[day] = Draft(str(day), fingerprints[day], folder, counts)
            # One day's file is often too small for DuckDB to spread over its own threads.
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda write: sql.write(*write), writes))
    return [drafts[day] for day in sorted(drafts)]


def _with_baselines(counted: list[Draft]) -> list[Draft]:
    volumes = {date.fromisoformat(draft.key): health.searches(draft.summary) for draft in counted}
    return [
        replace(draft, summary=health.summarize(day, draft.summary, volumes))
        for day, draft in zip(volumes, counted, strict=True)
    ]


def _checked(output: hops.Output | None, draft: Draft, suite: str) -> bool:
    return output is not None and (output.path, output.summary, output.suite) == (
        draft.path,
        draft.summary,
        suite,
    )


def _account(built: list[Day], stored: list[Part], changed: list[date]) -> Accounting:
    counts = [day.output.summary["counts"] for day in built]
    reasons = [count.get("set_aside", {}) for count in counts] + [
        part.unreadable for part in stored if not part.day
    ]
    return Accounting(
        read=sum(part.signals for part in stored),
        used=sum(count.get("used", {}).get("", 0) for count in counts),
        set_aside=dict(sorted(sum(map(Counter, reasons), Counter[str]()).items())),
        days=tuple(built),
        changed=tuple(changed),
    )


def _why_no_days(built: tuple[Day, ...], before: date) -> str:
    if not built:
        return NONE_YET
    blocked = [day for day in built if day.day < before and day.status == "blocked"]
    if not blocked:
        return f"No stored day before {before} has a search. `clickloop signals` says what was stored."
    newest = blocked[-1]
    return (
        f"No day has passed its checks. {newest.day} is blocked: "
        f"{newest.decision or ' '.join(newest.problems)}"
    )
