"""Applies a release to a search, and says what to log."""

import json
import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast

from clickloop_client import assigning
from clickloop_client.ordering import Ordering
from clickloop_client.release import Release
from clickloop_client.search import EXPLORES, Search, Signal
from clickloop_client.source import Source

log = logging.getLogger("clickloop_client")


@dataclass
class Page:
    results: list[str]
    query_id: str
    signals: list[Signal]


@dataclass
class Assignment:
    """`arm` is `champion`, `treatment` or `engine`. With `parameters`, the engine applies it."""

    arm: str
    query_id: str
    parameters: dict[str, Any]
    pins: list[str]
    signals: list[Signal]


class Client:
    """Ranks from the last good release, or passes results through when there is none.

    `fallbacks` counts, by cause, the times that a model could not score a search.
    """

    def __init__(
        self,
        release: str | os.PathLike[str],
        *,
        token: str | None = None,
        refresh_seconds: float | None = 20,
        timeout: float = 5,
    ) -> None:
        self.source = Source(os.fspath(release), token, refresh_seconds, timeout)
        self.fallbacks: Counter[str] = Counter()

    @property
    def release(self) -> Release:
        return self.source.current().release

    def refresh(self) -> None:
        """Load the release now."""
        self.source.refresh()

    def rank(
        self,
        query: str,
        candidates: Sequence[str],
        user_id: str | None = None,
        size: int = 10,
        *,
        offset: int = 0,
        query_id: str | None = None,
        segment: str | None = None,
        sort: str | None = None,
        features: object = None,
        arm: str | None = None,
        now: datetime | None = None,
    ) -> Page:
        """Order the engine's `candidates` (best first, from the very top on every page) for this user.

        A later page gives its `offset`, and the first page's `query_id`. `sort` names the field that the
        user sorted by. `arm` is `control` or `treatment`, where another experiment platform assigns users.
        """
        loaded = self.source.current()
        is_text = type(candidates) is list and candidates and type(candidates[0]) is str
        engine, end = cast("list[str]", candidates if is_text else list(map(str, candidates))), offset + size
        search = Search(loaded.release, query, user_id, segment, sort, now)
        order, why = Ordering(loaded, search, engine, features, self.fallbacks).decide(offset, size, arm)
        if order is not engine and order[:end] != (top := engine[:end]):
            why["engine_results"] = _as_json(top)
        shown = order[offset:end]
        query_id, opening = (query_id, {}) if query_id else search.opening(EXPLORES)
        signals = search.signals(query_id, {**opening, "results": _as_json(shown), **why})
        if offset:
            next(signal for signal in signals if signal["type"] == "results")["value"] = str(offset)
        return Page(shown, query_id, signals)

    def assign(
        self,
        query: str,
        user_id: str | None = None,
        *,
        segment: str | None = None,
        sort: str | None = None,
        arm: str | None = None,
        now: datetime | None = None,
    ) -> Assignment:
        """Decide before searching, for an engine that applies the release. The application logs `results`."""
        release = self.release
        search = Search(release, query, user_id, segment, sort, now)
        query_id, opening = search.opening()
        try:
            name, parameters, pins, why = assigning.decide(release, search, arm)
        except Exception as error:
            log.warning("The release's engine section is damaged, so the search is left as it is: %r", error)
            name, parameters, pins, why = "engine", {}, [], {}
        return Assignment(name, query_id, parameters, pins, search.signals(query_id, opening | why))


def _as_json(ids: list[str]) -> str:
    """Nearly all ids need no escaping, and are joined in a fifth of the time."""
    try:
        plain = "".join(ids)
    except TypeError:
        return json.dumps(list(map(str, ids)))
    if ids and plain.isprintable() and '"' not in plain and "\\" not in plain:
        return '["' + '", "'.join(ids) + '"]'
    return json.dumps(ids)
