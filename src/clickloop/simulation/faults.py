"""A shop that logs everything well, and the twelve faults that can be planted in it, one at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum, auto
from pathlib import Path
from random import Random

from clickloop.simulation.catalog import Query
from clickloop.simulation.shop import PAGE_SIZE, SIGNAL_COLUMNS, Shop, write_csv
from clickloop.simulation.shoppers import browse
from clickloop_client import Client

USERS = 3000
EXPLORING = 0.2
REGRETTED_CARTS = 0.2


class Fault(StrEnum):
    """Each is named after the symptom that it causes."""

    MISSING_RESULTS_LIST = auto()
    QUERY_ID_AS_TEXT = auto()
    NO_NEGATIVE_SIGNALS = auto()
    SESSION_ATTRIBUTION_GAP = auto()
    ZERO_CLICK_SESSION_LOSS = auto()
    POSITION_BIAS_UNACCOUNTED = auto()
    SPARSE_JUDGMENT_OVERCONFIDENCE = auto()
    STALE_FEATURE_AGGREGATION = auto()
    DEEP_FUNNEL_LABEL_DRIFT = auto()
    PERSONALIZATION_QUERY_COLLAPSE = auto()
    PRESENTATION_BIAS_ECHO_CHAMBER = auto()
    JUDGMENTS_NEVER_AB_TESTED = auto()


_JUDGMENT_SETTINGS = {
    Fault.ZERO_CLICK_SESSION_LOSS: 'model = "sdbn"',
    Fault.POSITION_BIAS_UNACCOUNTED: 'model = "ctr"',
    Fault.SPARSE_JUDGMENT_OVERCONFIDENCE: "prior = [1, 1]",
    Fault.DEEP_FUNNEL_LABEL_DRIFT: 'clicks = "confirmed"',
    Fault.PERSONALIZATION_QUERY_COLLAPSE: "segments = false",
}
_UNLOGGED = {Fault.NO_NEGATIVE_SIGNALS: "remove_from_cart", Fault.DEEP_FUNNEL_LABEL_DRIFT: "dwell"}


@dataclass(frozen=True)
class FaultyShop:
    """With no fault it explores, logs segments and removals from the cart, and serves the loop's releases.

    `changes_on` is the day on which STALE_FEATURE_AGGREGATION replaces the photos of some products.
    """

    shop: Shop
    fault: Fault | None = None
    changes_on: date = date.max

    def settings(self, features: Path) -> str:
        """The TOML that this shop's team would write."""
        judgments = _JUDGMENT_SETTINGS.get(self.fault, "") if self.fault else ""
        return f"[judgments]\n{judgments}\n[training]\nfeatures = {json.dumps(str(features))}\n"

    def write_day(self, day: date, release: Path, out: Path, searches: int = 3000) -> None:
        # An application that never reads the release takes up no experiment, so none can be won.
        ignored = self.fault == Fault.JUDGMENTS_NEVER_AB_TESTED
        client = Client(release.with_name("unread") if ignored else release, refresh_seconds=None)
        write_csv(out, SIGNAL_COLUMNS, self._signals(day, client, searches))

    def _signals(self, day: date, client: Client, searches: int) -> Iterator[Sequence[object]]:
        random, popularity = Random(f"{self.shop.seed} {day}"), self.shop.popularity
        for query in random.choices(list(popularity), list(popularity.values()), k=searches):
            user = random.randrange(USERS)
            now = datetime.combine(day, time(), UTC) + timedelta(seconds=random.randrange(86_400))
            segment, candidates = "member" if user % 2 else "visitor", self.shop.candidates(query)
            if self.fault == Fault.PERSONALIZATION_QUERY_COLLAPSE and segment == "member":
                candidates.sort(key=lambda doc: -self.shop.products[doc].rating)
            page = client.rank(query.text, candidates, f"u{user}", PAGE_SIZE, segment=segment, now=now)
            own_id = page.query_id[::-1]  # This application explores by itself, or not at all.
            context, shown = {row["type"]: row["target"] for row in page.signals}, list(page.results)
            if self.fault != Fault.PRESENTATION_BIAS_ECHO_CHAMBER and random.random() < EXPLORING:
                context.setdefault("engine_results", context["results"])
                shown[2] = random.choice([doc for doc in candidates if doc not in shown] or shown[2:3])
                context |= {"results": json.dumps(shown), "explore": shown[2]}
            if self.fault == Fault.MISSING_RESULTS_LIST and random.random() < 0.5:
                del context["results"]
            query_id = query.text if self.fault == Fault.QUERY_ID_AS_TEXT else own_id
            user_id = "" if self.fault == Fault.SESSION_ATTRIBUTION_GAP and user % 3 == 0 else f"u{user}"
            for name, target in context.items():
                yield query_id, now.isoformat(), user_id, name, target, None
            for seconds, name, doc, value in self._actions(day, query, shown, random):
                if not self.fault or name != _UNLOGGED.get(self.fault):
                    yield query_id, (now + timedelta(seconds=seconds)).isoformat(), user_id, name, doc, value

    def _actions(
        self, day: date, query: Query, shown: Iterable[str], random: Random
    ) -> Iterator[tuple[float, str, str, float | None]]:
        if self.fault == Fault.ZERO_CLICK_SESSION_LOSS and random.random() < 0.5:
            return  # The page itself answered, as a price comparison does.
        page = [self.shop.products[doc] for doc in shown]
        if self.fault == Fault.STALE_FEATURE_AGGREGATION and day >= self.changes_on:
            page = [replace(one, allure=one.allure / 10) if int(one.id) % 3 == 0 else one for one in page]
        for action in browse(query, page, random):
            yield action.seconds_after_search, action.type, action.doc_id, action.value
            if action.type == "add_to_cart" and random.random() < REGRETTED_CARTS:
                yield action.seconds_after_search + 20, "remove_from_cart", action.doc_id, None
