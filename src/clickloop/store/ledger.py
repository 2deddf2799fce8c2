"""The loop's only mutable state, on SQLite or Postgres."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from clickloop.errors import BadInput, Refused, Unavailable
from clickloop.store import tables

MIGRATIONS = Path(__file__).parent / "migrations"
BUSY_SECONDS = 60
_signed_in: ContextVar[str | None] = ContextVar("signed_in", default=None)


def database_url(text: str, setting: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput(f"{setting} is not a database URL, such as postgresql://user@host/name.") from None
    return url.set(drivername="postgresql+psycopg2") if url.drivername in ("postgres", "postgresql") else url


def unreachable(url: sa.URL, error: Exception) -> Unavailable:
    cause = str(getattr(error, "orig", error)).strip().splitlines()[0]
    return Unavailable(f"The database {url.set(query={}).render_as_string()} cannot be used: {cause}")


class Ledger:
    """Statements run one by one, or together inside `transaction`."""

    def __init__(self, url: sa.URL, schema: str) -> None:
        self.on_postgres = url.get_backend_name() == "postgresql"
        if not self.on_postgres and url.get_backend_name() != "sqlite":
            raise BadInput(
                f"ledger.url names {url.get_backend_name()}. The ledger runs on SQLite or Postgres."
            )
        self.url, self.schema = url, schema
        waits = {"connect_timeout": 10} if self.on_postgres else {"timeout": BUSY_SECONDS}
        self._engine = sa.create_engine(url, connect_args=waits, isolation_level="AUTOCOMMIT")
        self._in_transaction = False

    def connect(self) -> None:
        try:
            self.connection = self._engine.connect()
        except sa.exc.DBAPIError as error:
            raise unreachable(self.url, error) from None
        # The legacy renaming leaves alone any view that a team has made on a shared table.
        pragmas = ("journal_mode = wal", "foreign_keys = on", "secure_delete = on", "legacy_alter_table = on")
        for statement in [f'set search_path to "{self.schema}"'] if self.on_postgres else pragmas:
            self.run(sa.text(statement if self.on_postgres else f"pragma {statement}"))

    def close(self) -> None:
        self.connection.close()
        self._engine.dispose()

    def migrate(self) -> None:
        known = sorted(path.name.split("_")[0] for path in MIGRATIONS.glob("versions/*.py"))
        inspector = sa.inspect(self.connection)
        versioned = inspector.has_table("alembic_version")
        current = self.run(sa.text("select version_num from alembic_version")).scalar() if versioned else None
        if current == known[-1]:
            return
        if current and current not in known:
            raise Refused(f"A newer clickloop wrote this ledger (version {current}). Upgrade clickloop.")
        from alembic import command, config

        alembic = config.Config(attributes={"connection": self.connection})
        alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.transaction():
            if self.on_postgres and not inspector.has_schema(self.schema):
                self.run(sa.schema.CreateSchema(self.schema))
            command.upgrade(alembic, "head")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one."""
        if self._in_transaction:
            yield
            return
        # SQLite waits for a busy database only when the write lock is asked for up front.
        self.run(sa.text("begin" if self.on_postgres else "begin immediate"))
        self._in_transaction = True
        try:
            yield
            self.run(sa.text("commit"))
        except BaseException:
            if self.on_postgres or self.connection.connection.in_transaction:
                self.run(sa.text("rollback"))
            raise
        finally:
            self._in_transaction = False

    def run(self, statement: sa.Executable, rows: list[dict[str, Any]] | None = None) -> sa.CursorResult[Any]:
        return self.connection.execute(statement, rows)

    def rows(self, statement: sa.Executable) -> list[dict[str, Any]]:
        return [dict(row) for row in self.run(statement).mappings()]

    def put(self, table: sa.Table, **values: Any) -> None:
        """Insert a row, or update the one that has its key, in one statement: two writers may race."""
        insert = (
            import_module(f"sqlalchemy.dialects.{self._engine.dialect.name}").insert(table).values(values)
        )
        self.run(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values))

    def get(self, key: str) -> Any:
        return self.run(sa.select(tables.state.c.value).where(tables.state.c.key == key)).scalar()

    def set(self, key: str, value: Any) -> None:
        self.put(tables.state, key=key, value=value)

    def next_number(self, prefix: str) -> int:
        """Counted apart from the rows, so that an id is never given twice, even after upkeep."""
        with self.transaction():
            number = int(self.get(f"count:{prefix}") or 0) + 1
            self.set(f"count:{prefix}", number)
        return number

    def record(self, action: str, detail: str, by: str | None = None) -> None:
        self.run(tables.events.insert().values(at=now(), actor=by or actor(), action=action, detail=detail))


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


def actor() -> str:
    dag = os.environ.get("AIRFLOW_CTX_DAG_ID")
    return _signed_in.get() or (f"the DAG {dag}" if dag else getpass.getuser())


@contextmanager
def acting_as(name: str) -> Iterator[None]:
    """Record what this thread does under a signed-in user's name, in place of the process's."""
    token = _signed_in.set(name)
    try:
        yield
    finally:
        _signed_in.reset(token)
