"""POSTs a release or an alert to a team's own endpoint."""

import logging

import requests
from requests.adapters import HTTPAdapter, Retry

from clickloop.errors import Undelivered

# urllib3 logs each retry with the URL's path.
logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)

RETRY = Retry(
    total=3,
    backoff_factor=0.5,
    allowed_methods=["POST"],
    status_forcelist=[408, 429, 500, 502, 503, 504],
    respect_retry_after_header=False,  # A server must not be able to hold a run for hours.
    raise_on_status=False,
)


def post(url: str, token: str | None, document: bytes, key: str, timeout: float) -> None:
    if cause := send(url, token, document, key, timeout, RETRY):
        raise Undelivered(
            f"The release file is up to date, but its webhook {cause}. "
            "Every run tries again until it is taken."
        )


def send(
    url: str, token: str | None, document: bytes, key: str, timeout: float, retry: Retry | int = 0
) -> str | None:
    """Why it was not taken, if it was not. That never shows the URL, which may itself be a secret."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            # Following a redirect would turn the POST into a GET that looks like success.
            status = session.post(
                url, document, headers=headers, timeout=timeout, allow_redirects=False, stream=True
            ).status_code
        except requests.RequestException as error:
            return f"did not answer ({type(error).__name__})"
    return None if 200 <= status < 300 else f"answered HTTP {status}"
