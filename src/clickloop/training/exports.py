"""Writes a training set for other tools."""

from pathlib import Path

import numpy as np
import pandas as pd

from clickloop.errors import BadInput
from clickloop.formats import Format
from clickloop.store import exporting, files
from clickloop.store.sql import Sql
from clickloop.training.rows import GROUP, LABEL, feature_names

RANKLIB = "ranklib"
_RANKLIB_SUFFIXES = (".ranklib", ".txt", ".svm", ".svmlight", ".letor")


def check(chosen: str | None) -> None:
    if chosen and chosen not in (known := (*Format, RANKLIB)):
        raise BadInput(f"A training set is written as {', '.join(known)}, and not as {chosen}.")


def write(sql: Sql, rows: pd.DataFrame, labels: str, out: Path, chosen: str | None) -> int:
    if chosen == RANKLIB or (not chosen and out.suffix.lower() in _RANKLIB_SUFFIXES):
        _ranklib(rows, labels, out)
        return len(rows)
    # A list is a query under judgments, and otherwise one search.
    qid = rows["query"] if labels == "judgments" else rows["query"] + "#" + rows[GROUP].astype(str)
    head = pd.DataFrame({"qid": qid, "doc_id": rows["doc_id"], "label": rows[LABEL]})
    sql.db.register("training_set", pd.concat([head, rows[feature_names(rows)]], axis=1))
    return exporting.export(sql, "from training_set", out, Format(chosen) if chosen else None)


def _ranklib(rows: pd.DataFrame, labels: str, out: Path) -> None:
    """Grades become 0 to 4, in equal steps from the worst to the best. A missing value is left out."""
    grades = rows[LABEL]
    if labels == "judgments":
        grades = (grades - grades.min()) * 4 / (grades.max() - grades.min())
    keys = zip(np.rint(grades), rows[GROUP].factorize()[0] + 1, rows["doc_id"], rows["query"], strict=True)
    with files.replacing(out) as draft, draft.open("w", encoding="utf-8") as file:
        for (grade, qid, doc_id, query), values in zip(
            keys, rows[feature_names(rows)].to_numpy(), strict=True
        ):
            cells = " ".join(f"{at}:{value!s}" for at, value in enumerate(values, 1) if value == value)
            file.write(f"{grade:.0f} qid:{qid} {cells} # {' '.join(doc_id.split())} {query}\n")
