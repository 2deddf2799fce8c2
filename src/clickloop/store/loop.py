"""One loop: its home folder, settings and ledger."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, Literal

import sqlalchemy as sa

from clickloop import settings
from clickloop.errors import BadInput, Refused, Unavailable
from clickloop.store import files, locks, tables
from clickloop.store.ledger import Ledger, database_url, now, unreachable
from clickloop.store.sql import Runner, Sql, connect

# Take them in this order. `writer` covers steps and upkeep; ingests share `files`, which upkeep takes alone
# to delete; `release` is held for moments, so that a rollback never waits for a long step.
Lock = Literal["open", "writer", "files", "batches", "alerts", "engine", "webhook", "release"]

# The date cannot be moved back, so a leap further than this is taken for a slip.
FURTHEST_DAYS = 180


@dataclass(frozen=True)
class Loop:
    home: Path
    settings: settings.Settings
    ledger: Ledger
    # Under Airflow, finds one of its connections by id.
    connections: Callable[[str], Any] | None = None
    _held: set[Lock] = field(default_factory=set)

    @staticmethod
    @contextmanager
    def open(
        home: Path | None = None, *, create: bool = True, connections: Callable[[str], Any] | None = None
    ) -> Iterator["Loop"]:
        home = home.absolute() if home else settings.default_home()
        if not create and not home.is_dir():
            raise Refused(f"There is no clickloop home at {home}. Mount it here, or run `clickloop init`.")
        chosen = settings.load(home)
        url = sa.URL.create("sqlite", database=str(home / "ledger.db"))
        if chosen.ledger.url:
            url = database_url(chosen.ledger.url.get_secret_value(), "ledger.url")
        loop = Loop(home, chosen, Ledger(url, chosen.name), connections)
        try:
            with ExitStack() as stack:
                loop._prepare(stack)
                yield loop
        except (sa.exc.OperationalError, sa.exc.ProgrammingError) as error:
            raise unreachable(url, error) from error
        except files.failures() as error:
            raise Unavailable(
                f"A file could not be read or written: {error}. Fix that and run again."
            ) from error

    def _prepare(self, stack: ExitStack) -> None:
        def reach() -> None:
            self.ledger.connect()
            stack.callback(self.ledger.close)

        if self.ledger.on_postgres:
            reach()  # First, so that an unreachable server leaves no home behind.
        self.home.mkdir(0o700, parents=True, exist_ok=True)
        (self.home / "locks").mkdir(exist_ok=True)
        with self.lock("open"):
            if not self.ledger.on_postgres:
                reach()
            self.ledger.migrate()
            self._pair()

    def _pair(self) -> None:
        """Tie the home to its ledger: with another's ledger, upkeep would take its files for strays."""
        marker, known = self.store.parent / "home.id", self.ledger.get("home")
        place, last_place = str(self.settings.storage.url or ""), self.ledger.get("storage") or ""
        if place and place == last_place:
            return  # Without asking the bucket, so that its outage cannot hold up `status` or `pause`.
        if not (marker.exists() and marker.read_text() == known):
            if self.ledger.rows(sa.select(tables.batches).limit(1)) or any(self.store.glob("batches/*")):
                raise BadInput(
                    f"The home {marker.parent} and the ledger {self.ledger.url.set(query={})} do not belong "
                    "together, and one of them holds signals. "
                    "Check CLICKLOOP_HOME, `name`, ledger.url and storage.url."
                )
            self.home.chmod(0o700)
            self.ledger.set("home", known := known or uuid.uuid4().hex)
            with files.replacing(marker) as draft:
                draft.write_text(known)
        if place != last_place:
            present = {one for path in self.store.rglob("*") for one in (path, path.parent)}
            # A look at an experiment leaves no files, only a summary.
            if missing := self.referenced(tables.outputs.c.hop != "experiment_data") - present:
                raise BadInput(
                    f"This loop's files are in {last_place or 'its home folder'}, and {len(missing):,} "
                    f"of them are not in {self.store.parent}. Check storage.url, or copy them there first."
                )
            self.ledger.set("storage", place)

    def referenced(self, *outputs: sa.ColumnElement[bool]) -> set[Path]:
        """The files of signals, and the folders of outputs, that the ledger names."""
        named = sa.union(sa.select(tables.parts.c.path), sa.select(tables.outputs.c.path).where(*outputs))
        return {self.store / path for path in self.ledger.run(named).scalars()}

    @property
    def store(self) -> Path:
        return self.settings.root(self.home) / "store"

    @property
    def local_store(self) -> Path:
        """The store itself, unless that is in a bucket. Then it holds only work in progress."""
        return self.home / "store"

    @property
    def scratch(self) -> Path:
        return self.local_store / "scratch"

    @property
    def release_path(self) -> Path:
        return self.settings.release_path(self.home)

    def sql(self) -> AbstractContextManager[Sql]:
        return connect(self.store, self.scratch, self.settings.compute.memory_mb)

    def runner(self) -> AbstractContextManager[Runner]:
        """For the hops that read every search: Spark if the settings name it, else DuckDB."""
        if not (master := self.settings.compute.spark):
            return self.sql()
        from clickloop.store import spark

        return spark.connect(master, self.settings.compute.spark_config)

    @contextmanager
    def lock(self, name: Lock, *, shared: bool = False) -> Iterator[None]:
        with ExitStack() as stack:
            if name not in self._held:
                stack.enter_context(
                    locks.advisory_lock(self.ledger, name, shared)
                    if self.ledger.on_postgres
                    else locks.file_lock(self.home / "locks" / name, shared)
                )
                self._held.add(name)
                stack.callback(self._held.remove, name)
            yield

    def today(self) -> date | None:
        """The day that the last run was told."""
        told = self.ledger.get("today")
        return date.fromisoformat(told) if told else None

    def now(self) -> date:
        """The real date, or a later one that a run was told."""
        return max(real_today(), self.today() or date.min)

    def advance(self, today: date) -> None:
        last = self.today()
        if last and today < last:
            raise Refused(
                f"The loop has already run for {last}, and its date only moves forward: not to {today}."
            )
        if today != last:
            newest = self.ledger.run(sa.select(sa.func.max(tables.parts.c.day))).scalar()
            if (today - max(filter(None, (last, newest, real_today())))).days > FURTHEST_DAYS:
                raise Refused(
                    f"{today} is long after both the real date and the newest signal. Is it mistyped?"
                )
            self.ledger.set("today", today.isoformat())


def real_today() -> date:
    return now().date()
