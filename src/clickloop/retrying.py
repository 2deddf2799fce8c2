"""Tries an HTTP request a few times, and words what went wrong without its URL, which may be a secret."""

import time
from collections.abc import Callable, Iterator, Sequence

from requests import RequestException, Response

# The statuses that another try may mend. Retry-After is ignored: a server must not hold a run for hours.
PASSING = {408, 429, 500, 502, 503, 504}


def tries(send: Callable[[], Response], pauses: Sequence[float]) -> Iterator[tuple[Response | None, str]]:
    """Each try's response, if one came, and what the server did. The caller stops at one that settles it."""
    for pause in (0, *pauses):
        time.sleep(pause)
        try:
            response = send()
        except (RequestException, ValueError) as error:
            yield None, f"did not answer ({type(error).__name__})"
        else:
            yield response, f"answered HTTP {response.status_code}"
