"""Puts the loops' page in Airflow's navigation, and serves it from the API server under `/clickloop`."""

from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from airflow.configuration import conf
from airflow.plugins_manager import AirflowPlugin

from clickloop.deploy.site import Site

sites: list[Site] = globals().get("sites") or [Site.from_environment()]
BASE = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" fill="none" stroke="#5b8def" '
    'stroke-width="2" stroke-linecap="round" stroke-linejoin="round">'
    '<path d="M17 2l4 4-4 4M3 11V10a4 4 0 0 1 4-4h14M7 22l-4-4 4-4M21 13v1a4 4 0 0 1-4 4H3"/></svg>'
)


class ClickloopPlugin(AirflowPlugin):
    name = "clickloop"
    external_views = [  # noqa: RUF012
        {
            "name": "Ranking",
            "href": f"{BASE}/clickloop/",
            "url_route": "clickloop",
            "destination": "nav",
            "nav_top_level": True,
            "icon": "data:image/svg+xml," + quote(ICON),
        }
    ]

    # Every task process loads plugins too. As a property, this costs only the API server its imports.
    @property
    def fastapi_apps(self) -> list[Any]:  # type: ignore[override]
        from airflow.api_fastapi.core_api.security import GetUserDep, requires_access_dag
        from airflow.sdk import Connection
        from fastapi import HTTPException, Request

        from clickloop.web.app import Visitor, create

        # Airflow leaves a plugin's routes open to anyone, unless each asks for the user.
        def signed_in(request: Request, user: GetUserDep) -> Visitor:
            def may(method: Any, loop: str) -> bool:
                try:
                    requires_access_dag(method, param_dag_id=f"{loop}_gate")(request, user)
                except HTTPException:
                    return False
                return True

            return Visitor(user.get_name(), partial(may, "GET"), partial(may, "PUT"))

        homes = {site.name: site.home for site in sites}
        app = create(homes, signed_in, conf.get_mandatory_value("api", "secret_key"), Connection.get)
        return [{"name": "clickloop", "app": app, "url_prefix": "/clickloop"}]
