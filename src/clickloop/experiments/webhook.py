"""POSTs a release to a team's own endpoint."""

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
    """Messages never show the URL, which may itself be a secret."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=RETRY))
        try:
            # Following a redirect would turn the POST into a GET that looks like success.
            status = session.post(
                url, document, headers=headers, timeout=timeout, allow_redirects=False, stream=True
            ).status_code
        except requests.RequestException as error:
            raise Undelivered(_message(f"did not answer ({type(error).__name__})")) from None
    if not 200 <= status < 300:
        raise Undelivered(_message(f"answered HTTP {status}"))


def _message(cause: str) -> str:
    return (
        f"The release file is up to date, but its webhook {cause}. Every run tries again until it is taken."
    )
