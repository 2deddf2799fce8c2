"""Click models. Each takes the lists, and says for every cell how often it was examined."""

from collections.abc import Callable

import numpy as np

from clickloop.judgments.dbn import dbn
from clickloop.judgments.lists import Fit, Lists
from clickloop.judgments.pbm import pbm

# Below this share of the expected pairs of clicks, `auto` takes users to stop at a click.
STOPPING = 0.95


def ctr(lists: Lists) -> Fit:
    """Everything shown is examined."""
    return Fit(lists.dense(lists.events.successes), lists.shown)


def cascade(lists: Lists) -> Fit:
    """Users read down to their first success, or to the end."""
    first = lists.events.first
    below = lists.at_or_below(first)
    return Fit(lists.dense(first), lists.shown - lists.spread(below[lists.ranks[0]]) + below)


def sdbn(lists: Lists) -> Fit:
    """Users read down to their lowest click, hover or impression. A search with none gives nothing."""
    examines = np.maximum(
        lists.at_or_below(lists.events.lowest), lists.spread(lists.impressed * lists.weight)
    )
    return Fit(lists.dense(lists.events.successes), examines)


def votes(lists: Lists) -> Fit:
    """Only what users reacted to is examined."""
    return Fit(lists.dense(lists.events.successes), lists.dense(lists.events.touched))


MODELS: dict[str, Callable[[Lists], Fit]] = {
    model.__name__: model for model in (ctr, cascade, sdbn, pbm, dbn)
}


def choose(lists: Lists) -> tuple[str, str, Fit]:
    """PBM or DBN, and why. They differ in one testable claim: whether a click makes other clicks rarer."""
    fit = pbm(lists)
    chance = np.asarray(fit.chance)
    total, squares = np.zeros(len(lists.weight)), np.zeros(len(lists.weight))
    for cells in lists.ranks:
        total[: cells.stop - cells.start] += chance[cells]
        squares[: cells.stop - cells.start] += chance[cells] ** 2
    seen, expected = lists.events.companions.sum() / 2, lists.weight @ (total**2 - squares) / 2
    evidence = (
        f"{seen:,.0f} pairs of clicks share a search, where independent clicks would give {expected:,.0f}"
    )
    if seen + 2 * np.sqrt(seen + 1) < STOPPING * expected:
        return "dbn", f"Users tend to stop at a click: {evidence}.", dbn(lists)
    return "pbm", f"Nothing shows that users stop at a click: {evidence}.", fit
