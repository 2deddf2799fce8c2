"""Look at the running experiment, act on its verdict, and push the next challenger.

A win promotes the challenger and starts the training DAG. Any other verdict restores the champion.
This DAG runs after each snapshot or answer to an approval, and hourly in case an event was missed. A skipped
task is waiting, and its log says for what.

- **`look` failed:** no verdict was given, and users are unaffected. Fix the cause and clear the task.
- **`watch` failed:** the champion was not measured against the holdback, and stays live. Nothing is pushed
  until the cause is fixed.
- **`publish` failed:** the release file or the webhook is behind the ledger. Every run tries again.
- **`push` failed:** if the override did not pass its suite, users never saw it. The log says why.
- **`alert` failed:** an alert did not reach its channel, and the next run sends it. The loop is unaffected.

To stop an experiment now, choose **Roll back** on the Ranking page, or run `clickloop rollback`.
"""

from airflow.sdk import DAG, AssetOrTimeSchedule, CronTriggerTimetable, TriggerRule, task
from clickloop_wiring import alerts, announce, asset, dag_options, hop, open_loop, today, today_param

from clickloop.deploy import approval
from clickloop.deploy.site import Site
from clickloop.errors import Waiting

site = Site.of(globals())
requested = asset(site, "request")


@task
def look() -> dict[str, str | None]:
    from clickloop.steps import gate

    with open_loop(site) as loop:
        experiment = gate.look(loop, today())
        if experiment is None:
            raise Waiting("No experiment is running.")
    print(f"Experiment {experiment.id}: {experiment.verdict or 'running'}. {experiment.reason}")
    return {"experiment": experiment.id, "verdict": experiment.verdict, "reason": experiment.reason}


@task(trigger_rule=TriggerRule.ALL_DONE)
def watch() -> None:
    from clickloop.steps import holdback

    with open_loop(site) as loop:
        if not (earned := holdback.watch(loop, today())):
            raise Waiting("Nobody has been held back from a champion.")
    print(earned)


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


@task(outlets=[requested], trigger_rule=TriggerRule.NONE_FAILED)
def request_approval() -> None:
    from clickloop.steps import control

    with open_loop(site) as loop:
        if not (entry := control.awaiting_review(loop)):
            raise Waiting("Nothing waits for approval.")
        if approval.request_is_open(loop):
            raise Waiting(f"A request is already open in {site.name}_approval.")
    announce(requested, output=entry.output)
    print(f"{entry.output} waits for an answer in {site.name}_approval.")


with DAG(
    **dag_options(site, "gate", __doc__),
    schedule=AssetOrTimeSchedule(
        assets=asset(site, "judgments") | asset(site, "answer"),
        timetable=CronTriggerTimetable("30 * * * *", timezone="UTC"),
    ),
    params={"today": today_param()},
) as dag:
    with hop(site, "experiment", "experiments"):
        looked, watched = look(), watch()
    with hop(site, "release", "overview"):
        published = publish()
    with hop(site, "challenger", "experiments"):
        pushed, asked = push(), request_approval()
    with hop(site, "model", "models"):
        triggered = trigger_training()
    looked >> watched >> published >> pushed >> asked
    looked >> triggered
    # `push` follows these two directly as well, so that a failure of either stops it and fails the run.
    [looked, watched] >> pushed
    [published, asked, triggered] >> alerts(site, pulled=False)
