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
from clickloop.store import files, locks, sql, tables
from clickloop.store.ledger import Ledger, database_url, now, unreachable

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
        except OSError as error:
            raise Unavailable(
                f"A file could not be read or written: {error}. Fix that and run again."
            ) from error

    def _prepare(self, stack: ExitStack) -> None:
        def connect() -> None:
            self.ledger.connect()
            stack.callback(self.ledger.close)

        if self.ledger.on_postgres:
            connect()  # First, so that an unreachable server leaves no home behind.
        (self.home / "locks").mkdir(parents=True, exist_ok=True)
        with self.lock("open"):
            if not self.ledger.on_postgres:
                connect()
            self.ledger.migrate()
            self._pair()

    def _pair(self) -> None:
        """Tie the home to its ledger: with another's ledger, upkeep would take its files for strays."""
        marker = self.home / "home.id"
        known = self.ledger.get("home")
        if marker.exists() and marker.read_text() == known:
            return
        if self.ledger.rows(sa.select(tables.batches).limit(1)) or any(self.store.glob("batches/*")):
            raise BadInput(
                f"The home {self.home} and the ledger {self.ledger.url.set(query={})} do not belong "
                "together, "
                "and one of them holds signals. Check CLICKLOOP_HOME, `name` and ledger.url."
            )
        self.home.chmod(0o700)
        self.ledger.set("home", known := known or uuid.uuid4().hex)
        with files.replacing(marker) as draft:
            draft.write_text(known)

    @property
    def store(self) -> Path:
        return self.home / "store"

    @property
    def scratch(self) -> Path:
        return self.store / "scratch"

    @property
    def release_path(self) -> Path:
        return self.settings.release_path(self.home)

    def sql(self) -> AbstractContextManager[sql.Sql]:
        return sql.connect(self.scratch, self.settings.compute.memory_mb)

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
