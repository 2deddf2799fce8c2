"""Measures the log as it arrived, with its bots, orphans and blocked days."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import date

from clickloop.chance import Share
from clickloop.diagnosis.findings import EXAMPLES, Examples, examples
from clickloop.store.sql import Sql

DEEPEST_RANK = 20


@dataclass(frozen=True)
class TypeCount:
    type: str
    kind: str
    signals: int
    no_query_id: int
    no_user_id: int
    no_timestamp: int


@dataclass(frozen=True)
class Concentration:
    """Shares of the queries and clicks that have a user id."""

    users: int
    top_user_share: float
    top_percent_share: float
    top_tenth_share: float


@dataclass(frozen=True)
class SignalAges:
    signals: int
    median_days: int | None
    p90_days: int | None


@dataclass(frozen=True)
class Log:
    types: tuple[TypeCount, ...]
    unknown_types: Examples
    searches: int
    bots: int
    frequent: Examples
    unclicked: Share
    # People's searches with neither a click nor feedback.
    unanswered: Share
    unanswered_examples: Examples
    unlisted: Share
    unlisted_examples: Examples
    # By whether they join a list, or why not: clicks and feedback, then every action.
    responses: Counter[str]
    actions: Counter[str]
    faulty_ids: int
    faulty_id_queries: int
    faulty_id_examples: Examples
    ranks: tuple[Share, ...]
    concentration: Concentration | None
    ages: SignalAges

    def count(self, *types: str) -> int:
        return sum(one.signals for one in self.types if one.type in types)

    @property
    def completeness(self) -> Share:
        """Clicks and feedback whose search has a logged list."""
        return Share(self.responses["listed"] + self.responses["not_shown"], self.responses.total())


def measure(sql: Sql, newest: date | None) -> Log:
    """Reads the views `stored`, `searches`, `actions`, `set_aside`, `types` and `anonymous`."""
    sql.view("diagnosis/raw")
    sql.table("diagnosis/faulty_ids")
    sql.table("diagnosis/rejected_searches")
    for view in ("logged", "acted", "outcomes"):
        sql.view(f"diagnosis/{view}")
    [ids] = sql.rows("diagnosis/faulty_id_totals", examples=EXAMPLES)
    [totals] = sql.rows("diagnosis/outcome_totals", examples=EXAMPLES)
    responses, actions = Counter[str](), Counter[str]()
    for row in sql.rows("diagnosis/fates"):
        actions[row["fate"]] += row["actions"]
        responses[row["fate"]] += row["actions"] * row["response"]
    searches = totals["searches"]
    ranks = sql.rows("diagnosis/ranks", deepest=DEEPEST_RANK)
    return Log(
        types=tuple(TypeCount(**row) for row in sql.rows("diagnosis/raw_types")),
        unknown_types=examples(sql.rows("diagnosis/unknown_types", examples=EXAMPLES)),
        searches=searches,
        bots=totals["bots"],
        frequent=examples(totals["frequent"]),
        unclicked=Share(totals["unclicked"], searches),
        unanswered=Share(totals["unanswered"], searches - totals["bots"]),
        unanswered_examples=examples(totals["unanswered_examples"]),
        unlisted=Share(totals["unlisted"], searches),
        unlisted_examples=examples(totals["unlisted_examples"]),
        responses=responses,
        actions=actions,
        faulty_ids=ids["ids"],
        faulty_id_queries=ids["queries"],
        faulty_id_examples=examples(ids["examples"]),
        ranks=tuple(Share(row["clicks"], row["shown"]) for row in ranks),
        concentration=_concentration(sql),
        ages=SignalAges(**sql.rows("diagnosis/signal_ages", newest=newest or date.min)[0]),
    )


def _concentration(sql: Sql) -> Concentration | None:
    levels = [(row["signals"], row["users"]) for row in sql.rows("diagnosis/user_activity")]
    if not levels:
        return None
    users, signals = sum(count for _, count in levels), sum(each * count for each, count in levels)

    def share(busiest: int) -> float:
        theirs = 0
        for each, count in levels:
            theirs += each * min(count, busiest)
            busiest -= min(count, busiest)
        return float(theirs / signals)

    return Concentration(users, share(1), share(math.ceil(users / 100)), share(math.ceil(users / 10)))
