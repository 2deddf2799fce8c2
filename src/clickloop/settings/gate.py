"""How challengers are chosen, tested and published."""

from typing import Annotated, Self

from pydantic import (
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)

from clickloop.settings.fields import LocationOrBucket, OneOrMore, Section, Url


class OverrideSettings(Section):
    confidence: Annotated[float, Field(gt=0.5, lt=1)] = 0.95
    never_queries: Annotated[tuple[str, ...], OneOrMore] = ()
    never_docs: Annotated[tuple[str, ...], OneOrMore] = ()


class ExperimentSettings(Section):
    min_days: PositiveInt = 7
    max_days: Annotated[int, Field(ge=1, le=366)] = 28
    alpha: Annotated[float, Field(gt=0, lt=0.5)] = 0.05
    first_share: Annotated[float, Field(gt=0, le=1)] = 0.2
    holdback_share: Annotated[float, Field(ge=0, le=0.5)] = 0.05
    guardrail_margin: PositiveFloat | None = None
    approval: bool = False
    verdict_url: Url | None = None
    verdict_token: SecretStr | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_days > self.max_days:
            raise ValueError(f"min_days ({self.min_days}) is above max_days ({self.max_days})")
        return self


class ReleaseSettings(Section):
    path: LocationOrBucket | None = None
    webhook_url: Url | None = None
    webhook_token: SecretStr | None = None
    webhook_timeout_seconds: PositiveFloat = 10


class ExplorationSettings(Section):
    share: Annotated[float, Field(ge=0, le=0.5)] = 0.02
    shuffled: Annotated[float, Field(ge=0, le=1)] = 0.25
    slot: Annotated[int, Field(ge=1, le=100)] = 3
    top: Annotated[int, Field(ge=2, le=20)] = 4
    theta: Annotated[float, Field(ge=0, le=1)] = 0.0
    examines: PositiveFloat = 5
    budget: Annotated[float, Field(gt=0, le=1)] = 0.01


class SidecarSettings(Section):
    token: SecretStr | None = None
    max_body_mb: PositiveFloat = 16
    max_requests_per_second: PositiveInt = 10_000
