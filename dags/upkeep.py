"""Apply retention, and remove the files that nothing refers to.

- **`tidy` failed:** the loop goes on, and only disk space is held. Fix the cause and clear the task.
"""

from airflow.sdk import DAG, CronTriggerTimetable, task
from clickloop_wiring import dag_options, hop, open_loop

from clickloop.deploy.site import Site

site = Site.of(globals())


@task
def tidy() -> None:
    from clickloop.steps import upkeep

    with open_loop(site) as loop:
        gone = upkeep.upkeep(loop)
    print(f"Removed {gone.signals:,} signals and {gone.files:,} files, freeing {gone.bytes / 1e6:,.1f} MB.")


with (
    DAG(
        **dag_options(site, "upkeep", __doc__), schedule=CronTriggerTimetable("0 12 * * 0", timezone="UTC")
    ) as dag,
    hop(site, "upkeep", "history"),
):
    tidy()
