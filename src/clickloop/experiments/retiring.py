"""Trims pins to those that a model still needs. Pins go above a model, so old ones would hold it back."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from clickloop.experiments.forecast import success
from clickloop.experiments.override import Pin, Pins
from clickloop_client import apply_pins


def trim(scored: pd.DataFrame, pins: Pins, click_model: Mapping[str, Any]) -> dict[str, list[Pin]]:
    """For each query whose pins the model can score, the first few that the judgments expect to help it most.

    `scored` has `query`, `doc_id`, the model's `score`, and a `grade` where one is known.
    """
    judged = scored.dropna(subset="grade")
    usual = judged.groupby("query")[["score", "grade"]].mean()
    score, grade = (scored[name] - scored["query"].map(usual[name]) for name in ("score", "grade"))
    # An unjudged document is worth what judged ones with such a score have turned out to be.
    slope = (score * grade).sum() / ((score[judged.index] ** 2).sum() or 1)
    expected = scored["grade"].fillna(scored["query"].map(usual["grade"]) + slope * score).clip(0, 1)
    ranked = scored.assign(grade=expected).dropna().sort_values(["score", "doc_id"], ascending=[False, True])
    return {
        str(query): _best(
            dict(zip(rows["doc_id"], rows["grade"], strict=True)), pins[str(query)], click_model
        )
        for query, rows in ranked.groupby("query")
        if set(rows["doc_id"]) >= set(pins[str(query)])
    }


def _best(grades: dict[str, float], docs: list[str], click_model: Mapping[str, Any]) -> list[Pin]:
    """`grades` are in the model's order. Of equally good choices, the one with the fewest pins."""
    order = list(grades)
    kept = max(
        (docs[:count] for count in range(len(docs) + 1)),
        key=lambda first: success(map(grades.__getitem__, apply_pins(order, first)), click_model),
    )
    return [
        Pin(doc, [other for other in order[: order.index(doc)] if other not in kept[:at]], None)
        for at, doc in enumerate(kept)
    ]
