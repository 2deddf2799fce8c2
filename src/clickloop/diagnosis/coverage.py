"""Finds regions of feature space that hold candidates, none of which was ever shown."""

from dataclasses import dataclass
from itertools import combinations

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


@dataclass(frozen=True)
class Grid:
    """Two features cut into bands. `cells[row][column]` is the share of that region's candidates shown."""

    features: tuple[str, str]
    bands: tuple[tuple[str, ...], tuple[str, ...]]
    cells: tuple[tuple[Share, ...], ...]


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
    banded = {str(name): _bands(values[name].to_numpy(float, na_value=np.nan)) for name in values}
    least = max(LEAST_SHARE * overall.total, LEAST_EXPECTED * overall.total / overall.count)
    regions = empty = 0
    worst, worst_score = None, (-1, 0.0)
    # A lone feature is set against itself.
    for first, second in list(combinations(banded, 2)) or [(name, name) for name in banded]:
        (rows, row_names), (columns, column_names) = banded[first], banded[second]
        cells, size = rows * len(column_names) + columns, len(row_names) * len(column_names)
        held, seen = np.bincount(cells, minlength=size), np.bincount(cells[shown], minlength=size)
        large = held >= least
        regions, empty = regions + int(large.sum()), empty + int((large & (seen == 0)).sum())
        score = (int(held[large & (seen == 0)].sum()), -float((seen[large] / held[large]).min(initial=1)))
        if score > worst_score:
            shares = [Share(int(count), int(total)) for count, total in zip(seen, held, strict=True)]
            width = len(column_names)
            grid = tuple(tuple(shares[start : start + width]) for start in range(0, size, width))
            worst, worst_score = Grid((first, second), (row_names, column_names), grid), score
    return Coverage(overall, Share(regions - empty, regions), worst)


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
