"""Alternating least squares on implicit feedback (Hu, Koren and Volinsky, 2008), from `implicit`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

Vectors = NDArray[np.float32]

FACTORS = (8, 16, 32, 64)
# Where a user's own documents go among the suggestions: their score becomes a + b * score.
OWN = {"last": (0.0, 0.01), "mixed": (0.0, 1.0), "first": (1.0, 1.0)}
CONFIDENCE, REGULARIZATION, ITERATIONS = 4, 8, 8
# The most (row, document) scores for one pass. Past it only the most liked documents are suggested.
SCORES, FEWEST_CANDIDATES = 1_000_000_000, 2000
TRIAL_USERS, FEWEST_TRIAL_USERS, SCORED_TRIAL_USERS = 20_000, 30, 3000
GROUP, CACHED_SCORES = 16, 1_000_000
NOISE, LOWEST = 1e-6, 0.001


@dataclass(frozen=True)
class Choice:
    """The recalls are at 10, on the newest fifth of the log, and None if too few users came back in it."""

    factors: int = 16
    own: str = "mixed"
    recall: float | None = None
    popular_recall: float | None = None


def matrix(cells: pd.DataFrame, shape: tuple[int, int]) -> Any:
    return csr_matrix((cells["strength"].to_numpy(np.float32), (cells["user"], cells["doc"])), shape)


def fit(liked: Any, factors: int) -> tuple[Vectors, Vectors]:
    """The users' vectors and the documents'. The library reads a negative cell as a dislike."""
    model = AlternatingLeastSquares(
        factors, REGULARIZATION, CONFIDENCE, iterations=ITERATIONS, random_state=0
    )
    model.fit(liked, show_progress=False)
    return model.user_factors, model.item_factors


def candidates(rows: int) -> int:
    return max(SCORES // max(rows, 1), FEWEST_CANDIDATES)


def nearest(rows: Vectors, docs: Vectors, barred: Any, top: int) -> pd.DataFrame:
    """Each row's best documents with a positive dot product, apart from those with a cell in `barred`.

    The best lie in the groups with the highest maxima, so only those groups are searched. That is exact,
    and several times as fast as the library's own search.
    """
    barred = barred[:, : len(docs)].tocsr()
    groups = -(-len(docs) // GROUP)
    padded = np.pad(docs, ((0, groups * GROUP - len(docs)), (0, 0))).T
    step, found, best = max(1, CACHED_SCORES // padded.shape[1]), [], []
    for start in range(0, len(rows), step):
        scores = rows[start : start + step] @ padded
        scores[barred[start : start + step].nonzero()] = 0
        leading = _highest(scores.reshape(-1, GROUP, groups).max(1), top)
        members = (leading[:, :, None] + groups * np.arange(GROUP)).reshape(len(scores), -1)
        found.append(np.take_along_axis(members, _highest(np.take_along_axis(scores, members, 1), top), 1))
        best.append(np.take_along_axis(scores, found[-1], 1))
    scores = np.vstack(best)
    row, place = np.nonzero(scores > NOISE)
    return pd.DataFrame({"row": row, "doc": np.vstack(found)[row, place], "score": scores[row, place]})


def suggest(users: Vectors, docs: Vectors, liked: Any, top: int, among: int) -> pd.DataFrame:
    """Each user's best `top` documents among the first `among`, and all that they liked themselves."""
    row, doc = (liked > 0).nonzero()
    own = pd.DataFrame({"row": row, "doc": doc, "score": np.einsum("ij,ij->i", users[row], docs[doc])})
    others = nearest(users, docs[:among], liked, top)
    return _scaled(pd.concat([own.assign(seen=True), others.assign(seen=False)], ignore_index=True))


def ranked(found: pd.DataFrame, own: str) -> pd.DataFrame:
    """Best first for each user, whose best scores 1."""
    shift, scale = OWN[own]
    found = _scaled(found.assign(score=found["score"].mask(found["seen"], shift + scale * found["score"])))
    return found.iloc[np.argsort(2.0 * found["row"].to_numpy() - found["score"].to_numpy(), kind="stable")]


def choose(cells: pd.DataFrame) -> Choice:
    """Learn from the older four fifths, and keep what best foretells the rest.

    A fixed size cannot serve: many factors learn a small log by heart, and few blur a large one.
    Whether users return to their own documents differs between sites too.
    """
    cells = cells[(cells["user"] < TRIAL_USERS) & (cells["strength"] > 0)]
    cells = cells.assign(doc=np.unique(cells["doc"], return_inverse=True)[1])
    cut = pd.concat([cells["first"], cells["last"]]).quantile(0.8)
    shape = (int(cells["user"].max()) + 1, int(cells["doc"].max()) + 1)
    # Without strengths, since a purchase after the cut would give a return visit away.
    past, future = (
        matrix(cells[part].assign(strength=1), shape) for part in (cells["first"] < cut, cells["last"] >= cut)
    )
    back = np.flatnonzero(past.getnnz(1) * future.getnnz(1))[:SCORED_TRIAL_USERS]
    if len(back) < FEWEST_TRIAL_USERS:
        return Choice()
    wanted = future[back].multiply(1 / future[back].sum(1) / len(back)).tocsr()
    popular = float(wanted[:, np.argsort(-past.getnnz(0), kind="stable")[:10]].sum())

    best = Choice(popular_recall=popular)
    for factors in FACTORS:
        users, docs = fit(past, factors)
        found = suggest(users[back], docs, past[back], 10, candidates(10 * len(back)))
        for own in OWN:
            ten = ranked(found, own).groupby("row").head(10)
            recall = float(wanted[ten["row"], ten["doc"]].sum())
            # A larger model, or fewer new documents, must do clearly better.
            if recall > 1.03 * (best.recall or 0):
                best = Choice(factors, own, recall, popular)
    return best


def _scaled(found: pd.DataFrame) -> pd.DataFrame:
    score = found["score"].clip(lower=1e-20)
    return found.assign(score=(score / score.groupby(found["row"]).transform("max")).clip(lower=LOWEST))


def _highest(scores: Vectors, top: int) -> NDArray[np.intp]:
    top = min(top, scores.shape[1])
    return np.argpartition(scores, -top, axis=1)[:, -top:]
