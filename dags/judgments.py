"""Build a snapshot of judgments from the newest window of validated days, and diagnose the log.

It runs after the signals DAG, and is skipped until a day has passed validation.

- **`judge` failed:** the snapshot did not pass its suite, and the log says why. Nothing reads a blocked
  snapshot, so users are unaffected. Fix the cause and clear the task.
- **`diagnose`** runs however `judge` ends, and logs the symptoms that are present, with their fixes.
  If it fails, the run does not, and the gate goes on. The Diagnosis view shows the result.
- **`measure`** scores what users were shown, for the chart of ranking quality. Nothing else depends on it.
"""

from airflow.sdk import DAG, task
from clickloop_wiring import announce, asset, dag_options, hop, open_loop, today, today_param

from clickloop.deploy.site import Site

site = Site.of(globals())
judged = asset(site, "judgments")


@task(outlets=[judged])
def judge() -> str:
    from clickloop.steps import judgments

    with open_loop(site) as loop:
        snapshot = judgments.judge(loop, today())
        judgments.share(loop, snapshot)
    announce(judged, rows=snapshot.summary["judgments"], snapshot=snapshot.id)
    print(f"Click model: {snapshot.summary['model']}. {snapshot.summary['why']}")
    print(f"Snapshot {snapshot.id} passed, with {snapshot.summary['judgments']:,} judgments.")
    return snapshot.id


@task(retries=0)
def diagnose() -> list[str]:
    from clickloop.diagnosis.findings import Status
    from clickloop.steps import diagnosis
    from clickloop.steps.views import kept

    with open_loop(site) as loop:
        found = diagnosis.diagnose(loop)
        kept.keep_diagnosis(loop, found)
    present = found.having(Status.PRESENT)
    for symptom in present:
        print(f"{symptom.id}: {symptom.evidence} Fix: {symptom.fix}")
    print(found.scope, found.headline)
    return [symptom.id for symptom in present]


@task(retries=0)
def measure() -> None:
    from clickloop.steps.views import kept

    with open_loop(site) as loop:
        newest = kept.keep_quality(loop)
    print(
        "On {day}, NDCG@10 was {shown:.3f} as shown, and {engine:.3f} in the engine's order.".format(**newest)
    )


with DAG(
    **dag_options(site, "judgments", __doc__),
    schedule=[asset(site, "signals")],
    params={"today": today_param()},
) as dag:
    with hop(site, "judgments", "judgments"):
        snapshot = judge()
    with hop(site, "diagnosis", "diagnosis"):
        # A teardown runs however `judge` ends, and leaves the run's state to `judge`.
        snapshot >> [diagnose().as_teardown(), measure().as_teardown()]
