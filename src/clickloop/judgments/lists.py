"""The window's click patterns as arrays. A cell is one rank of one distinct list."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clickloop.arrays import Floats, Ints


@dataclass(frozen=True)
class Events:
    """Weights of searches, for the cells where anything happened.

    `successes` are the clicks that count under the policy. `first` is a search's highest success, `last` its
    lowest click, and `lowest` its lowest event of any kind. `companions` are the other clicks beside a click.
    """

    cell: Ints
    touched: Floats
    clicks: Floats
    successes: Floats
    first: Floats
    last: Floats
    lowest: Floats
    companions: Floats


@dataclass(frozen=True)
class Fit:
    """A click model's answer, by cell. One with `parameters` infers its examines, and is less sure of them.

    It may add each cell's `chance` of a click, and the relative error of its examines at each rank.
    """

    clicks: Floats
    examines: Floats
    parameters: dict[str, Any] | None = None
    chance: Floats | None = None
    rank_errors: Floats | None = None


@dataclass(frozen=True)
class RankTable:
    """Showings by (pair, rank), and clicks by pair and by rank."""

    shown: "sparse.csr_array"
    pair_clicks: Floats
    rank_clicks: Floats

    @cached_property
    def documents(self) -> Floats:
        """How many equally shown documents each rank is worth."""
        return np.asarray(self.shown.sum(axis=0) ** 2 / np.maximum(self.shown.power(2).sum(axis=0), 1e-9))


@dataclass(frozen=True)
class Lists:
    """Cells run rank by rank and lists longest first, so that a rank is one slice over the first lists.

    `pair` numbers each cell's (query, document). The last pair stands for ranks that hold no known document.
    """

    weight: Floats
    impressed: Floats
    sizes: Ints
    pair: Ints
    events: Events
    query: Ints
    engine_rank: Floats

    @cached_property
    def ranks(self) -> list[slice]:
        ends = np.cumsum(self.sizes).tolist()
        return [slice(end - size, end) for end, size in zip(ends, self.sizes.tolist(), strict=True)]

    @cached_property
    def rank(self) -> Ints:
        """Of each cell, from 0."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def shown(self) -> Floats:
        return self.spread(self.weight)

    @cached_property
    def by_rank(self) -> RankTable:
        return self.tabulate(np.ones(len(self.weight)))

    def tabulate(self, included: Floats) -> RankTable:
        """For the lists that `included` picks. Gaps are left out."""
        kept = (self.spread(included) > 0) & (self.pair < len(self.query) - 1)
        shape, at = (len(self.query), len(self.sizes)), self.events.cell
        shown = sparse.csr_array((self.shown[kept], (self.pair[kept], self.rank[kept])), shape)
        clicks = self.events.clicks * kept[at]
        by_pair, by_rank = (
            np.bincount(key[at], clicks, size)
            for key, size in zip((self.pair, self.rank), shape, strict=True)
        )
        return RankTable(shown, by_pair.astype(float), by_rank.astype(float))

    def spread(self, by_list: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([by_list[:size] for size in self.sizes])

    def dense(self, by_event: Floats) -> Floats:
        cells = np.zeros(len(self.pair))
        cells[self.events.cell] = by_event
        return cells

    def by_pair(self, cells: Floats) -> Floats:
        return np.bincount(self.pair, cells, len(self.query)).astype(float, copy=False)

    def at_or_below(self, by_event: Floats) -> Floats:
        """For each cell, the total of its list from there down."""
        cells = self.dense(by_event)
        for upper, lower in zip(self.ranks[-2::-1], self.ranks[:0:-1], strict=True):
            cells[upper][: lower.stop - lower.start] += cells[lower]
        return cells
