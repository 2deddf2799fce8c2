"""A LightGBM model as the trees that engines read, which compare in single precision."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from clickloop.errors import Blocked
from clickloop.store import files

if TYPE_CHECKING:
    import lightgbm

LARGEST = float(np.finfo(np.float32).max) / 2
# Solr adds this to every threshold.
SLACK = np.float32(1e-6)


@dataclass(frozen=True)
class Split:
    """Values up to and including `threshold` go left."""

    feature: str
    threshold: np.float32
    missing_left: bool
    left: "Tree"
    right: "Tree"


Tree = Split | float


@dataclass(frozen=True)
class Model:
    id: str
    text: str
    features: tuple[str, ...]

    @cached_property
    def version(self) -> str:
        return f"model.{files.digest(self.text, self.features)[:16]}"

    @cached_property
    def booster(self) -> "lightgbm.Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self.text)

    @cached_property
    def trees(self) -> list[Tree]:
        return [self._read(tree["tree_structure"]) for tree in self.booster.dump_model()["tree_info"]]

    @cached_property
    def bound(self) -> int:
        """No score is as far as this from zero."""
        return int(sum(map(_largest, self.trees))) + 2

    def require(self, available: Sequence[str], store: str | None) -> None:
        if lacking := [name for name in self.features if name not in available]:
            raise Blocked(
                f"It reads {', '.join(lacking)}, which engine.feature_store ({store or 'not set'}) lacks. "
                "A model that the engine serves must be trained on the engine's own features."
            )

    def _read(self, node: dict[str, Any]) -> Tree:
        if "leaf_value" in node:
            return float(node["leaf_value"])
        if node["decision_type"] != "<=" or node["missing_type"] == "Zero":
            raise Blocked("It has categorical splits, or takes zero for missing. Engines can do neither.")
        exact = min(max(node["threshold"], -LARGEST), LARGEST)
        threshold = np.float32(exact)
        if float(threshold) > exact:  # Rounding up would send the value just above it left.
            threshold = _next(threshold, -1)
        # Where training saw no missing value, LightGBM reads one as zero.
        missing_left = node["default_left"] if node["missing_type"] == "NaN" else exact >= 0
        left, right = self._read(node["left_child"]), self._read(node["right_child"])
        return Split(self.features[node["split_feature"]], threshold, missing_left, left, right)


def table(feature: str, values: Sequence[float], start: int = 0) -> Tree:
    """A tree that gives `values[n]` where the feature is n, and the first value where it is missing."""
    if len(values) == 1:
        return values[0]
    half = len(values) // 2
    left, right = table(feature, values[:half], start), table(feature, values[half:], start + half)
    return Split(feature, np.float32(start + half - 0.5), True, left, right)


def for_solr(tree: Tree) -> dict[str, Any]:
    if not isinstance(tree, Split):
        return {"value": repr(float(tree))}
    threshold = tree.threshold - SLACK
    while threshold + SLACK > tree.threshold:
        threshold = _next(threshold, -1)
    return {
        "feature": tree.feature,
        "threshold": repr(float(threshold)),
        "missing": "left" if tree.missing_left else "right",
        "left": for_solr(tree.left),
        "right": for_solr(tree.right),
    }


def for_xgboost(tree: Tree, number: int = 0, depth: int = 0, ids: list[int] | None = None) -> dict[str, Any]:
    """XGBoost's dump format, in which values below the condition go to `yes`."""
    if not isinstance(tree, Split):
        return {"nodeid": number, "leaf": tree}
    ids = ids or [0]
    ids += (yes := len(ids), no := len(ids) + 1)
    return {
        "nodeid": number,
        "depth": depth,
        "split": tree.feature,
        "split_condition": float(_next(tree.threshold, 1)),
        "yes": yes,
        "no": no,
        "missing": yes if tree.missing_left else no,
        "children": [
            for_xgboost(tree.left, yes, depth + 1, ids),
            for_xgboost(tree.right, no, depth + 1, ids),
        ],
    }


def _next(value: np.float32, sign: int) -> np.float32:
    return np.float32(np.nextafter(value, np.float32(sign * np.inf)))


def _largest(tree: Tree) -> float:
    return max(_largest(tree.left), _largest(tree.right)) if isinstance(tree, Split) else abs(tree)
