"""Pull new signals, join them into searches, and validate each day.

Nothing here changes what users see. Any run brings every changed day up to date, so runs are safe to repeat
and to backfill in any order. To read old days again from a database, trigger this DAG with a date range or
use Airflow's backfill.

- **`pull` failed:** its log names the source. The other sources were stored, and validation goes on.
  Mend or remove that source, and clear the task.
- **`report` failed:** a day is blocked, and its log says why. Judgments and experiments leave that day out.
  Deliver the missing signals and trigger this DAG, or settle it with `clickloop accept` or `exclude`.
- **`alert` failed:** an alert did not reach its channel, and the next run sends it. The loop is unaffected.
"""

from datetime import date
from typing import Any

from airflow.sdk import DAG, CronDataIntervalTimetable, TriggerRule, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException
from clickloop_wiring import (
    alerts,
    announce,
    asset,
    dag_options,
    date_param,
    hop,
    open_loop,
    today,
    today_param,
)

from clickloop.deploy.site import Site
from clickloop.errors import BadInput

site = Site.of(globals())
validated = asset(site, "signals")


def own_days() -> tuple[date, date] | None:
    """The form's range, or else the day that a scheduled or backfilled run stands for."""
    context = get_current_context()
    first, last = context["params"]["first_day"], context["params"]["last_day"]
    if first or last:
        if not (first and last and first <= last):
            raise BadInput("Give both `first_day` and `last_day`, with the earlier one first.")
        return date.fromisoformat(first), date.fromisoformat(last)
    start = context["dag_run"].data_interval_start
    if start and context["dag_run"].run_type in ("scheduled", "backfill"):
        return start.date(), start.date()
    return None


@task
def pull() -> int:
    from clickloop.steps import sources

    scheduled = get_current_context()["dag_run"].run_type == "scheduled"
    with open_loop(site) as loop:
        pulled = sources.pull(loop, None if scheduled else own_days())
    print(f"Stored {pulled.rows:,} new signals.")
    pulled.require_all()
    return pulled.rows


@task(outlets=[validated], trigger_rule=TriggerRule.ALL_DONE)
def validate() -> list[str]:
    """Returns the blocked days that this run answers for. They do not hold back the days that passed."""
    from clickloop.steps import signals

    with open_loop(site) as loop:
        own, now = own_days(), today()
        account = signals.refresh(loop)
    days = [
        day
        for day in account.days
        if day.day < now and (day.day in account.changed or (own and own[0] <= day.day <= own[1]))
    ]
    for day in days:
        print(f"{day.day} {day.status} with {day.searches:,} searches.", *day.warnings)
    aside = ", ".join(f"{count:,} as {reason}" for reason, count in account.set_aside.items()) or "none"
    print(f"Read {account.read:,} signals in all, used {account.used:,} and set aside {aside}.")
    announce(validated, rows=account.used, read=account.read, days_rebuilt=len(account.changed))
    undecided = [day for day in days if day.status == "blocked" and not day.decision]
    return [f"{day.day} is blocked: {' '.join(day.problems)}" for day in undecided]


@task
def report(blocked: Any) -> None:
    if blocked:
        raise AirflowFailException("\n".join(blocked))
    print("No day of this run is blocked.")


with DAG(
    **dag_options(site, "signals", __doc__),
    schedule=CronDataIntervalTimetable(site.schedule, timezone="UTC"),
    params={
        "first_day": date_param("First day", "Read the days from this one again."),
        "last_day": date_param("Last day", "The last day to read again, included."),
        "today": today_param(),
    },
) as dag:
    with hop(site, "signals", "signals"):
        pulled, blocked = pull(), validate()
        reported = report(blocked)
    # `report` also follows `pull`, so that a failed source fails the run.
    pulled >> [blocked, reported]
    # `alert` follows `validate` directly, since a failed source ends `report` before that has run.
    [blocked, reported] >> alerts(site, pulled=True)
