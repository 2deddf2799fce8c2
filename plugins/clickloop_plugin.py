"""Serves each loop's status from Airflow's API server, at `/clickloop/NAME/status`."""

from collections.abc import Callable
from typing import Any

from airflow.plugins_manager import AirflowPlugin

from clickloop.deploy.site import Site
from clickloop.errors import ClickloopError

sites: list[Site] = globals().get("sites") or [Site.from_environment()]


def status_of(site: Site) -> Callable[[], dict[str, Any]]:
    def read() -> dict[str, Any]:
        from fastapi import HTTPException

        from clickloop.steps.status import status
        from clickloop.store.loop import Loop

        try:
            with Loop.open(site.home, create=False) as loop:
                return status(loop).to_json()
        except ClickloopError as error:
            raise HTTPException(503, str(error)) from None

    return read


class ClickloopPlugin(AirflowPlugin):
    name = "clickloop"

    # Every task process loads plugins too. As a property, this costs only the API server its imports.
    @property
    def fastapi_apps(self) -> list[Any]:  # type: ignore[override]
        from airflow.api_fastapi.core_api.security import requires_access_dag
        from fastapi import Depends, FastAPI

        app = FastAPI(openapi_url=None)
        for site in sites:
            # Airflow leaves a plugin's routes open to anyone, unless each asks for a right.
            may_read = Depends(requires_access_dag("GET", param_dag_id=f"{site.name}_gate"))
            app.add_api_route(f"/{site.name}/status", status_of(site), dependencies=[may_read])
        return [{"name": "clickloop", "app": app, "url_prefix": "/clickloop"}]
