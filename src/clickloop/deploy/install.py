"""`clickloop init`: gives a loop a home, and makes an Airflow load its DAGs and the plugin."""

import os
import re
from pathlib import Path

from croniter import croniter

from clickloop import bundle, settings
from clickloop.deploy.loading import format_sites, read_sites
from clickloop.deploy.site import DEFAULT_SCHEDULE, Site
from clickloop.errors import BadInput, Refused
from clickloop.store import files
from clickloop.store.loop import Loop

DEFAULT_NAME = "clickloop"

DAG_LOADER = '''\
"""Gives Airflow the DAGs of the loop "{site.name}". `clickloop init` writes this file."""

from pathlib import Path

from clickloop.deploy.loading import load_dags
from clickloop.deploy.site import Site

globals().update(load_dags(Site({site.name!r}, Path({home!r}), {site.schedule!r})))
'''

PLUGIN_LOADER = '''\
"""Gives Airflow the clickloop plugin, for the loops listed beside this file. `clickloop init` writes both."""

from pathlib import Path

from clickloop.deploy.loading import load_plugin

ClickloopPlugin = load_plugin(Path(__file__).with_name("clickloop_loops.json"))
'''


def install(
    airflow_home: Path, *, name: str | None = None, home: Path | None = None, schedule: str | None = None
) -> Site:
    """What is not given stays as an earlier call left it. Settings are never overwritten."""
    if name is not None and not re.fullmatch(settings.NAME_PATTERN, name):
        raise BadInput(
            f"{name!r} cannot name a loop. Use up to 40 lower-case letters, digits and _, a letter first."
        )
    if schedule is not None and not croniter.is_valid(schedule):
        raise BadInput(f"The schedule {schedule!r} is not a cron expression, such as '{DEFAULT_SCHEDULE}'.")
    airflow_home = airflow_home.expanduser().resolve()
    registry = airflow_home / "plugins" / "clickloop_loops.json"
    try:
        sites = {site.name: site for site in read_sites(registry)} if registry.exists() else {}
        site = _choose(sites, airflow_home, name, home and home.resolve(), schedule)
        _make_home(site)
        loader = DAG_LOADER.format(site=site, home=str(site.home))
        _write(airflow_home / "dags" / f"clickloop_loop_{site.name}.py", loader)
        _write(registry, format_sites({**sites, site.name: site}.values()))
        _write(registry.with_name("clickloop_plugin.py"), PLUGIN_LOADER)
    except (OSError, ValueError) as error:
        raise BadInput(f"The loop cannot be set up in {airflow_home}: {error}.") from error
    return site


def _choose(
    sites: dict[str, Site], airflow_home: Path, name: str | None, home: Path | None, schedule: str | None
) -> Site:
    name = name or settings.load(home or airflow_home / "loops" / DEFAULT_NAME).name
    known = sites.get(name, Site(name, home or airflow_home / "loops" / name))
    if home and home != known.home and known.home.exists():
        raise Refused(
            f"This Airflow already has a loop named {name}, at {known.home}. Choose another --name, "
            "or move that folder to the new place first."
        )
    return Site(name, home or known.home, schedule or known.schedule)


def _make_home(site: Site) -> None:
    path = site.home / "clickloop.toml"
    named = settings.load(site.home).name
    # The name picks the ledger's schema, so a home that has been used keeps the one that it had.
    settled = path.exists() or (site.home / "home.id").exists() or named != DEFAULT_NAME
    if named != site.name and (settled or os.environ.get("CLICKLOOP_SETTINGS")):
        raise Refused(
            f"The settings for {site.home} name the loop {named}, not {site.name}. "
            "A second loop needs a home and settings of its own: unset CLICKLOOP_HOME, or point it elsewhere."
        )
    if not path.exists():
        commented = (bundle.folder("include") / "clickloop.toml").read_text()
        own = commented.replace(f'# name = "{DEFAULT_NAME}"', f'name = "{site.name}"', 1)
        _write(path, own.replace("# files =", "files =", 1))
        (site.home / "incoming").mkdir(exist_ok=True)
    with Loop.open(site.home):
        pass


def _write(path: Path, text: str) -> None:
    with files.replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")
