"""Hands on what was mined, as the ledger's tables and as files, without the entries that editors vetoed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from clickloop.errors import BadInput
from clickloop.formats import Export, ExportFormat, Format
from clickloop.steps import mining
from clickloop.store import exporting, hops, sharing, tables
from clickloop.store.hops import Hop, Output
from clickloop.store.ledger import actor
from clickloop.store.loop import Loop
from clickloop.store.sql import Sql, text
from clickloop_client.rules import normalize

_SOURCES = {
    Export.BOOSTS: Hop.BOOSTS,
    **dict.fromkeys((Export.AFFINITIES, Export.POPULAR, Export.SIMILAR), Hop.AFFINITIES),
    **dict.fromkeys((Export.RELATED, Export.MISSPELLINGS, Export.ACRONYMS, Export.SYNONYMS), Hop.VOCABULARY),
}
_ENGINES = (ExportFormat.SOLR, ExportFormat.OPENSEARCH)


def shared(loop: Loop, hop: Hop) -> str | None:
    """The id of the output in the hop's table."""
    return loop.ledger.get(f"shared:{hop}") or None


def share(loop: Loop, hop: Hop, output: Output) -> None:
    """Put the output in the hop's table, for other teams. Readers see all of it or none."""
    with loop.lock("writer"):
        if shared(loop, hop) != output.id:
            _fill(loop, hop, output)


def withdraw(loop: Loop, hop: Hop) -> None:
    sharing.fill(loop.ledger, tables.metadata.tables[hop], [])
    loop.ledger.set(f"shared:{hop}", "")


def export(loop: Loop, what: Export, out: Path, chosen: ExportFormat | None) -> tuple[Output, int]:
    """Builds it from every passed day. Returns the output, and the number of rows written."""
    formats = [
        *(() if what == Export.SYNONYMS else Format),
        *(_ENGINES if what in (Export.SYNONYMS, Export.MISSPELLINGS, Export.ACRONYMS) else ()),
    ]
    if chosen and chosen not in formats:
        raise BadInput(f"{what} cannot be written as {chosen}. Choose one of: {', '.join(formats)}.")
    hop = _SOURCES[what]
    with loop.lock("writer"):
        output = mining.BUILDERS[hop](loop, None)
        with _opened(loop, hop, output) as sql:
            if what == Export.SYNONYMS or chosen in _ENGINES:
                from clickloop.mining import synonyms

                entries = sql.rows("mining/exports/synonyms")
                rows = synonyms.write([row for row in entries if what in (Export.SYNONYMS, row["kind"])], out)
            else:
                query = text(f"mining/exports/{what}")
                rows = exporting.export(sql, query, out, Format(chosen) if chosen else None)
        share(loop, hop, output)
    return output, rows


def vetoes(loop: Loop) -> list[dict[str, Any]]:
    return loop.ledger.rows(sa.select(tables.vetoes).order_by(*tables.vetoes.primary_key))


def veto(loop: Loop, term: str, target: str | None, reason: str, *, undo: bool = False) -> None:
    """Strike out the entries between two texts, or all with one, now and in whatever is mined later."""
    texts = [normalize(side) for side in (term, target) if side is not None]
    if not all(texts) or not all(side.isprintable() for side in (*texts, reason)):
        raise BadInput(
            "A veto takes the printable text of an entry's term, and optionally of its other side."
        )
    term, target = [*texts, ""][:2]
    table = tables.vetoes
    either_way = sa.tuple_(table.c.term, table.c.target).in_([(term, target), (target, term)])
    with loop.lock("writer"), loop.ledger.transaction():
        existed = loop.ledger.run(table.delete().where(either_way)).rowcount
        if not undo:
            loop.ledger.put(table, term=term, target=target, reason=reason, actor=actor())
        elif not existed:
            raise BadInput("There is no such veto. `clickloop vetoes` lists them.")
        loop.ledger.record("unveto" if undo else "veto", " / ".join(texts))
        if current := shared(loop, Hop.VOCABULARY):
            _fill(loop, Hop.VOCABULARY, hops.get(loop, current))


def _fill(loop: Loop, hop: Hop, output: Output) -> None:
    with _opened(loop, hop, output) as sql:
        sharing.fill(
            loop.ledger, tables.metadata.tables[hop], sql.batches(f"mining/shared_{hop}", version=output.id)
        )
    loop.ledger.set(f"shared:{hop}", output.id)


@contextmanager
def _opened(loop: Loop, hop: Hop, output: Output) -> Iterator[Sql]:
    import pyarrow as pa

    with loop.sql() as sql:
        for path in output.path.glob("*.parquet"):
            sql.read(path.stem, [path])
        if hop == Hop.VOCABULARY:
            sides = pa.schema({"term": "string", "target": "string"})
            sql.register("vetoes", pa.Table.from_pylist(vetoes(loop), sides))
            sql.view("mining/allowed")
        yield sql
