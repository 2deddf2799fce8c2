"""What Airflow knows about a loop. DAG files import this at every parse, so it stays light."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

# Two hours after the UTC day ends, so that its export has time to arrive.
DEFAULT_SCHEDULE = "0 2 * * *"


@dataclass(frozen=True)
class Site:
    name: str
    home: Path
    schedule: str = DEFAULT_SCHEDULE

    @classmethod
    def of(cls, dag_file: Mapping[str, Any]) -> Self:
        """The loop that a loader put into a DAG file's globals, or else the environment's."""
        return dag_file.get("site") or cls.from_environment()

    @classmethod
    def from_environment(cls) -> Self:
        from clickloop import settings

        home = settings.default_home()
        return cls(settings.load(home).name, home)

    def page(self, base_url: str, view: str) -> str:
        """A view's address inside Airflow's own frame, whose path ends with that of the framed page."""
        base_url = base_url.rstrip("/")
        return f"{base_url}/plugin/clickloop{urlsplit(base_url).path}/clickloop/{self.name}/{view}"
