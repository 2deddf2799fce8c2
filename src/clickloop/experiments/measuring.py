"""Runs the SQL that turns searches into each arm's sums. Reads the views `searches` and `actions`."""

from collections.abc import Mapping
from datetime import date
from typing import Any, Literal

import numpy as np

from clickloop.experiments.statistics import COLUMNS, Arm, capped
from clickloop.experiments.verdict import Evidence, Plan
from clickloop.store.sql import Sql

Population = Literal["experiment", "holdback", "audience"]


def outcomes(sql: Sql, short_dwell: float, long_dwell: float) -> None:
    """Leaves the table `outcomes`."""
    dwell = {"short_dwell": short_dwell, "long_dwell": long_dwell}
    # Always this policy, whatever the judgments use: labels must not choose their own yardstick.
    sql.table("judgments/reactions", policy="uncontradicted", clicks_only=False, **dwell)
    sql.table("experiments/outcomes")


def measure(
    sql: Sql, population: Population, since: date, plan: Plan, **parameters: object
) -> dict[str, Any]:
    """Leaves the table `exposed`. Days before `since` serve only to reduce variance."""
    outcomes(sql, plan.short_dwell, plan.long_dwell)
    sql.table(f"experiments/{population}/exposed", since=since, **parameters)
    # The holdback's users stay the same from win to win, so their own past is already an effect of their arm.
    users = sql.arrow("experiments/users", since=since, by_user=population != "holdback")
    totals, arm = np.column_stack([users[name].to_numpy() for name in COLUMNS]), users["arm"].to_numpy()
    summary = sql.rows("experiments/summary")[0]
    for name in ("control", "treatment"):
        sums = Arm.of(capped(totals[arm == name]))
        summary[name] = {"users": sums.users, "sums": sums.sums.tolist(), "products": sums.products.tolist()}
    return summary


def evidence(summary: Mapping[str, Any], days: int = 0, over: bool = False) -> Evidence:
    if not summary:
        return Evidence(days, over)
    control, treatment = (
        Arm(summary[name]["users"], np.array(summary[name]["sums"]), np.array(summary[name]["products"]))
        for name in ("control", "treatment")
    )
    return Evidence(days, over, control, treatment, summary["users_in_both"], summary.get("delivery", {}))
