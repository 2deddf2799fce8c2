"""What the DAGs share: their assets, their idea of today, and how a step's errors end a task."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, Connection, Param, get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from clickloop.deploy.site import Site
from clickloop.errors import BadInput, Blocked, Refused, Waiting

if TYPE_CHECKING:
    from clickloop.store.loop import Loop


def date_param(title: str, description: str) -> Param:
    return Param(None, type=["null", "string"], format="date", title=title, description=description)


def today_param() -> Param:
    return date_param(
        "Today", "Leave empty for the real date. Set it only to replay an old log in a new loop."
    )


def dag_options(site: Site, name: str, runbook: str | None) -> dict[str, Any]:
    return {
        "dag_id": f"{site.name}_{name}",
        "description": runbook and runbook.splitlines()[0],
        "doc_md": runbook,
        "tags": {"clickloop", site.name},
        "catchup": False,
        "max_active_runs": 1,
        "default_args": {"retries": 2},
    }


def asset(site: Site, name: str) -> Asset:
    return Asset(f"{site.name}.{name}")


@contextmanager
def open_loop(site: Site) -> Iterator["Loop"]:
    """Waiting is a skip, and what a retry cannot mend fails at once. Anything else is retried."""
    from clickloop.store.loop import Loop

    try:
        with Loop.open(site.home, create=False, connections=Connection.get) as loop:
            yield loop
    except Waiting as reason:
        raise AirflowSkipException(str(reason)) from None
    except (BadInput, Blocked, Refused) as error:
        raise AirflowFailException(str(error)) from None


def today() -> date:
    """The real date, unless this run was told another. Never the logical date, which a backfill moves."""
    real = datetime.now(UTC).date()
    told = _told()
    if told and told > real:
        raise Refused(f"`today` is {told}, and the real date is {real}. A DAG cannot run in the future.")
    return told or real


def announce(updated: Asset, **summary: Any) -> None:
    """Describe this task's asset event. A date that this run was told travels with it."""
    told = _told()
    get_current_context()["outlet_events"][updated].extra = {"today": str(told) if told else None, **summary}


def _told() -> date | None:
    context = get_current_context()
    events = [event for burst in context["triggering_asset_events"].values() for event in burst]
    dates = [event.extra.get("today") for event in events] or [context["params"].get("today")]
    # An event without a date stands for the real one, which is the latest there can be.
    return max(map(date.fromisoformat, dates)) if all(dates) else None
