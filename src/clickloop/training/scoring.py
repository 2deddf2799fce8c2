"""Scores a table with the document that serves a model."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clickloop.errors import BadInput
from clickloop.training import catalog, table
from clickloop.training.rows import beside
from clickloop_client.features import context
from clickloop_client.model import Model


def score(
    folder: Path, given: pd.DataFrame, now: datetime, vectors: Mapping[str, Any], source: Path
) -> pd.DataFrame:
    """`query` as given, `doc_id` and `score`, for a user with no segment and no affinities."""
    model, keys = Model((folder / "served.json").read_bytes()), table.normalized(given[table.KEYS])

    def own(query: str, docs: Sequence[str]) -> dict[str, list[Any]]:
        return model.history.columns(query, docs) | context(docs, None, now, {}, model.segments)

    known = beside(
        catalog.features(model.catalog, keys, now, vectors) if model.catalog else keys, ["query"], own
    )
    known = known.assign(**{name: given[name] for name in model.features if name in given.columns})
    if lacking := [name for name in model.features if name in model.needed and name not in known.columns]:
        raise BadInput(f"{source} lacks the column {', '.join(lacking)}, which the model needs.")
    matrix = known.reindex(columns=model.features).to_numpy(np.float32)
    return given[table.KEYS].assign(score=model.predict(matrix.astype(np.float64)))
