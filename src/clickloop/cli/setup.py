"""The commands that set a loop up: `init` and `demo`."""

import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clickloop.cli.printing import Json, report

if TYPE_CHECKING:
    from clickloop.deploy.demo import Outcome

RANKINGS = {
    "engine": "before: the engine's order",
    "rolled_back": "the labels that lost, had they gone live",
    "champion": "after: what users get now",
    "model": "the trained model, scored offline",
}


def init(
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Your AIRFLOW_HOME.")],
    name: Annotated[str | None, typer.Option(help="The loop's name, which starts its DAG ids.")] = None,
    home: Annotated[
        Path | None,
        typer.Option(envvar="CLICKLOOP_HOME", help="The loop's home. By default, DIR/loops/NAME."),
    ] = None,
    schedule: Annotated[
        str | None, typer.Option(help="When the signals DAG runs, as cron in UTC. By default, 02:00 daily.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write commented settings, and what an Airflow needs to load the DAGs and plugin. Safe to repeat."""
    from clickloop.deploy.install import install
    from clickloop.deploy.loading import DAGS
    from clickloop.settings import load

    site = install(directory, name=name, home=home and home.expanduser(), schedule=schedule)
    dags, settings = [f"{site.name}_{dag}" for dag in DAGS], site.home / "clickloop.toml"
    folders = ", ".join(map(str, load(site.home).signals.files))
    lines = [
        f"Settings: {settings}",
        f"Signals:  {folders or 'name a source in the settings'}",
        f"DAGs:     {', '.join(dags)}",
        "Unpause the DAGs in Airflow, and restart its API server to load the plugin.",
        f"To use this loop from the command line:\n\n  export CLICKLOOP_HOME={shlex.quote(str(site.home))}",
    ]
    report(as_json, {"name": site.name, "home": site.home, "settings": settings, "dags": dags}, lines)


def demo(
    ui: Annotated[bool, typer.Option(help="Leave Airflow's UI up afterwards, until Ctrl-C.")] = True,
    folder: Annotated[Path, typer.Option(help="Where the demo keeps everything.")] = Path(".clickloop-demo"),
    as_json: Json = False,
) -> None:
    """Run the DAGs over a simulated shop, from clickbait labels that lose to a trained model."""
    from clickloop.deploy import demo as story
    from clickloop.deploy.local_airflow import USER

    with story.demo(folder, _say) as outcome:
        airflow, lines = outcome.airflow, _summary(outcome)
        document = outcome.status.to_json()
        document |= {"simulated": True, "true_ndcg": outcome.true_ndcg, "home": outcome.home}
        if not ui:
            report(as_json, document, lines)
            return
        _say("Starting Airflow's UI")
        # Only now, or the scheduler would take the replayed runs' asset events for work still to do.
        airflow.unpause()
        airflow.serve()
        document["ui"] = {"url": airflow.url, "user": USER, "password_file": airflow.password_file}
        lines.append(f"Open {airflow.url} and sign in as {USER} with the password {airflow.password}")
        with suppress(KeyboardInterrupt):
            report(as_json, document, lines)
            sys.stdout.flush()
            _say("Press Ctrl-C to stop.")
            while True:
                airflow.check()
                time.sleep(1)


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def _summary(outcome: "Outcome") -> list[str]:
    return [
        "",
        *(f"{e.id}: {e.verdict}. {e.reason}" for e in outcome.status.experiments if e.verdict),
        "",
        "True NDCG@10 in the simulated shop:",
        *(f"  {ndcg:.3f}  {RANKINGS[ranking]}" for ranking, ndcg in outcome.true_ndcg.items()),
        "",
        f"For more: CLICKLOOP_HOME={shlex.quote(str(outcome.home))} {shlex.quote(sys.argv[0])} status",
    ]


COMMANDS = (demo, init)
