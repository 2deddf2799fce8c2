"""Opens a user's CSV, JSON or Parquet file as the view `raw`: text, and `_problem` for a broken row."""

import gzip
import io
import re
import shutil
import zlib
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeVar

from clickloop.errors import BadInput
from clickloop.store import delimited, files
from clickloop.store.delimited import Dialect, key
from clickloop.store.sql import Sql, quoted, string

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

MAX_JSON_DEPTH = 64
T = TypeVar("T")


@dataclass(frozen=True)
class Table:
    """A JSON file's `raw` has one column, `json`, and `names` are the keys of its records."""

    path: Path | str
    names: list[str]
    is_json: bool = False

    def has(self, name: str) -> bool:
        return bool(self._spellings(name))

    def column(self, name: str | None) -> str:
        """SQL for a column's text, or null if there is none. In JSON, `a.b` reaches into an object."""
        found = self._spellings(name or "")
        if not self.is_json and len(found) > 1:
            raise BadInput(f"{self.path} has {len(found)} columns that read as `{name}`. Keep one.")
        columns = [f"(json ->> {string(path)})" if self.is_json else f"c{path}" for path in found]
        return f"coalesce({', '.join(columns)})" if columns else "null::varchar"

    def _spellings(self, name: str) -> list[str]:
        if not self.is_json:
            return [str(index) for index, own in enumerate(self.names) if name and key(own) == key(name)]
        paths = [[own] for own in self.names if name and key(own) == key(name)]
        paths = paths or [[own, *name.split(".")[1:]] for own in self.names if name.startswith(f"{own}.")]
        return ["".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path) for path in paths]


def read(sql: Sql, path: Path, scratch: Path, expected: Collection[str], use: Callable[[Table], T]) -> T:
    """Call `use` on the file. The header is the early line that holds most of the `expected` names."""
    import duckdb

    with files.unnamed(scratch) as (file, copy_path):
        copy, source = file.buffer, str(copy_path)
        head = _copy(path, copy)
        try:
            if head.startswith("PAR1"):
                return use(_parquet(sql, path, source))
            if re.match(r"\s*\[\s*[{\]]", head):
                sql.db.execute(
                    "create or replace view lines as select json::varchar as c0, null::varchar as _problem "
                    f"from read_json_objects({string(source)}, format = 'array')"
                )
                return use(_json(sql, path))
            is_json = head.lstrip().startswith("{")
            dialect = delimited.WHOLE_LINES if is_json else delimited.find_header(head, expected)
            copy.seek(0)
            copy.write(b"\n" * dialect.start)
            copy.flush()

            def attempt(rows: Path, broken: list[dict[str, str]]) -> T:
                _lines(sql, rows, dialect, broken).create_view("lines" if is_json else "raw")
                return use(_json(sql, path) if is_json else Table(path, dialect.names))

            try:
                return attempt(copy_path, [])
            except duckdb.InvalidInputException:
                with files.unnamed(scratch) as (mended, mended_path):
                    return attempt(mended_path, delimited.mend(copy, mended.buffer, dialect))
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            cause = str(error).splitlines()[0].replace(source, path.name)
            raise BadInput(f"{path} is damaged or cut short: {cause}") from error
        finally:
            sql.db.execute("drop view if exists raw")


def _copy(path: Path, copy: IO[bytes]) -> str:
    """Unzip, and give text one kind of line end. Returns the file's beginning."""
    files.stamp(path)
    try:
        with path.open("rb") as file:
            stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            if stream.peek(4).startswith(b"PAR1"):
                shutil.copyfileobj(stream, copy)
            elif len(re.findall(rb"[\0-\x08\x0e-\x1f]", start := stream.peek(4096))) > len(start) / 25:
                raise BadInput(
                    f"{path} is not UTF-8 text or Parquet. From a spreadsheet, save it as CSV UTF-8."
                )
            else:
                with io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as decoded:
                    while block := decoded.read(1 << 20):
                        copy.write(block.encode())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"{path} is damaged or cut short: {error}.") from error
    copy.seek(0)
    head = copy.read(1 << 16).decode(errors="ignore")
    if not head.strip():
        raise BadInput(f"{path} is empty.")
    return head


def _lines(sql: Sql, rows: Path, dialect: Dialect, broken: list[dict[str, str]]) -> "DuckDBPyRelation":
    import duckdb
    import pyarrow as pa

    sql.register(
        "broken", pa.Table.from_pylist(broken, pa.schema({"text": pa.string(), "reason": pa.string()}))
    )
    sql.db.read_csv(
        str(rows),
        header=False,
        auto_detect=False,
        columns={f"c{index}": "varchar" for index in range(len(dialect.names))},
        sep=dialect.separator,
        quotechar=dialect.quote,
        escapechar=dialect.quote,
        lineterminator=duckdb.CSVLineTerminator.LINE_FEED,
        max_line_size=delimited.MAX_LINE_BYTES,
    ).create_view("parsed")
    return sql.db.sql(
        "select *, null::varchar as _problem, null::varchar as _text from parsed "
        "union all by name select reason as _problem, text as _text from broken"
    )


def _json(sql: Sql, path: Path) -> Table:
    import duckdb

    with suppress(duckdb.NotImplementedException):  # An earlier file has already defined it.
        sql.db.create_function("json_depth", _depth)
    sql.db.execute("set variable max_json_depth = ?", [MAX_JSON_DEPTH])
    sql.view("ingest/json_records")
    sql.db.execute("create or replace view raw as from json_records")
    return Table(path, [row["name"] for row in sql.rows("ingest/json_keys")], is_json=True)


def _depth(record: str) -> int:
    depth = deepest = 0
    for bracket in re.findall(r"[][{}]", re.sub(r'"(?:[^"\\]|\\.)*+(?:"|$)', "", record)):
        depth += 1 if bracket in "[{" else -1
        deepest = max(deepest, depth)
    return deepest


def _parquet(sql: Sql, path: Path, source: str) -> Table:
    file = sql.db.read_parquet(source)
    columns = []
    for index, (name, kind) in enumerate(zip(file.columns, file.types, strict=True)):
        column = quoted(name)
        if kind.id in ("list", "array", "struct", "map"):
            column = f"to_json({column})"
        elif kind.id == "blob":  # Older writers store text as bytes.
            column = f"coalesce(try(decode({column})), if({column} is null, null, chr(65533)))"
        elif kind.id in ("float", "double"):
            # pandas stores whole-number ids as floats when some are missing.
            column = f"regexp_replace(upper({column}::varchar), '\\.0$|^NAN$', '')"
        columns.append(f"{column}::varchar as c{index}")
    file.project(", ".join([*columns, "null::varchar as _problem", "null::varchar as _text"])).create_view(
        "raw"
    )
    return Table(path, file.columns)
