"""Decides a search's arm before it is made, for an engine that applies the release itself."""

from typing import Any, NamedTuple

from clickloop_client import engines
from clickloop_client.release import ENGINE_ORDER, Ranking, Release
from clickloop_client.rules import pins_key
from clickloop_client.search import Search


class _Effects(NamedTuple):
    """What a ranking would do to this search. Where two differ, the search is exposed."""

    pins: tuple[str, ...]
    boosts: dict[str, float] | None
    model: str | None


def decide(
    release: Release, search: Search, arm: str | None
) -> tuple[str, dict[str, Any], list[str], dict[str, str]]:
    """The engine's name for the arm, its parameters, its pins, and the signals that say why."""

    def effects(ranking: Ranking) -> _Effects:
        pins = ranking.pins.get(pins_key(ranking.pins, search.key, search.segment), ())
        if not release.engine:
            return _Effects(pins, None, None)
        return _Effects(pins, ranking.boosts.get(search.key), None if ranking.model_file else ranking.model)

    name, ranking, test, why = "champion", release.champion, search.experiment(), {}
    if search.untouched:
        return "engine", {}, [], {}
    if search.held_back():
        return "engine", {}, [], {"holdback": str(release.id)} if any(effects(ranking)) else {}
    differs = test and (test.expose_all or effects(test.control) != effects(test.treatment))
    if test and differs and (arm := search.arm(test, arm)):
        why["exposure"] = f"{test.id}:{arm}"
        ranking = test.treatment if arm == "treatment" else test.control
        name = arm if arm == "treatment" else "engine" if ranking is ENGINE_ORDER else name
    own, parameters = effects(ranking), {}
    if any(own):
        why["engine_results"] = "[]"  # The engine's own order will not be known.
    if release.engine:
        uses = {"pinned": bool(own.pins), "boosted": bool(own.boosts), "model": bool(own.model)}
        key = pins_key(ranking.pins, search.key, search.segment)
        parameters = engines.parameters(release.engine, name, key, search.key, **uses)
    return name, parameters, list(own.pins), why
