"""Asks a team's own experiment platform for its verdict."""

import json
from dataclasses import replace
from itertools import islice
from typing import get_args

import requests

from clickloop.experiments.verdict import Look, Verdict

TIMEOUT_SECONDS = 10
MAX_BYTES = 100_000


def ask(url: str, token: str | None, loop: str, experiment: str) -> tuple[Verdict | None, str]:
    """The verdict and its reason. Anything but a clear answer about this experiment is no verdict."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        about = {"loop": loop, "experiment": experiment}
        with requests.get(url, about, headers=headers, timeout=TIMEOUT_SECONDS, stream=True) as response:
            if response.status_code != 200:
                return None, f"it answered HTTP {response.status_code}"
            answer = json.loads(b"".join(islice(response.iter_content(1000), MAX_BYTES // 1000)))
    except requests.RequestException as error:
        return None, f"it did not answer ({type(error).__name__})"
    except (ValueError, RecursionError):
        return None, "its answer is not JSON"
    if not isinstance(answer, dict) or answer.get("experiment") != experiment or "verdict" not in answer:
        return None, f'its answer is not of the form {{"experiment": "{experiment}", "verdict": ...}}'
    if (verdict := answer["verdict"]) not in get_args(Verdict):
        return None, "it has given none yet" if verdict is None else "its verdict is none of the four"
    reason = str(answer.get("reason") or "No reason was given.")
    return verdict, " ".join(reason[:500].replace("\0", " ").split())


def combine(own: Look, theirs: Verdict | None, reason: str, *, last_chance: bool) -> Look:
    """Only the platform can give a win. The gate's own look is kept for the record."""
    if theirs:
        return replace(own, verdict=theirs, reason=f"External verdict: {reason}")
    if last_chance:
        return replace(
            own, verdict="inconclusive", reason=f"The experiment platform gave no verdict: {reason}."
        )
    return replace(own, verdict=None, reason=f"Waiting for the experiment platform's verdict: {reason}.")
