"""The search engine that applies releases itself."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, SecretStr, model_validator

from clickloop.settings.fields import Location, Section, Url

NAME = r"^[\w][\w.-]*$"


class EngineSettings(Section):
    kind: Literal["solr", "opensearch", "elasticsearch"] | None = None
    url: Url | None = None
    index: Annotated[str, Field(pattern=NAME)] | None = None
    id_field: Annotated[str, Field(pattern=NAME)] | None = None
    connection: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    ca_bundle: Location | None = None
    timeout_seconds: PositiveFloat = 10
    lookup: Literal["search", "get"] = "search"
    feature_store: Annotated[str, Field(pattern=NAME)] | None = None
    query_parameter: Annotated[str, Field(pattern=r"^\w+$")] = "query"
    request: dict[str, Any] | None = None
    rerank_docs: Annotated[int, Field(ge=1, le=1000)] = 100

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if self.kind and not (self.index and (self.url or self.connection)):
            raise ValueError("`kind` needs `index`, and `url` or `connection`")
        if not self.kind and (self.url or self.connection or self.feature_store):
            raise ValueError("set `kind` to solr, opensearch or elasticsearch")
        if self.request and "{{query}}" not in str(self.request):
            raise ValueError("`request` must hold {{query}} where the user's text goes")
        return self
