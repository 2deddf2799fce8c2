"""POSTs a release or an alert to a team's own endpoint."""

import logging
from collections.abc import Sequence
from functools import partial

import requests

from clickloop.errors import Undelivered
from clickloop.retrying import PASSING, tries

# urllib3 would log the URL's path.
logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)

PAUSES = (0, 1, 2)


def post(url: str, token: str | None, document: bytes, key: str, timeout: float) -> None:
    if cause := send(url, token, document, key, timeout, PAUSES):
        raise Undelivered(
            f"The release file is up to date, but its webhook {cause}. "
            "Every run tries again until it is taken."
        )


def send(
    url: str, token: str | None, document: bytes, key: str, timeout: float, pauses: Sequence[float] = ()
) -> str | None:
    """Why it was not taken, if it was not."""
    headers = {"Content-Type": "application/json", "Idempotency-Key": key}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    # Following a redirect would turn the POST into a GET that looks like success.
    once = partial(requests.post, url, document, headers=headers, allow_redirects=False, stream=True)
    for response, cause in tries(partial(once, timeout=timeout), pauses):
        if response is not None and response.status_code not in PASSING:
            return None if 200 <= response.status_code < 300 else cause
    return cause
