"""The dynamic Bayesian network: users read down, may be satisfied by a click, and may give up at any rank.

Down to a search's last click, everything was examined. What happened below depends only on the list, so one
pass up and one down each distinct list serve all of its click patterns.
"""

import numpy as np

from clickloop.arrays import Floats
from clickloop.judgments import em, priors
from clickloop.judgments.beta import Evidence
from clickloop.judgments.lists import Fit, Lists


def dbn(lists: Lists) -> Fit:
    events, ranks, pairs = lists.events, lists.ranks, len(lists.query)
    certain = lists.at_or_below(events.last)
    clickless = np.maximum(lists.weight - certain[ranks[0]], 0)
    clicks, surely = lists.by_rank.pair_clicks, lists.by_pair(certain)
    guess = surely + lists.by_pair(lists.spread(clickless)) / 2
    shape = float(priors.fitted(Evidence(clicks, guess), lists.query, lists.engine_rank).alpha)

    event_pair, event_rank = lists.pair[events.cell], lists.rank[events.cell]
    below = np.append(lists.sizes[1:], 0)
    goes_on = events.cell - (np.cumsum(lists.sizes) - lists.sizes)[event_rank] < below[event_rank]
    # The cell past the end stands for a list that is over, where nobody clicks.
    following = np.where(goes_on, events.cell + lists.sizes[event_rank], len(certain))
    quiet, maybe = np.ones(len(certain) + 1), np.zeros(len(certain))

    def step(chances: Floats) -> Floats:
        dull, satisfying, patience = np.append(1 - chances[: pairs - 1], 1), chances[pairs:-1], chances[-1]
        # Upward: the chance that a user who examines a cell clicks nothing from there on.
        for cells, size in zip(ranks[::-1], below[::-1], strict=True):
            quiet[cells] = dull[lists.pair[cells]]
            quiet[cells][:size] *= 1 - patience + patience * quiet[cells.stop : cells.stop + size]
        sated = satisfying[event_pair]
        sated = events.last * sated / (sated + (1 - sated) * (1 - patience + patience * quiet[following]))

        # Downward: how many of the users who clicked no more read on to each cell.
        unsated, went, could = lists.dense(events.last - sated), 0.0, -float(sated @ goes_on)
        maybe[ranks[0]] = clickless
        for upper, cells, size in zip(ranks, ranks[1:], below, strict=False):
            onward = patience * quiet[cells]
            maybe[cells] = (maybe[upper][:size] + unsated[upper][:size]) * onward / (1 - patience + onward)
            could += certain[upper][:size].sum() + maybe[upper][:size].sum()
            went += certain[cells].sum() + maybe[cells].sum()
        return np.concatenate(
            [
                _shrunk(clicks, surely + lists.by_pair(maybe), shape),
                _shrunk(np.bincount(event_pair, sated, pairs).astype(float), clicks, 2),
                [(went + 0.9) / (could + 1)],
            ]
        )

    start = [_shrunk(clicks, guess, shape), np.full(pairs, 0.5), np.array([0.8])]
    chances, rounds = em.converge(step, np.concatenate(start))
    parameters = {
        "continuation": round(float(chances[-1]), 4),
        "satisfaction": round(float(chances[pairs:-1] @ clicks / clicks.sum()), 4),
        "rounds": rounds,
    }
    examines = np.maximum(certain + maybe, lists.at_or_below(events.lowest))
    return Fit(lists.dense(events.successes), examines, parameters)


def _shrunk(successes: Floats, trials: Floats, shape: float) -> Floats:
    """Rates drawn toward their common level, with the weight of `shape` successes."""
    level = (successes.sum() + 0.5) / (trials.sum() + 1)
    worth = 1 / (trials + shape / level)
    level = (successes @ worth + 0.01) / (trials @ worth + 0.02)
    return np.asarray((successes + shape) / (trials + shape / level))
