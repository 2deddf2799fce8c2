"""Orders one search's candidates, as the release says that this user should get them."""

import logging
from collections import Counter

from clickloop_client.features import MissingFeature
from clickloop_client.release import ENGINE_ORDER, Ranking, user_key
from clickloop_client.rules import apply_boosts, apply_pins, around, pins_key
from clickloop_client.search import Search
from clickloop_client.source import Loaded

log = logging.getLogger("clickloop_client")


class Ordering:
    def __init__(
        self, loaded: Loaded, search: Search, engine: list[str], features: object, fallbacks: Counter[str]
    ) -> None:
        self._loaded, self._search, self._engine = loaded, search, engine
        self._features, self._fallbacks = features, fallbacks
        self._scored: dict[str, list[str]] = {}

    def decide(self, offset: int, size: int, arm: str | None) -> tuple[list[str], dict[str, str]]:
        """The order, at least down to this page, and the signals that say why."""
        release, search, engine, end = self._loaded.release, self._search, self._engine, offset + size
        if search.untouched or not engine:
            return engine, {}
        test, exploring = search.experiment(), release.exploration if search.known else None
        draw = exploring.draw(search.user_id, search.key, search.now.date()) if exploring else None
        # Most of a long list is never shown, and so need not be ordered.
        depth = end if draw is None and len(set(engine[:end])) == end else None
        order, why = self._ranked(release.champion, depth), {}
        control = engine if test and test.control is ENGINE_ORDER else order
        treatment = self._ranked(test.treatment, depth) if test else order
        differs = test and (test.expose_all or treatment[:end] != control[:end])
        # Hashing is the slow part, and most searches need none.
        if (order is not engine or differs or draw is not None) and search.held_back():
            return engine, {"holdback": str(release.id)} if order[:end] != engine[:end] else {}
        if test and differs and (arm := search.arm(test, arm)):
            order = treatment if arm == "treatment" else control
            # Both arms log it by one rule, on the first page that differs, which keeps them comparable.
            if treatment[:offset] == control[:offset]:
                why["exposure"] = f"{test.id}:{arm}"
        if exploring and draw is not None and min(size, len(order)) > 1:
            order, change = exploring.apply(order, search.key, size, draw)
            order = around(release.fixed, engine, order)
            why |= {} if offset else {"explore": change}
        return order, why

    def _ranked(self, ranking: Ranking, depth: int | None) -> list[str]:
        order, search, fixed = self._engine, self._search, self._loaded.release.fixed
        if name := ranking.model_file:
            order = self._scored[name] = self._scored.get(name) or self._by_model(name)
        if boosts := ranking.boosts.get(search.key):
            order = apply_boosts(order, boosts)
        if order is not self._engine:
            order = around(fixed, self._engine, list(dict.fromkeys(order)))
        pins = ranking.pins.get(pins_key(ranking.pins, search.key, search.segment))
        return apply_pins(order, pins, fixed, depth) if pins else order

    def _by_model(self, name: str) -> list[str]:
        """Whatever goes wrong, the search gets the engine's order."""
        files, search, docs, cause = self._loaded.files, self._search, self._engine, "model_not_loaded"
        try:
            if model := files.get(name):
                users = files.get(self._loaded.release.affinities_file or "", {})
                liked = users.get(user_key(search.user_id)) or users.get("", {})
                context = {"segment": search.segment or None, "now": search.now, "affinities": liked}
                scores = list(model.scores(search.key, docs, self._features, **context))
                return [docs[at] for at in sorted(range(len(docs)), key=scores.__getitem__, reverse=True)]
        except Exception as error:
            cause = "missing_feature" if isinstance(error, MissingFeature) else "model_failed"
            if not self._fallbacks[cause]:
                log.warning("The model could not score a search, which got the engine's order: %r", error)
        self._fallbacks[cause] += 1
        return docs
