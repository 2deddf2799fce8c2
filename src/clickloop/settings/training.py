"""What the ranker learns from, and how it is served."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, SecretStr, model_validator

from clickloop.settings.fields import Location, OneOrMore, Section


class TrainingSettings(Section):
    features: Location | None = None
    features_url: SecretStr | None = None
    features_query: str | None = None
    catalog: Location | None = None
    query_embeddings: Location | None = None
    leave_out: Annotated[tuple[str, ...], OneOrMore] = ()
    labels: Literal["judgments", "clicks", "funnel"] = "judgments"
    confidence: Literal["pairs", "rows", "none"] = "pairs"
    position_bias: Literal["weights", "lightgbm"] = "weights"
    top: Annotated[int, Field(ge=2, le=100)] = 20
    evaluation_labels: Location | None = None
    serving: Literal["sidecar", "client", "engine"] | None = None
    max_age_days: PositiveInt = 90

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.features_url) != bool(self.features_query):
            raise ValueError("set `features_url` and `features_query` together")
        if sum(map(bool, (self.features, self.features_url, self.catalog))) > 1:
            raise ValueError("set only one of `features`, `features_url` and `catalog`")
        if self.query_embeddings and not self.catalog:
            raise ValueError("`query_embeddings` needs a `catalog` with an `embedding` column")
        return self
