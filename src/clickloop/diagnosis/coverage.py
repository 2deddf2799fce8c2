"""Finds regions of feature space that hold candidates, none of which was ever shown."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from clickloop.chance import Share
from clickloop.store.sql import Sql

BANDS = 4
# A region counts when it holds this share of the candidates, and chance would have shown this many of them.
LEAST_SHARE = 0.01
LEAST_EXPECTED = 4
# A feature is ready for the ranker once this share of its regions have examples.
READY = 0.95
SAMPLE = 100_000


@dataclass(frozen=True)
class Grid:
    """Two features cut into bands. `cells[row][column]` is the share of that region's candidates shown."""

    features: tuple[str, str]
    bands: tuple[tuple[str, ...], tuple[str, ...]]
    cells: tuple[tuple[Share, ...], ...]
    large: tuple[Share, ...]

    @property
    def covered(self) -> Share:
        """Of the regions large enough to count, those with an example."""
        return Share(sum(cell.count > 0 for cell in self.large), len(self.large))

    @property
    def badness(self) -> tuple[int, float]:
        unseen = sum(cell.total for cell in self.large if not cell.count)
        return unseen, -min((cell.count / cell.total for cell in self.large), default=1)


@dataclass(frozen=True)
class Coverage:
    shown: Share
    covered: Share
    worst: Grid | None

    @property
    def largest_gap(self) -> float:
        """The share of the candidates in the worst pair's largest region with no example."""
        cells = [cell for row in self.worst.cells for cell in row] if self.worst else []
        return max((cell.total for cell in cells if not cell.count), default=0) / self.shown.total


def measure(sql: Sql, features: pd.DataFrame) -> Coverage | str:
    """`features` has one row per (query key, doc_id). Reads the table `showings`."""
    keys = {name: pa.array(features[name], pa.string()) for name in ("query", "doc_id")}
    sql.register("feature_keys", pa.table(keys | {"position": np.arange(len(features))}))
    found = sql.arrow("diagnosis/candidates")
    shown = found["shown"].to_numpy()
    overall = Share(int(shown.sum()), len(shown))
    if not overall.count:
        return "Feature space is not measured: no query and document of the feature table was shown."
    values = features.drop(columns=list(keys)).iloc[found["position"].to_numpy()]
    pairs = _grids(values, shown)
    return Coverage(overall, _covered(pairs), max(pairs, key=lambda grid: grid.badness, default=None))


def report(values: pd.DataFrame, examined: NDArray[np.bool_], left_out: Collection[str]) -> dict[str, Any]:
    """For exploration: the least covered pairs, and whether each feature has the evidence to be ranked on."""
    sample = slice(None, None, len(values) // SAMPLE + 1)
    pairs = _grids(values.iloc[sample], examined[sample]) if examined[sample].any() else []
    covered = {name: _covered([grid for grid in pairs if name in grid.features]).rate or 0 for name in values}
    return {
        "coverage": _covered(pairs).rate,
        "pairs": [
            {
                "features": list(grid.features),
                "bands": grid.bands,
                "covered": grid.covered.rate or 0,
                "candidates": [[cell.total for cell in row] for row in grid.cells],
                "judged": [[cell.count for cell in row] for row in grid.cells],
            }
            for grid in sorted(pairs, key=lambda grid: grid.badness, reverse=True)[:6]
        ],
        "features": [
            {"name": name, "covered": share, "in_ranker": name not in left_out, "ready": share >= READY}
            for name, share in covered.items()
        ],
    }


def _covered(pairs: list[Grid]) -> Share:
    return Share(sum(grid.covered.count for grid in pairs), sum(grid.covered.total for grid in pairs))


def _grids(values: pd.DataFrame, shown: NDArray[np.bool_]) -> list[Grid]:
    banded = {str(name): _bands(values[name].to_numpy(float, na_value=np.nan)) for name in values}
    least, pairs = len(shown) * max(LEAST_SHARE, LEAST_EXPECTED / shown.sum()), []
    # A lone feature is set against itself.
    for first, second in list(combinations(banded, 2)) or [(name, name) for name in banded]:
        (rows, row_names), (columns, column_names) = banded[first], banded[second]
        cells, size = rows * (width := len(column_names)) + columns, len(row_names) * len(column_names)
        seen, held = (np.bincount(some, minlength=size).tolist() for some in (cells[shown], cells))
        shares = list(map(Share, seen, held))
        grid = tuple(tuple(shares[start : start + width]) for start in range(0, size, width))
        large = tuple(cell for cell in shares if cell.total >= least)
        pairs.append(Grid((first, second), (row_names, column_names), grid, large))
    return pairs


def _bands(values: NDArray[np.float64]) -> tuple[NDArray[np.int8], tuple[str, ...]]:
    """Each value's band, and the bands' names: quartiles, or the values themselves where there are few."""
    known = ~np.isnan(values)
    tops = np.unique(values[known])
    if len(tops) > BANDS:
        tops = np.unique(np.quantile(values[known], np.arange(1, BANDS + 1) / BANDS, method="lower"))
    # A missing value sorts last, into a band of its own.
    bands = np.searchsorted(tops, values).astype(np.int8)
    lows = [values[bands == band].min() for band in range(len(tops))]
    names = [
        f"{top:.4g}" if low == top else f"{low:.4g} to {top:.4g}" for low, top in zip(lows, tops, strict=True)
    ]
    return bands, (*names, *(["missing"] if not known.all() else []))
