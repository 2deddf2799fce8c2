"""Look at the running experiment, act on its verdict, and push the next challenger.

A win promotes the challenger and starts the training DAG. Any other verdict restores the champion.
This DAG runs after each snapshot, and hourly in case an event was missed. A skipped task is waiting, and its
log says for what.

- **`look` failed:** no verdict was given, and users are unaffected. Fix the cause and clear the task.
- **`publish` failed:** the release file or the webhook is behind the ledger. Every run tries again.
- **`push` failed:** if the override did not pass its suite, users never saw it. The log says why.

To stop an experiment now, run `clickloop rollback`. It does not need Airflow.
"""

from airflow.sdk import DAG, AssetOrTimeSchedule, CronTriggerTimetable, TriggerRule, task
from clickloop_wiring import asset, dag_options, open_loop, today, today_param

from clickloop.deploy.site import Site
from clickloop.errors import Waiting

site = Site.of(globals())


@task
def look() -> dict[str, str | None]:
    from clickloop.steps import gate, holdback

    with open_loop(site) as loop:
        experiment = gate.look(loop, today())
        if earned := holdback.watch(loop, today()):
            print(earned)
        if experiment is None:
            raise Waiting("No experiment is running.")
    print(f"Experiment {experiment.id}: {experiment.verdict or 'running'}. {experiment.reason}")
    return {"experiment": experiment.id, "verdict": experiment.verdict, "reason": experiment.reason}


@task(trigger_rule=TriggerRule.ALL_DONE)
def publish() -> None:
    from clickloop.steps import release

    with open_loop(site) as loop:
        release.publish(loop)
    print("The release agrees with the ledger.")


@task(outlets=[asset(site, "win")], trigger_rule=TriggerRule.NONE_FAILED)
def trigger_training() -> None:
    from clickloop.steps import training

    with open_loop(site) as loop:
        if not training.due(loop):
            raise Waiting("No win is waiting for a model.")
    print("A win is waiting for its model.")


@task(trigger_rule=TriggerRule.NONE_FAILED)
def push() -> str:
    from clickloop.steps.push import push

    with open_loop(site) as loop:
        experiment = push(loop, today())
    print(f"Experiment {experiment.id} has started.")
    return experiment.id


with DAG(
    **dag_options(site, "gate", __doc__),
    schedule=AssetOrTimeSchedule(
        assets=asset(site, "judgments"), timetable=CronTriggerTimetable("30 * * * *", timezone="UTC")
    ),
    params={"today": today_param()},
) as dag:
    looked, published, pushed = look(), publish(), push()
    looked >> [published, trigger_training(), pushed]
    published >> pushed
