"""A SQL table or query.

No cursor on a time or an id can see a row that commits late. So each pull counts the rows of every day,
and reads again the days whose count has changed.
"""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from functools import partial
from numbers import Number
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from clickloop.errors import BadInput
from clickloop.settings import Settings
from clickloop.signals import layouts
from clickloop.signals.sources.slices import Slice
from clickloop.store import files
from clickloop.store.delimited import key
from clickloop.store.ledger import database_url, unreachable
from clickloop.store.reading import Table


def slices(settings: Settings, scratch: Path) -> Iterator[Slice]:
    chosen = settings.database
    if not chosen.url:
        return
    url = database_url(chosen.url.get_secret_value(), "database.url")
    source = f"database:{chosen.table or 'query'}"
    with _connected(url) as connection:
        relation = _relation(chosen.table, chosen.query)
        names = list(connection.execute(sa.select(sa.text("*")).select_from(relation).limit(0)).keys())
        mapping = layouts.choose(Table(source, names), settings.signals.mappings)
        wanted = {key(name) for name in (*layouts.needs(mapping), "user_id", "value")}
        rows: Any = sa.select(*(sa.column(name) for name in names if key(name) in wanted)).select_from(
            relation
        )
        if mapping.day:
            raise BadInput(f"{source} needs a timestamp column: a mapping's `day` is for files.")
        time: sa.ColumnClause[Any] = sa.column(
            next(name for name in names if key(name) == key(mapping.timestamp))
        )
        sample = connection.execute(rows.with_only_columns(time).where(time.is_not(None)).limit(1)).scalar()
        # Ten characters of a date are its day, and five digits of an epoch number about as long.
        width = 5 if isinstance(sample, Number) or str(sample).isdigit() else 10
        day = sa.func.substr(sa.cast(time, sa.Text), sa.literal_column("1"), sa.literal_column(str(width)))
        counts = rows.with_only_columns(day, sa.func.count(), sa.func.min(time), sa.func.max(time)).group_by(
            day
        )
        found = connection.execute(counts.order_by(day)).all()
    for name, count, first, last in found:
        within = time.is_(None) if name is None else sa.and_(time.between(first, last), day == name)
        fetch = partial(_fetch, url, rows.where(within), scratch)
        yield Slice(
            source, str(name), [count, str(first), str(last), chosen.query], fetch, _days(first, last)
        )


def _relation(table: str | None, query: str | None) -> sa.FromClause:
    if query:
        return sa.text(query.strip().rstrip(";").replace(":", r"\:")).columns().subquery("signals")
    schema, _, name = str(table).rpartition(".")
    return sa.table(name, schema=schema or None)


@contextmanager
def _connected(url: sa.URL) -> Iterator[sa.Connection]:
    waits = {"connect_timeout": 10} if url.get_backend_name() == "postgresql" else {}
    try:
        with sa.create_engine(url, poolclass=sa.NullPool, connect_args=waits).connect() as connection:
            yield connection
    except (sa.exc.SQLAlchemyError, ImportError) as error:
        raise unreachable(url, error) from None


@contextmanager
def _fetch(url: sa.URL, rows: sa.Select[Any], scratch: Path) -> Iterator[Path]:
    with files.unnamed(scratch) as (file, path), _connected(url) as connection:
        result = connection.execution_options(yield_per=20_000).execute(rows)
        writer = csv.writer(file)
        writer.writerow(result.keys())
        writer.writerows(
            [json.dumps(v, default=str) if isinstance(v, list | dict) else v for v in row] for row in result
        )
        file.flush()
        yield path


def _days(first: object, last: object) -> tuple[date, date] | None:
    def day(value: object) -> date:
        text = str(value)
        return (
            datetime.fromtimestamp(int(text[:10]), UTC).date()
            if text[:10].isdigit()
            else date.fromisoformat(text[:10])
        )

    with suppress(ValueError):
        return day(first), day(last)
    return None
