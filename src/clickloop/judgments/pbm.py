"""The position-based model: users examine each rank with a chance of its own, whatever else they click."""

import numpy as np
from scipy import sparse

from clickloop.arrays import Floats
from clickloop.judgments import em, priors, propensities
from clickloop.judgments.beta import Evidence
from clickloop.judgments.lists import Fit, Lists


def pbm(lists: Lists) -> Fit:
    table, events = lists.by_rank, lists.events
    (by_rank, errors), clicks = propensities.assumed(table), table.pair_clicks
    expected = np.maximum(table.shown @ by_rank, clicks)
    prior = priors.fitted(Evidence(clicks, expected), lists.query, lists.engine_rank)
    # EM runs on distinct (pair, rank): however the lists vary, those are few.
    clicked = sparse.csr_array(
        (events.clicks, (lists.pair[events.cell], lists.rank[events.cell])), table.shown.shape
    )
    skips = (table.shown - clicked).tocoo()
    pair, propensity, skipped = skips.coords[0], by_rank[skips.coords[1]], np.maximum(skips.data, 0)

    def mean(examines: Floats) -> Floats:
        return (prior.alpha + clicks) / (prior.alpha + prior.beta + examines)

    def step(attractive: Floats) -> Floats:
        return mean(
            clicks + np.bincount(pair, skipped * _examined(propensity, attractive[pair]), len(clicks))
        )

    attractive, rounds = em.converge(step, mean(expected))
    attractive[-1] = 0
    propensity, attractive = by_rank[lists.rank], attractive[lists.pair]
    unseen = _examined(propensity, attractive)
    examines = lists.shown * unseen
    at = events.cell
    # A hover or a skip is an examine for certain.
    examines[at] = np.maximum(examines[at] + events.clicks * (1 - unseen[at]), events.touched)
    parameters = {"examination": by_rank[:20].round(4).tolist(), "rounds": rounds}
    return Fit(lists.dense(events.successes), examines, parameters, propensity * attractive, errors)


def _examined(propensity: Floats, attractive: Floats) -> Floats:
    """The chance that a result which drew no click was examined."""
    return propensity * (1 - attractive) / (1 - propensity * attractive)
