"""How likely each rank is to be examined, against the first.

Only a document seen at several ranks can tell position from relevance. On fixed lists nothing can.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression

from clickloop.arrays import Floats
from clickloop.judgments.lists import RankTable

# Where lists do not vary, this share of the fall in clicks with rank is put down to position.
POSITION_SHARE, SHARE_SPREAD, RANK_SPREAD = 0.95, 0.3, 0.15
# An estimate is reported only once its standard error, on the log scale, is below this.
IDENTIFIED = 0.35


def assumed(table: RankTable) -> tuple[Floats, Floats]:
    """What the position-based model uses: the measurement, drawn toward a share of the fall in clicks.

    Also returns each rank's relative error about that curve.
    """
    fall = _fall(table)
    about_curve = RANK_SPREAD**2 * np.eye(len(fall))
    spread = SHARE_SPREAD**2 * np.outer(fall, fall) + about_curve
    log, _ = _maximize(table, POSITION_SHARE * fall, np.linalg.inv(spread))
    return np.exp(np.minimum(log, 0)), _maximize(table, log, np.linalg.inv(about_curve))[1]


def measured(table: RankTable, ranks: int = 20) -> list[dict[str, float] | None]:
    """Estimates with 90% intervals, by rank. None where the log cannot tell."""
    size = table.shown.shape[1]
    log, errors = _maximize(table, np.zeros(size), np.eye(size) / 25)
    found = [
        {
            name: round(float(np.exp(value + side * 1.645 * error)), 4)
            for name, side in (("value", 0), ("low", -1), ("high", 1))
        }
        if error < IDENTIFIED
        else None
        for value, error in zip(log[:ranks], errors, strict=False)
    ]
    return found if any(found[1:]) else [None] * len(found)


def _fall(table: RankTable) -> Floats:
    """Log click rate by rank, against the first: falling, and near a power law where documents are few."""
    shown, clicks = table.shown.sum(axis=0), table.rank_clicks + 0.5
    noise = 1 / clicks + 1 / np.maximum(table.documents, 1e-9)
    log_rank = np.log(np.arange(len(shown)) + 1)
    usual, spread = -log_rank, 100 + 0.5**2 * np.outer(log_rank, log_rank) + 0.3**2 * np.eye(len(shown))
    smooth = usual + spread @ np.linalg.solve(spread + np.diag(noise), np.log(clicks / (shown + 1)) - usual)
    falling = isotonic_regression(smooth, increasing=False).x
    return np.asarray(falling - falling[0])


def _maximize(table: RankTable, start: Floats, precision: Floats) -> tuple[Floats, Floats]:
    """Log propensities and their standard errors, from where each document's clicks fell among its showings.

    EM alternates between attractiveness and propensity. Solving for the first leaves a few unknowns, which
    Newton's method settles in a few steps where EM would take hundreds.
    """
    clicked = np.flatnonzero(table.pair_clicks)
    shown, clicks, log = table.shown[clicked], table.pair_clicks[clicked], start.copy()
    for _ in range(50):
        examined = shown * np.exp(log)
        share = sparse.csr_array(examined * (1 / np.maximum(examined.sum(axis=1), 1e-300))[:, None])
        expected = share.T @ clicks
        curvature = (np.diag(expected) - (share.T @ (share * clicks[:, None])).toarray() + precision)[1:, 1:]
        step = np.linalg.solve(curvature, (table.rank_clicks - expected - precision @ (log - start))[1:])
        largest = np.abs(step).max(initial=0)
        log[1:] += step / max(largest, 1)
        if largest < 1e-4:
            break
    return log, np.append(0, np.sqrt(np.diag(np.linalg.inv(curvature))))
