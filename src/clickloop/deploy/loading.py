"""What the loaders in an Airflow home call. The DAGs and plugin stay in the package, and upgrade with it."""

import importlib.util
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

from clickloop import bundle
from clickloop.deploy.site import Site

DAGS = ("signals", "judgments", "gate", "approval", "training", "mining", "upkeep")


def load_dags(site: Site) -> dict[str, Any]:
    """The loop's DAGs, by their short names."""
    folder = bundle.folder("dags")
    if "clickloop_wiring" not in sys.modules:
        sys.modules["clickloop_wiring"] = _run(folder / "clickloop_wiring.py")
    return {name: _run(folder / f"{name}.py", site=site).dag for name in DAGS}


def load_plugin(registry: Path) -> Any:
    return _run(bundle.folder("plugins") / "clickloop_plugin.py", sites=read_sites(registry)).ClickloopPlugin


def read_sites(registry: Path) -> list[Site]:
    loops = json.loads(registry.read_text())
    return [Site(name, Path(loop["home"]), loop["schedule"]) for name, loop in loops.items()]


def format_sites(sites: Iterable[Site]) -> str:
    loops = {site.name: {"home": str(site.home), "schedule": site.schedule} for site in sites}
    return json.dumps(loops, indent=2, sort_keys=True) + "\n"


def _run(path: Path, **given: object) -> ModuleType:
    """Run a file as a module of its own, so that several loops can each have a copy."""
    spec = importlib.util.spec_from_file_location(f"clickloop_{path.stem}", path)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    vars(module).update(given)
    spec.loader.exec_module(module)
    return module
