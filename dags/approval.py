"""Ask a person whether the queued challenger may go before users.

The gate starts this DAG when `experiment.approval` is set. Answer under Required Actions. The ledger keeps
the answer with your name, and the gate then runs again. With no answer nothing is pushed: the request lapses
after 12 hours, and the gate's next run renews it.

- **`record` skipped:** nobody decided, or the challenger is no longer the one that waits. Its log says which.
- **`ask` stays deferred after an answer:** on Airflow 3.2 it needs a running triggerer.

`clickloop approve` and `clickloop reject` give the same answers without Airflow.
"""

from typing import Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk import DAG, task
from clickloop_wiring import announce, asset, dag_options, hop, open_loop

from clickloop.deploy import approval
from clickloop.deploy.site import Site
from clickloop.errors import Refused, Waiting

site = Site.of(globals())
answered = asset(site, "answer")
APPROVE, REJECT, LATER = "Approve", "Reject", "Ask again later"


@task(multiple_outputs=True)
def describe() -> dict[str, str]:
    from clickloop.steps import control, push

    with open_loop(site) as loop:
        if not (entry := control.awaiting_review(loop)):
            raise Waiting("Nothing waits for approval.")
        approval.open_request(loop)
        return {"output": str(entry.output), "sentence": push.describe(loop, entry)}


@task(outlets=[answered])
def record(output: Any, answer: Any) -> None:
    from clickloop.steps import control

    [choice], user = answer["chosen_options"], answer["responded_by_user"]
    with open_loop(site) as loop:
        approval.close_request(loop)
        if choice == LATER:
            raise Waiting(f"Nobody decided on {output}. The gate will ask again.")
        try:
            control.review(loop, output, approved=choice == APPROVE, by=user["name"])
        except Refused as reason:
            raise Waiting(str(reason)) from None
    announce(answered, output=output, answer=choice)
    print(f"{user['name']} chose {choice} for {output}.")


with (
    DAG(**dag_options(site, "approval", __doc__), schedule=[asset(site, "request")]) as dag,
    hop(site, "challenger", "experiments"),
):
    request: Any = describe()
    ask = HITLOperator(
        task_id="ask",
        subject=f"Test a new challenger on the users of {site.name}?",
        body=request["sentence"],
        options=[APPROVE, REJECT, LATER],
        # The default is what a lapsed request answers. Without one, it would fail the run.
        defaults=LATER,
        response_timeout=approval.OPEN_FOR,
    )
    record(request["output"], ask.output)
