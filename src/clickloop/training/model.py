"""Writes a model's folder: LightGBM's own file, and the document that serves it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clickloop.training import catalog, ranker, validation
from clickloop.training.ranker import Recipe
from clickloop.training.rows import feature_names, varies
from clickloop_client.catalog import Catalog
from clickloop_client.model import FORMAT

CHECKED_ROWS = 50_000


def write(rows: pd.DataFrame, objective: str, context: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`context` is what features need live: segments, history and the catalog. Returns the card."""
    recipe = validation.tune(rows, Recipe(objective))
    booster, metrics = validation.fit_and_check(rows, recipe)
    names, gains = feature_names(rows), booster.feature_importance("gain")
    # The parameters at the file's end hold the number of threads, which is no part of the model.
    trees = booster.model_to_string().partition("\nparameters:")[0]
    needed = [name for name, splits in zip(names, booster.feature_importance(), strict=True) if splits]
    served = {"format": FORMAT, "features": names, "needed": needed, "trees": trees, **context}
    if context["catalog"]:
        served["catalog"] = vars(catalog.cut_down(Catalog(**context["catalog"]), needed))
    (folder / "model.txt").write_text(trees)
    (folder / "served.json").write_text(json.dumps(served, sort_keys=True, separators=(",", ":")))
    scores = ranker.predict(booster, rows[names].iloc[:CHECKED_ROWS])
    metrics = {name: float(value) for name, value in metrics.items()}
    checked = ("agreement", "lift", "lift_at_most", "cold_lift", "cold_lift_at_most")
    return {
        "rows": len(rows),
        "queries": rows["query"].nunique(),
        "features": names,
        "importances": {
            name: float(gain / (gains.sum() or 1)) for name, gain in zip(names, gains, strict=True)
        },
        "metrics": metrics,
        "parameters": vars(recipe) | {"trees": booster.num_trees()},
        # The suite reads plain columns.
        "not_finite": int((~np.isfinite(scores)).sum()),
        "ranks": int(varies(rows.iloc[:CHECKED_ROWS], scores)),
        "checked": int("lift" in metrics),
        **{name: metrics.get(name) for name in checked},
    }
