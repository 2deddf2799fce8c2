"""Runs the SQL that turns searches into each arm's sums. Reads the views `searches` and `actions`."""

from collections.abc import Mapping
from datetime import date
from typing import Any, Literal

import numpy as np

from clickloop.experiments.statistics import COLUMNS, Arm, capped
from clickloop.experiments.verdict import Evidence, Plan
from clickloop.store.sql import Runner

Population = Literal["experiment", "holdback", "audience"]


def outcomes(sql: Runner, short_dwell: float, long_dwell: float) -> None:
    """Leaves the view `outcomes`."""
    dwell = {"short_dwell": short_dwell, "long_dwell": long_dwell}
    # Always this policy, whatever the judgments use: labels must not choose their own yardstick.
    sql.table("judgments/reactions", policy="uncontradicted", clicks_only=False, **dwell)
    sql.table("experiments/endings")
    sql.drop("reactions")
    sql.view("experiments/outcomes")


def measure(
    sql: Runner, population: Population, since: date, plan: Plan, **parameters: object
) -> dict[str, Any]:
    """Leaves the table `exposed`. Days before `since` serve only to reduce variance."""
    import pyarrow.compute as pc

    outcomes(sql, plan.short_dwell, plan.long_dwell)
    sql.table(f"experiments/{population}/exposed", since=since, **parameters)
    arms = {"control": Arm(), "treatment": Arm()}
    # The holdback's users stay the same from win to win, so their own past is already an effect of their arm.
    for users in sql.batches("experiments/users", since=since, by_user=population != "holdback"):
        totals = capped(np.column_stack([users[name].to_numpy() for name in COLUMNS]))
        for name in arms:
            arms[name] += Arm.of(totals[pc.equal(users["arm"], name).to_numpy(zero_copy_only=False)])
    return sql.rows("experiments/summary")[0] | {
        name: {"users": arm.users, "sums": arm.sums.tolist(), "products": arm.products.tolist()}
        for name, arm in arms.items()
    }


def evidence(summary: Mapping[str, Any], days: int = 0, over: bool = False) -> Evidence:
    if not summary:
        return Evidence(days, over)
    control, treatment = (
        Arm(summary[name]["users"], np.array(summary[name]["sums"]), np.array(summary[name]["products"]))
        for name in ("control", "treatment")
    )
    return Evidence(days, over, control, treatment, summary["users_in_both"], summary.get("delivery", {}))
