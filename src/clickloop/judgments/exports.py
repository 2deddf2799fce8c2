"""Writes a snapshot as a table, or its overall grades for other relevance tools."""

import csv
import json
import re
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO
from urllib.parse import quote

from clickloop.formats import Format, JudgmentFormat
from clickloop.store import exporting, files
from clickloop.store.hops import Output
from clickloop.store.sql import Sql, text

Ratings = Iterable[dict[str, Any]]


def write(sql: Sql, snapshot: Output, out: Path, chosen: JudgmentFormat | None) -> None:
    """Reads the view `judgments`."""
    chosen = chosen or (JudgmentFormat.TREC if out.suffix == ".qrels" else None)
    if chosen in _TOOLS:
        with files.replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            _TOOLS[chosen](sql.stream("judgments/ratings"), file, snapshot.id)
        return
    columns = "*" if snapshot.summary["segments"] else "* exclude (segment)"
    exporting.export(
        sql, f"select {columns} from ({text('judgments/export')})", out, Format(chosen) if chosen else None
    )


def _trec(ratings: Ratings, file: TextIO, _: str) -> None:
    """Grades 0 to 4. Ids may hold no spaces, so those are percent-encoded."""

    def token(name: str) -> str:
        return re.sub(r"[\s%]", lambda found: quote(found[0]), name)

    file.writelines(
        f"{token(row['query'])} 0 {token(row['doc_id'])} {round(4 * row['rating'])}\n" for row in ratings
    )


def _quepid(ratings: Ratings, file: TextIO, _: str) -> None:
    """Ratings 0 to 3, the scale of Quepid's graded scorers."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["query", "docid", "rating"])
    writer.writerows([row["query"], row["doc_id"], round(3 * row["rating"])] for row in ratings)


def _workbench(ratings: Ratings, file: TextIO, snapshot: str) -> None:
    """The body of an import into OpenSearch's Search Relevance Workbench, rated 0 to 4."""
    queries = [
        {
            "query": query,
            "ratings": [{"docId": row["doc_id"], "rating": f"{4 * row['rating']:.3f}"} for row in rows],
        }
        for query, rows in groupby(ratings, lambda row: row["query"])
    ]
    json.dump({"name": f"clickloop {snapshot}", "type": "IMPORT_JUDGMENT", "judgmentRatings": queries}, file)


_TOOLS = {
    JudgmentFormat.TREC: _trec,
    JudgmentFormat.QRELS: _trec,
    JudgmentFormat.QUEPID: _quepid,
    JudgmentFormat.WORKBENCH: _workbench,
}
