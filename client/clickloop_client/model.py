"""Scores candidates with a trained ranker. Needs the `model` extra: NumPy and LightGBM."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from operator import itemgetter

import lightgbm
import numpy as np
from numpy.typing import NDArray

from clickloop_client.catalog import EMBEDDING, QUERY_EMBEDDING, Catalog, Fields
from clickloop_client.features import History, MissingFeature, context

FORMAT = 1
Given = Mapping[str, Fields] | Sequence[Fields | None] | None


class Model:
    """A model's `served.json`. Nothing changes once it is loaded, so threads may share it."""

    def __init__(self, document: bytes) -> None:
        served = json.loads(document)
        if served["format"] > FORMAT:
            raise ValueError(f"This model's format is {served['format']}. Upgrade clickloop-client.")
        self.features: list[str] = served["features"]
        self.needed = frozenset(served["needed"])
        self._used = [(at, name) for at, name in enumerate(self.features) if name in self.needed]
        self.segments: list[str] = served["segments"]
        self.history = History(**served["history"])
        self.catalog = Catalog(**served["catalog"]) if served["catalog"] else None
        for doc in served["catalog"]["docs"].values() if self.catalog else ():
            if isinstance(doc.get(EMBEDDING), list):
                doc[EMBEDDING] = np.array(doc[EMBEDDING])
        # Loading takes no thread count, and uses that of LightGBM's last call. With more than one, it
        # would start OpenMP's threads, and hang in any process forked after that.
        lightgbm.Dataset(np.zeros((1, 1)), params={"num_threads": 1, "verbosity": -1}).construct()
        self._booster = lightgbm.Booster(model_str=served["trees"])

    def scores(
        self,
        query: str,
        candidates: Sequence[str],
        features: Given = None,
        *,
        segment: str | None,
        now: datetime,
        affinities: Mapping[str, float],
    ) -> list[float]:
        """`query` is normalised. `features` go by document id, or in the candidates' order."""
        if not candidates:
            return []
        return self.predict(
            self.matrix(query, candidates, features, segment=segment, now=now, affinities=affinities)
        )

    def predict(self, matrix: NDArray[np.float64]) -> list[float]:
        scores: list[float] = np.asarray(self._booster.predict(matrix, num_threads=1)).tolist()
        return scores

    def matrix(
        self,
        query: str,
        candidates: Sequence[str],
        features: Given,
        *,
        segment: str | None,
        now: datetime,
        affinities: Mapping[str, float],
    ) -> NDArray[np.float64]:
        """The candidates' features, in the model's order. Those that no tree uses are left missing."""
        given = _in_order(features, candidates)
        named = set().union(*given)
        known = self.history.columns(query, candidates)
        known |= context(candidates, segment, now, affinities, self.segments)
        if self.catalog and (named & self.catalog.kinds.keys() or self.catalog.docs.keys() & candidates):
            docs = list(map(self.catalog.document, candidates, given))
            embedding = next((row[QUERY_EMBEDDING] for row in given if QUERY_EMBEDDING in row), None)
            known |= self.catalog.columns(query, docs, now, embedding)
        if lacking := self.needed - named - known.keys():
            raise MissingFeature(f"No candidate has the feature {', '.join(sorted(lacking))}.")
        # The model learnt from single precision, which search engines use too.
        columns = np.full((len(self.features), len(candidates)), np.nan, np.float32)
        for at, name in self._used:
            if name in known:
                columns[at] = known[name]
        if passed := [(at, name) for at, name in self._used if name in named]:
            places, names = map(list, zip(*passed, strict=True))
            try:
                columns[places] = np.array(list(map(itemgetter(*names), given)), np.float32).T
            except KeyError:  # Some candidate has a gap, which keeps its stored value or stays missing.
                for at, name in passed:
                    columns[at] = [
                        row.get(name, own) for row, own in zip(given, columns[at].tolist(), strict=True)
                    ]
        return columns.T.astype(np.float64)


def _in_order(features: Given, candidates: Sequence[str]) -> list[Fields]:
    if features is None or isinstance(features, Mapping):
        return [(features or {}).get(doc) or {} for doc in candidates]
    if len(features) != len(candidates):
        raise ValueError(
            f"There are features for {len(features)} documents, and {len(candidates)} candidates."
        )
    return [row or {} for row in features]
