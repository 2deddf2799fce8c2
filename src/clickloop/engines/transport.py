"""Requests to an engine: verified, retried a few times, and with messages that hold no secret."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.auth import HTTPBasicAuth

from clickloop.errors import Blocked, Undelivered
from clickloop.retrying import PASSING, tries
from clickloop.settings.engine import EngineSettings

PAUSES = (0.5, 1.5)
AGAIN = "Searches go on as they were, and every run tries again."


class Rejected(Blocked):
    """The engine understood the request, and will not do it."""

    def __init__(self, path: str, status: int, reason: str) -> None:
        super().__init__(f"The engine answered {path.split('?')[0]} with HTTP {status}: {reason}.")
        self.status = status


class Transport:
    """`before` runs ahead of each attempt, and may raise to end the work."""

    def __init__(self, chosen: EngineSettings, session: requests.Session, before: Callable[[], None]) -> None:
        self._session, self._before, self._timeout = session, before, chosen.timeout_seconds
        self._url = chosen.url.get_secret_value().rstrip("/") if chosen.url else ""
        if chosen.kind == "solr" and self._url.count("/") == 2:
            self._url += "/solr"
        # Given with each request: on the session, REQUESTS_CA_BUNDLE would outrank it.
        self._verify = str(chosen.ca_bundle) if chosen.ca_bundle else True
        if chosen.ca_bundle and not chosen.ca_bundle.exists():
            raise Undelivered(f"engine.ca_bundle, {chosen.ca_bundle}, does not exist. {AGAIN}")
        if chosen.token:
            scheme = "ApiKey" if chosen.kind == "elasticsearch" else "Bearer"
            session.headers["Authorization"] = f"{scheme} {chosen.token.get_secret_value().strip()}".encode()
        elif chosen.username:
            password = chosen.password.get_secret_value() if chosen.password else ""
            session.auth = HTTPBasicAuth(chosen.username.encode(), password.encode())

    def call(self, method: str, path: str, **body: Any) -> Any:
        """Every call that clickloop makes is safe to repeat."""
        for response, cause in tries(lambda: self._send(method, path, body), PAUSES):
            if response is None:
                continue
            answer, status = _json(response), response.status_code
            # Solr reports a feature that cannot run as a fault of its own.
            if status in (400, 404, 405, 409, 413) or (status == 500 and "solr.ltr" in response.text):
                raise Rejected(path, status, _reason(answer))
            if status in (200, 201):
                if answer is not None and not _partial(answer):
                    return answer
                cause = "gave an incomplete answer"
            elif status not in PASSING:
                advice = "the credentials and their rights" if status in (401, 403) else "engine.url"
                raise Undelivered(f"The engine {cause}. Check {advice}. {AGAIN}")
        raise Undelivered(f"The engine {cause}, on the last of {len(PAUSES) + 1} tries. {AGAIN}")

    def find(self, path: str, method: str = "GET") -> Any:
        """None if the engine does not have it."""
        try:
            return self.call(method, path)
        except Rejected as error:
            if error.status != 404:
                raise
        return None

    def _send(self, method: str, path: str, body: dict[str, Any]) -> requests.Response:
        self._before()
        try:
            return self._session.request(
                method,
                f"{self._url}/{path}",
                timeout=self._timeout,
                verify=self._verify,
                allow_redirects=False,  # One could carry the push, and its credentials, elsewhere.
                **body,
            )
        except requests.exceptions.SSLError:
            raise Undelivered(
                "No verified TLS connection to the engine could be made. Check engine.url, and name "
                f"a private authority's certificate in engine.ca_bundle. {AGAIN}"
            ) from None


def located(chosen: EngineSettings, connections: Callable[[str], Any] | None) -> EngineSettings:
    """The settings, with what an Airflow connection knows in place of their own."""
    if not chosen.connection or (not connections and chosen.url):
        return chosen
    if not connections:
        raise Undelivered(
            f"The connection {chosen.connection} can be read only inside Airflow, where the next run tries "
            "again. To reach the engine from here, set CLICKLOOP_ENGINE__URL and its credentials."
        )
    try:
        found = connections(chosen.connection)
        host = found.host if "://" in (found.host or "://") else f"{found.schema or 'https'}://{found.host}"
        url = urlsplit(host or "")
        url = url._replace(netloc=f"{url.netloc}:{found.port}") if found.port and not url.port else url
        known: dict[str, Any] = {"url": url.geturl()} if host else {}
        if found.password:
            known |= {"username": found.login, "password": found.password, "token": None}
            known |= {} if found.login else {"token": found.password}
        return EngineSettings(**{**dict(chosen), **known})
    except Exception as error:  # Its text could hold the connection.
        raise Undelivered(
            f"The Airflow connection {chosen.connection} cannot be used ({type(error).__name__}). {AGAIN}"
        ) from None


def _json(response: requests.Response) -> dict[str, Any] | None:
    with suppress(ValueError):
        return answer if isinstance(answer := response.json(), dict) else None
    return None


def _partial(answer: dict[str, Any]) -> bool:
    return bool(
        answer.get("errors")
        or answer.get("timed_out")
        or answer.get("_shards", {}).get("failed")
        or answer.get("responseHeader", {}).get("partialResults")
    )


def _reason(answer: dict[str, Any] | None) -> str:
    error = (answer or {}).get("error") or "check engine.url and engine.index"
    if isinstance(error, dict):
        error = (error.get("root_cause") or [error])[0]
        error = error.get("reason") or error.get("msg")
    return " ".join(str(error).split())[:300].rstrip(".")
