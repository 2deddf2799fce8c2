"""The columns of a training set, beside its keys and features."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from clickloop.training.table import KEYS

# Under names that no feature table can clash with. Rows are in order of GROUP: a list to rank.
# TARGET is what the ranker fits, VARIANCE its noise, and CLICKS the weighted clicks that check a model.
OWN = tuple(
    f"clickloop:{name}" for name in ("group", "label", "target", "variance", "rank", "engine", "clicks")
)
GROUP, LABEL, TARGET, VARIANCE, SHOWN_RANK, ENGINE_RANK, CLICKS = OWN


def feature_names(rows: pd.DataFrame) -> list[str]:
    return [name for name in rows.columns if name not in (*KEYS, *OWN)]


def varies(rows: pd.DataFrame, values: ArrayLike) -> bool:
    """Within any list. A difference between lists ranks nothing."""
    group, filled = rows[GROUP].to_numpy(), np.nan_to_num(np.asarray(values), nan=np.inf)
    return bool(((filled[1:] != filled[:-1]) & (group[1:] == group[:-1])).any())


def lots(rows: pd.DataFrame, salt: str) -> NDArray[np.float64]:
    """A number in [0, 1) for each row, shared by all of its query's rows, so that splits go by query."""
    codes, queries = rows["query"].factorize()
    hashes = pd.util.hash_array(np.asarray(queries, object), hash_key=salt.ljust(16), categorize=False)
    return np.asarray(hashes[codes] % 2**32 / 2**32)


def beside(
    rows: pd.DataFrame, by: list[str], columns: Callable[..., Mapping[str, Sequence[Any]]]
) -> pd.DataFrame:
    """Add what the client computes for a list: `columns` takes the values of `by`, then the documents."""
    number = rows.groupby(by, sort=False, dropna=False).ngroup().to_numpy()
    order, sizes = np.argsort(number, kind="stable"), np.bincount(number)
    starts, docs = np.cumsum(sizes) - sizes, rows["doc_id"].iloc[order].tolist()
    found: dict[str, NDArray[np.float32]] = {}
    for keys, start, size in zip(rows[by].iloc[order[starts]].to_numpy(object), starts, sizes, strict=True):
        for name, values in columns(*keys, docs[start : start + size]).items():
            if name not in found:
                found[name] = np.full(len(rows), np.nan, np.float32)
            found[name][start : start + size] = values
    back = np.argsort(order)
    return rows.assign(**{name: values[back] for name, values in found.items()})
