"""Who searches, and what they do with a page of results."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from clickloop.simulation.catalog import Product, Query, promise, relevance

POPULATION = 20_000
# The most active shopper searches this many times as often as the least active.
HEAVIEST = 100


@dataclass(frozen=True)
class Action:
    seconds_after_search: float
    type: str
    doc_id: str
    value: float | None = None


def make_activity(random: Random) -> list[float]:
    """Each shopper's relative rate of searching: a few come every day, and most come rarely."""
    return [min(random.paretovariate(1.2), HEAVIEST) for _ in range(POPULATION)]


def browse(query: Query, page: Sequence[Product], random: Random) -> Iterator[Action]:
    """Scan down the page, less attentively at each rank, and stop at the first product that satisfies."""
    clock = 0.0
    for rank, product in enumerate(page, 1):
        clock += random.uniform(0.5, 2)
        examined = random.random() < rank**-0.8
        if not (examined and random.random() < (0.05 + 0.6 * promise(query, product)) * product.allure):
            continue
        yield Action(clock, "click", product.id)
        satisfied = random.random() < relevance(query, product)
        # The two spreads overlap, so a dwell is evidence of satisfaction and never proof.
        dwell = round(random.lognormvariate(4.1 if satisfied else 1.9, 0.7), 1)
        clock += dwell
        yield Action(clock, "dwell", product.id, dwell)
        if satisfied:
            if random.random() < 0.3:
                yield Action(clock + 1, "add_to_cart", product.id)
                if random.random() < 0.5:
                    yield Action(clock + random.uniform(30, 600), "purchase", product.id, product.price)
            return
