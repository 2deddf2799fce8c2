"""Where signals come from, and how they are read."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    model_validator,
)

from clickloop.settings.fields import LocationOrBucket, OneOrMore, Section, Url


class ColumnMapping(Section):
    """A team's own column names. The fields that are set say what one row is."""

    query_id: Annotated[tuple[str, ...], OneOrMore, Field(min_length=1)] = ("query_id",)
    timestamp: str = "timestamp"
    user_id: str = "user_id"
    day: date | None = None
    type: str = "type"
    target: str = "target"
    value: str | None = None
    query: str | None = None
    segment: str | None = None
    results: str | None = None
    doc_id: str | None = None
    rank: str | None = None
    actions: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if bool(self.query) != (bool(self.results) != bool(self.doc_id)) or bool(self.doc_id) != bool(
            self.rank
        ):
            raise ValueError(
                "name `query` and `results` for one row per search, "
                "or `query`, `doc_id` and `rank` for one row per shown result"
            )
        return self


class DatabaseSource(Section):
    url: SecretStr | None = None
    table: str | None = None
    query: str | None = None

    @model_validator(mode="after")
    def _one_relation(self) -> Self:
        if self.url and bool(self.table) == bool(self.query):
            raise ValueError("set either `table` or `query`")
        return self


class UbiSource(Section):
    url: Url | None = None
    indices: tuple[str, ...] = ("ubi_queries", "ubi_events")
    applications: Annotated[tuple[str, ...], OneOrMore] = ()


class SignalSettings(Section):
    files: Annotated[tuple[LocationOrBucket, ...], OneOrMore] = ()
    settle_seconds: NonNegativeInt = 60
    mappings: tuple[ColumnMapping, ...] = ()
    date_order: Literal["day_first", "month_first"] | None = None
    types: dict[str, str] = Field(default_factory=dict)
    anonymous_ids: tuple[str, ...] = ("anonymous", "guest", "null", "none", "undefined", "unknown", "-")
    bot_searches_per_day: PositiveInt = 500
    visit_gap_minutes: PositiveInt = 30
    retention_days: PositiveInt | None = None
