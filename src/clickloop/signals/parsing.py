"""Parses one file's signals, and writes them as Parquet, a folder for each day."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from clickloop.errors import BadInput
from clickloop.settings import Settings
from clickloop.signals import kinds, layouts
from clickloop.store import delimited, files, reading
from clickloop.store.parts import Part
from clickloop.store.sql import PARQUET, Sql, literal, text

MAX_LIST = 5_000
# Above this share, the fault is the file's and not a row's.
_MOST = {"spreadsheet_number": 0.01, "bad_value": 0.1}
_CAUSES = {
    "spreadsheet_number": "a spreadsheet turned ids or times into numbers such as {example}, "
    "and digits are lost. Export it again with those columns as text",
    "ambiguous_date": "dates such as {example} could be day first or month first. "
    'Set signals.date_order to "day_first" or "month_first"',
    "bad_timestamp": "times such as {example} are not ISO 8601 or epoch numbers",
    "bad_value": "its flags are not true, false, yes, no or numbers",
    "not_utf8": "its text is not UTF-8. Save it as UTF-8",
    "line_too_long": f"its lines pass the limit of {delimited.MAX_LINE_BYTES:,} bytes",
    "too_deep": f"its JSON passes the limit of {reading.MAX_JSON_DEPTH} levels",
    "list_too_long": f"its lists pass the limit of {MAX_LIST:,} results",
    "malformed": "its rows do not parse, such as {example}",
}


class NoSignals(BadInput):
    """A mistake when a person names the file, and a quiet day when it is pulled."""


def reading_digest(settings: Settings) -> str:
    """Changes when the same bytes would be read differently."""
    chosen = settings.signals.model_dump(include={"mappings", "date_order"}, exclude_defaults=True)
    return files.digest(chosen, settings.ubi.applications)


def parse(sql: Sql, table: reading.Table, settings: Settings, source: str, out: Path) -> list[Path]:
    """Returns the files written."""
    types = {name: kinds.KINDS[type_] for name, type_ in kinds.names({}).items()}
    variables = {
        "applications": list(settings.ubi.applications),
        "plain_types": [name for name, kind in types.items() if kind != "list"],
        "list_types": [name for name, kind in types.items() if kind == "list"],
        "date_order": settings.signals.date_order,
        "max_list": MAX_LIST,
        "source": source,
    }
    for name, value in variables.items():
        sql.db.execute(f"set variable {name} = ?", [value])
    sql.db.execute(text("ingest/macros"))
    layouts.arrange(sql, table, settings.signals.mappings)
    sql.view("ingest/parsed_signals")
    paths = _write(sql, out)
    if paths and (order := sql.rows("ingest/date_order")[0]["date_order"]):
        sql.db.execute("set variable date_order = ?", [order])
        paths = _write(sql, out)
    return paths


def _write(sql: Sql, out: Path) -> list[Path]:
    copy = f"copy parsed_signals to $out ({PARQUET}, partition_by (part), overwrite, row_group_size 50000)"
    sql.db.execute(copy, {"out": str(out)})
    if paths := sorted(out.glob("*/*.parquet")):
        sql.read("stored", paths)
    return paths


def require_readable(sql: Sql, paths: Sequence[Path], source: str) -> None:
    """Refuse a file whose fault is its own, and not that of some rows."""
    if not paths:
        raise NoSignals(f"{source} has a header and no signals.")
    sql.read("stored", paths)
    problems = sql.rows("ingest/problems")
    total = sum(row["signals"] for row in problems)
    for row in problems:
        problem, count = row["problem"], row["signals"]
        if problem in _CAUSES and count > total * _MOST.get(problem, 0.5):
            cause = _CAUSES[problem].format(example=repr((row["example"] or "")[:80]))
            raise BadInput(f"{source} was not stored: {cause} ({count:,} of {total:,} rows).")


def describe(sql: Sql, paths: Sequence[Path]) -> list[Part]:
    """The files that hold any rows, with their counts."""
    if not paths:
        return []
    counts: dict[tuple[int, date | None], Counter[str]] = defaultdict(Counter)
    for row in sql.rows("ingest/parts", paths=[literal(path) for path in paths]):
        counts[row["file"], row["day"]][row["problem"]] = row["signals"]
    return [
        Part(paths[file], day, count.total(), {problem: n for problem, n in count.items() if problem})
        for (file, day), count in counts.items()
    ]
