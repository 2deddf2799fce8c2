"""Counts what was shown and clicked: in the window for labels, and before it for history."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

import pyarrow as pa
from scipy.optimize import isotonic_regression

from clickloop.store import days
from clickloop.store.sql import Sql, text
from clickloop_client.features import History

# Where nothing measures examination, this share of the fall in clicks with rank is put down to position.
POSITION_SHARE = 0.95
LEAST_PROPENSITY = 0.02
# A history's click rates are smoothed with this many usual clicks. It keeps the best known, up to a limit.
PRIOR_CLICKS, MOST_ENTRIES = 2, 200_000


def count(sql: Sql, chosen: Sequence[days.Day], snapshot: Mapping[str, Any]) -> None:
    """Make the tables `kept`, `successes`, `ranks` and `pairs`. Clicks count as they did in the snapshot."""
    if chosen:
        days.read(sql, list(chosen))
    else:
        sql.db.execute(text("diagnosis/no_days"))
    how = snapshot["settings"]
    dwell = {"short_dwell": how["short_dwell_seconds"], "long_dwell": how["long_dwell_seconds"]}
    sql.table("judgments/reactions", policy=how["clicks"], clicks_only=False, **dwell)
    sql.view("judgments/successes")
    sql.table("training/kept")
    sql.table("training/tallies", depth=how["depth"])
    rank, shown, clicks = (column.to_numpy() for column in sql.arrow("training/by_rank", depth=how["depth"]))
    usual = isotonic_regression((clicks + 0.1) / (shown + 1), weights=shown + 1e-9, increasing=False).x
    propensity = (usual / usual[0]) ** POSITION_SHARE
    for at, known in enumerate(_examination(snapshot)[: len(rank)]):
        propensity[at] = known
    sql.register(
        "ranks", pa.table({"rank": rank, "usual": usual, "propensity": propensity.clip(LEAST_PROPENSITY, 1)})
    )
    sql.table("training/pairs")


def history(sql: Sql, min_users: int) -> History:
    """Of the days last counted."""
    sql.view("mining/typed")
    limits = {"prior": PRIOR_CLICKS, "most": MOST_ENTRIES}
    pairs: dict[str, dict[str, float]] = {}
    for row in sql.rows("training/pair_history", min_users=min_users, **limits):
        pairs.setdefault(row["query"], {})[row["doc_id"]] = row["rate"]
    docs = sql.rows("training/doc_history", **limits)
    return History(pairs, {row["doc_id"]: (row["rate"], row["popularity"]) for row in docs})


def _examination(snapshot: Mapping[str, Any]) -> list[float]:
    """The position-based model's chances. Under another model, those that moved results could measure."""
    if fitted := (snapshot.get("parameters") or {}).get("examination"):
        return list(fitted)
    return [found["value"] for found in takewhile(bool, snapshot["propensities"].get("all_traffic", ()))]
