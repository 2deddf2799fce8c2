"""How likely it is that users who type one query mean another, from what they did.

Each story says how often users do five things, as Beta distributions, since sites and queries differ.
A story's likelihood is then a product of beta-binomials, so thin evidence decides little and no count,
however large, outvotes the others. The distributions are assumptions, and are not fitted.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaln, expit

from clickloop.arrays import Floats

# A mean, and the number of observations that it is worth.
Rate = tuple[float, float]


@dataclass(frozen=True)
class Story:
    """`own` and `shared` are click rates of those who stay, as shares of a working query's rate."""

    prior: float
    own: Rate
    shared: Rate
    moves: Rate
    moves_after_a_click: Rate
    one_way: Rate


# The engine shows nothing, or the wrong things, and some users try again.
FAILS = Story(0.35, (0.16, 7), (0.25, 2), (0.45, 3.3), (0.3, 2), (0.95, 10))
# The engine copes, and users click what they click for the other query.
FORGIVEN = Story(0.15, (0.08, 8), (0.85, 6), (0.15, 4), (0.5, 1), (0.95, 10))
# Another need, with results of its own. Some users want both.
DISTINCT = Story(0.45, (0.85, 8), (0.15, 2), (0.22, 3), (0.6, 1), (0.75, 1))
# Another need, that the site cannot meet.
UNMET = Story(0.05, (0.15, 5), (0.05, 3), (0.07, 5), (0.3, 2), (0.65, 1.5))


def same_need(pairs: pd.DataFrame, forgivable: ArrayLike, text_odds: ArrayLike, *, directed: bool) -> Floats:
    """The posterior probability for each row of `behaviour.sql`, given the log odds from its texts alone.

    Where a pair is not `forgivable`, shared clicks alone are not enough. Users go from a typo to its
    correction and not back, but between an acronym and its expansion either way, which is not `directed`.
    """
    site = pairs["site_rate"].to_numpy(float)
    target = (pairs["target_clickers"] + 5 * site) / (pairs["target_users"] + 5)
    working = np.sqrt(target * site).clip(0.001, 0.99)
    stayed, clickers = pairs["users"] - pairs["moved"], pairs["clickers"] - pairs["moved_clickers"]
    own = clickers * pairs["own_share"]
    moved = (pairs["moved"] - pairs["moved_by_chance"]).clip(lower=0)

    def evidence(story: Story) -> Floats:
        terms = [
            _log_likelihood(own, stayed, story.own, working),
            _log_likelihood(clickers - own, stayed - own, story.shared, working),
            _log_likelihood(moved, pairs["users"], story.moves),
            _log_likelihood(
                pairs["moved_clickers"] * pairs["own_share"],
                pairs["moved"],
                story.moves_after_a_click,
                working,
            ),
            directed * _log_likelihood(pairs["moved"], pairs["moved"] + pairs["moved_back"], story.one_way),
        ]
        return np.asarray(np.log(story.prior) + sum(terms), float)

    same = np.logaddexp(evidence(FAILS), np.where(forgivable, evidence(FORGIVEN), -np.inf))
    # A query that shows nothing has no results of its own.
    distinct = evidence(DISTINCT) + np.log(1 - 0.95 * pairs["empty_share"].to_numpy(float))
    return np.asarray(expit(same - np.logaddexp(distinct, evidence(UNMET)) + np.asarray(text_odds, float)))


def _log_likelihood(hits: pd.Series, trials: pd.Series, rate: Rate, scale: ArrayLike = 1) -> Floats:
    mean, weight = rate[0] * np.asarray(scale, float), rate[1]
    alpha, beta = mean * weight, (1 - mean) * weight
    return np.asarray(betaln(alpha + hits, beta + trials - hits) - betaln(alpha, beta), float)
