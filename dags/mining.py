"""Mine boosts, affinities and vocabulary from the validated days, and choose documents to explore.

It runs after the signals DAG, and its tasks are skipped until a day has passed validation. No task
needs another to succeed, and the gate needs none of them.

- **`boosts`, `affinities` or `vocabulary` failed:** the output did not pass its suite, and the log says why.
  Its table in the ledger keeps the last version that did. Fix the cause and clear the task.
- **`explore` failed:** users keep the release that they have. Fix the cause and clear the task.

Boosts reach users only by winning an experiment. Synonyms never do on their own: export and review them.
"""

from airflow.sdk import DAG, task
from clickloop_wiring import asset, dag_options, hop, open_loop, today, today_param

from clickloop.deploy.site import Site

site = Site.of(globals())
FOUND = {
    "boosts": "{boosts:,} boosts for {queries:,} queries",
    "affinities": "top documents for {users:,} users",
    "vocabulary": "{misspellings:,} misspellings, {acronyms:,} acronyms and {related:,} related queries",
}


@task
def mine(name: str) -> str:
    from clickloop.steps import mined, mining
    from clickloop.store.hops import Hop

    with open_loop(site) as loop, loop.lock("writer"):
        output = mining.BUILDERS[Hop(name)](loop, today())
        mined.share(loop, Hop(name), output)
    print(*output.warnings, f"{output.id} passed, with {FOUND[name].format(**output.summary)}.", sep="\n")
    return output.id


@task
def explore() -> None:
    from clickloop.steps import exploration, release

    with open_loop(site) as loop:
        found = exploration.explore(loop, today())
        release.publish(loop)
    print(found)


with DAG(
    **dag_options(site, "mining", __doc__),
    schedule=[asset(site, "signals")],
    params={"today": today_param()},
    # Each task holds the loop's writer lock, so a second would only take up a worker.
    max_active_tasks=1,
) as dag:
    with hop(site, "mining", "overview"):
        for name in FOUND:
            mine.override(task_id=name)(name)
    with hop(site, "exploration", "exploration"):
        explore()
