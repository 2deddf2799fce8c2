"""Train a ranker on the snapshot that won its experiment.

The gate starts this DAG after a win. The ledger holds that rule, so a manual trigger or a cleared task with
no win behind it is skipped, and trains nothing.

- **`train` failed:** the feature table cannot be read, or the training set or the model did not pass its
  suite. The winning override stays live. Fix the cause and clear the task.
"""

from airflow.sdk import DAG, task
from clickloop_wiring import announce, asset, dag_options, hop, open_loop

from clickloop.deploy.site import Site
from clickloop.errors import Refused, Waiting

site = Site.of(globals())
trained = asset(site, "model")


@task(outlets=[trained])
def train() -> str:
    from clickloop.steps import training

    with open_loop(site) as loop:
        try:
            model = training.train(loop)
        except Refused as reason:
            raise Waiting(str(reason)) from None
    card = model.summary
    announce(trained, rows=card.get("rows"), model=model.id, snapshot=card["snapshot"])
    print(f"Model {model.id} passed. It learned from {card['snapshot']}, which won {card['experiment']}.")
    return model.id


with (
    DAG(**dag_options(site, "training", __doc__), schedule=[asset(site, "win")]) as dag,
    hop(site, "model", "models"),
):
    train()
