"""Large simulated logs for timing: a long tail of queries, lists that vary, late purchases and some dirt."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import duckdb

START, DAYS = date(2026, 2, 1), 28


@dataclass(frozen=True)
class Log:
    """`searches` are those of 28 days, and `hot` is the share of them that one query takes."""

    searches: int
    depth: int = 10
    hot: float = 0

    def write(self, path: Path, days: range = range(DAYS), release: Path | None = None) -> Path:
        """Five columns, or UBI if the name ends in `.jsonl`. Users get the arms of a release's experiment."""
        earliest, first, stop = (
            -(-self.searches * max(day, 0) // DAYS) for day in (days.start - 6, days.start, days.stop)
        )
        with self._connect(release) as db:
            if path.suffix == ".jsonl":
                options = "(format csv, header false, quote '', escape '')"
                db.execute(f"copy (from ubi({first}, {stop})) to $1 {options}", [str(path)])
            else:
                since, until = (f"date '{START + timedelta(day)}'" for day in (days.start, days.stop))
                rows = f"signals({earliest - earliest % 31}, {first}, {stop}, {since}, {until})"
                db.execute(f"copy (from {rows}) to $1", [str(path)])
        return path

    def write_truth(self, features: Path, labels: Path) -> None:
        with self._connect(None) as db:
            db.execute("copy (select * exclude (grade) from truth) to $1", [str(features)])
            db.execute("copy (select query, doc_id, grade from truth) to $1", [str(labels)])

    @contextmanager
    def _connect(self, release: Path | None) -> Iterator[duckdb.DuckDBPyConnection]:
        test = (release and release.exists() and json.loads(release.read_text())["experiment"]) or {}
        pins = [{"text": query, "pins": docs} for query, docs in test.get("pins", {}).items()]
        shape = {"size": self.searches, "depth": self.depth, "hot": self.hot, "start": START, "days": DAYS}
        with duckdb.connect(config={"preserve_insertion_order": False}) as db:
            db.execute("set enable_progress_bar = false")
            typed = """from_json($1, '[{"text": "varchar", "pins": ["varchar"]}]')"""
            db.execute(
                f"create table pinned as select unnest({typed}, recursive := true)", [json.dumps(pins)]
            )
            for name, value in (shape | {"experiment": test.get("id", "")}).items():
                db.execute(f"set variable {name}_ = $1", [value])
            db.execute(Path(__file__).with_suffix(".sql").read_text())
            yield db
