"""Diagnoses what is stored, blocked days included. It records no snapshot, and no suite stands in its way."""

import logging
from contextlib import ExitStack
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from clickloop.diagnosis import catalog, coverage, log, symptoms, window
from clickloop.diagnosis.facts import Facts
from clickloop.diagnosis.report import Diagnosis
from clickloop.errors import BadInput, Unavailable, Waiting
from clickloop.signals import joining
from clickloop.steps import features, judgments, signals
from clickloop.store import days, experiments, files, newest, parts, releases
from clickloop.store.days import Day
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql, text

progress = logging.getLogger(__name__)
NO_JUDGMENTS = "No judgment can be made: that takes searches with lists, and clicks or feedback on them."


def diagnose(loop: Loop) -> Diagnosis:
    """Capture is measured on every stored signal, and judgments on the newest window."""
    chosen = loop.settings.judgments
    account = signals.refresh(loop)
    # Only upkeep has to wait for the reading. The gate does not.
    with loop.lock("files", shared=True):
        account = replace(account, days=tuple(days.built(loop)))
        if not account.read:
            raise Waiting(signals.NONE_YET)
        progress.info("Diagnosing %s signals", f"{account.read:,}")
        recent = _newest_window(loop, list(account.days))
        dates = tuple(day.day for day in recent)
        # Each part has its own connection, so that its tables are freed before the next begins.
        with loop.sql() as sql:
            _read_log(loop, sql, list(account.days))
            logged = log.measure(sql, max(dates, default=None))
        with loop.sql() as sql:
            table = _features(loop, sql)
            listed = catalog.read(
                sql, chosen.catalog, None if isinstance(table, str) else table, loop.scratch
            )
            _read_days(sql, recent)
            seen = window.measure(sql, listed, chosen)
            covered = table if isinstance(table, str) else coverage.measure(sql, table)
        facts = Facts(
            settings=chosen,
            signals=account.read,
            set_aside=account.set_aside,
            days=account.days,
            window_days=dates,
            log=logged,
            window=seen,
            grades=(_grades(loop, recent, listed) if seen.searches else None) or NO_JUDGMENTS,
            coverage=covered,
            experiments=tuple(experiments.history(loop)),
            champion=releases.champion(loop),
        )
    return Diagnosis(facts, symptoms.check(facts))


def _newest_window(loop: Loop, built: list[Day]) -> list[Day]:
    """A clock that runs years ahead does not move the window, unless the whole log is ahead."""
    searched = [day for day in built if day.searches]
    searched = [day for day in searched if day.day <= loop.now()] or searched
    return [
        day for day in searched if (searched[-1].day - day.day).days < loop.settings.judgments.window_days
    ]


def _read_days(sql: Sql, chosen: list[Day]) -> None:
    if chosen:
        days.read(sql, chosen, "set_aside")
    else:
        sql.db.execute(text("diagnosis/no_days"))


def _read_log(loop: Loop, sql: Sql, built: list[Day]) -> None:
    _read_days(sql, built)
    sql.read("stored", [part.path for part in parts.stored(loop)])
    joining.register_names(sql, loop.settings.signals)


def _features(loop: Loop, sql: Sql) -> pd.DataFrame | str:
    """The feature table, or why there is none. The rest of the diagnosis does not depend on it."""
    if not (loop.settings.training.features or loop.settings.training.features_url):
        return "Feature space is not measured: name a feature table in training.features."
    try:
        return features.table(loop, sql)
    except (BadInput, Unavailable) as error:
        return f"Feature space is not measured: {error}"


def _grades(loop: Loop, recent: list[Day], listed: pa.Table) -> window.Grades | None:
    """From the newest snapshot if it is of these very days, and else from judgments made for the purpose."""
    snapshot = newest.snapshot(loop)
    with ExitStack() as stack:
        if snapshot and snapshot.fingerprint == judgments.fingerprint(loop, recent):
            folder = snapshot.path
        else:
            folder = stack.enter_context(files.fresh_folder(loop.store / "scratch", keep=False))
            judgments.fit(loop, recent, folder)
        with loop.sql() as sql:
            days.read(sql, recent)
            sql.read("judgments", [folder / "judgments.parquet"])
            return window.measure_grades(sql, listed, loop.settings.judgments)
