"""The search engine that applies releases itself."""

from typing import Literal

from clickloop.settings.fields import Section


class EngineSettings(Section):
    kind: Literal["solr", "opensearch", "elasticsearch"] | None = None
