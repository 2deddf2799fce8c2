"""What the DAGs share: their assets, groups and alerts, their idea of today, and how errors end a task."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from airflow.configuration import conf
from airflow.sdk import (
    Asset,
    BaseNotifier,
    BaseOperatorLink,
    Connection,
    Param,
    TaskGroup,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from clickloop.deploy.site import Site
from clickloop.errors import BadInput, Blocked, Refused, Waiting
from clickloop.progress import heartbeat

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
        # A task prints its result as a sentence, which should be the last thing in its log.
        "default_args": {"retries": 2, "show_return_value_in_logs": False},
    }


def asset(site: Site, name: str) -> Asset:
    return Asset(f"{site.name}.{name}")


class PageLink(BaseOperatorLink):
    name = "Open in clickloop"

    def __init__(self, site: Site, view: str) -> None:
        self.site, self.view = site, view

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return self.site.page(conf.get("api", "base_url", fallback="") or "", self.view)


@contextmanager
def hop(site: Site, name: str, view: str) -> Iterator[None]:
    """Group the tasks made in the block under a hop's name, and link each to a view of the plugin's page."""
    with TaskGroup(name, prefix_group_id=False) as group:
        yield
    for member in group.iter_tasks():
        member.operator_extra_links = (PageLink(site, view),)


def alerts(site: Site, *, pulled: bool) -> Any:
    """A DAG's last task. As a teardown it runs however the others end, and leaves the run's state to them.

    Yesterday's signals are missed only by a run that has just `pulled` them at their usual hour.
    """

    @task(retries=0, execution_timeout=timedelta(minutes=5))
    def alert() -> None:
        from clickloop.steps.alerts import send

        with open_loop(site) as loop:
            notifiers = {name: partial(_notify, one) for name, one in loop.settings.alerts.notifiers.items()}
            due = pulled and (_told() or get_current_context()["dag_run"].run_type == "scheduled")
            sent = send(loop, today() - timedelta(0 if due else 1), notifiers)
        print("\n".join(sent.titles) or "No alert was sent.")
        if sent.failures:
            raise AirflowFailException(" ".join(sent.failures))

    with hop(site, "alerts", "overview"):
        return alert().as_teardown()


def _notify(described: dict[str, Any], alert: dict[str, Any]) -> None:
    """Each alert gets a notifier of its own, since one renders its templates in place."""
    options = dict(described)
    path = options.pop("class")
    try:
        kind = resolve_name(path)
        if not issubclass(kind, BaseNotifier):
            raise TypeError("it is not an Airflow notifier")
        notifier = kind(**options)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise BadInput(f"{path} cannot be set up from alerts.notifiers: {error}.") from None
    # Calling it would log its failure, and that text can hold its URL or token.
    context: Any = {**get_current_context(), "alert": alert}
    notifier.render_template_fields(context)
    notifier.notify(context)


@contextmanager
def open_loop(site: Site) -> Iterator["Loop"]:
    """Waiting is a skip, and what a retry cannot mend fails at once. Anything else is retried."""
    from clickloop.store.loop import Loop

    try:
        with heartbeat(), Loop.open(site.home, create=False, connections=Connection.get) as loop:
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
    """Describe this task's asset event, with its `rows` if any. A date that the run was told goes too."""
    told = _told()
    get_current_context()["outlet_events"][updated].extra = {"today": str(told) if told else None, **summary}


def _told() -> date | None:
    context = get_current_context()
    events = [event for burst in context["triggering_asset_events"].values() for event in burst]
    dates = [event.extra.get("today") for event in events] or [context["params"].get("today")]
    # An event without a date stands for the real one, which is the latest there can be.
    return max(map(date.fromisoformat, dates)) if all(dates) else None
