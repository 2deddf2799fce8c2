"""The settings: a TOML file, then `CLICKLOOP_SECTION__KEY` from the environment."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from clickloop.errors import BadInput

PREFIX = "CLICKLOOP_"
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,39}$"


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or ".") / path.expanduser()


def _http(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("http://", "https://")):
        raise ValueError("it must start with http:// or https://")
    return url


OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Location = Annotated[Path, AfterValidator(_beside_settings)]
Url = Annotated[SecretStr, AfterValidator(_http)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class LedgerSettings(Section):
    url: SecretStr | None = None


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
    actions: dict[str, str] = {}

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
    files: Annotated[tuple[Location, ...], OneOrMore] = ()
    settle_seconds: NonNegativeInt = 60
    mappings: tuple[ColumnMapping, ...] = ()
    date_order: Literal["day_first", "month_first"] | None = None
    types: dict[str, str] = {}
    anonymous_ids: tuple[str, ...] = ("anonymous", "guest", "null", "none", "undefined", "unknown", "-")
    bot_searches_per_day: PositiveInt = 500
    visit_gap_minutes: PositiveInt = 30
    retention_days: PositiveInt | None = None


class JudgmentSettings(Section):
    model: Literal["auto", "ctr", "cascade", "sdbn", "pbm", "dbn"] = "auto"
    prior: tuple[PositiveFloat, PositiveFloat] | Literal["fitted"] = "fitted"
    clicks: Literal["uncontradicted", "any", "confirmed"] = "uncontradicted"
    window_days: Annotated[int, Field(ge=1, le=3660)] = 28
    half_life_days: PositiveFloat | None = None
    depth: Annotated[int, Field(ge=1, le=1000)] = 50
    segments: bool = True
    catalog: Location | None = None
    short_dwell_seconds: PositiveFloat = 10
    long_dwell_seconds: PositiveFloat = 30

    @property
    def textbook(self) -> bool:
        """The published recipe, to the letter: clicks alone, at any depth, and a vote for every search."""
        return self.model == "sdbn" and self.prior != "fitted" and self.clicks == "any"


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
    path: Location | None = None
    webhook_url: Url | None = None
    webhook_token: SecretStr | None = None
    webhook_timeout_seconds: PositiveFloat = 10


class TrainingSettings(Section):
    features: Location | None = None


class ComputeSettings(Section):
    memory_mb: Annotated[int, Field(ge=512)] = 2000


class Settings(Section):
    name: Annotated[str, Field(pattern=NAME_PATTERN)] = "clickloop"
    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
    signals: SignalSettings = Field(default_factory=SignalSettings)
    database: DatabaseSource = Field(default_factory=DatabaseSource)
    ubi: UbiSource = Field(default_factory=UbiSource)
    judgments: JudgmentSettings = Field(default_factory=JudgmentSettings)
    override: OverrideSettings = Field(default_factory=OverrideSettings)
    experiment: ExperimentSettings = Field(default_factory=ExperimentSettings)
    release: ReleaseSettings = Field(default_factory=ReleaseSettings)
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    compute: ComputeSettings = Field(default_factory=ComputeSettings)

    @model_validator(mode="after")
    def _keeps_what_the_loop_reads(self) -> Self:
        needed = max(self.judgments.window_days, self.experiment.max_days)
        if (self.signals.retention_days or needed) < needed:
            raise ValueError(f"signals.retention_days must cover the window and an experiment: {needed} days")
        return self


def default_home() -> Path:
    return Path(os.environ.get(f"{PREFIX}HOME") or ".clickloop").expanduser().absolute()


def load(home: Path) -> Settings:
    """Relative paths in the settings start from the folder of the settings file."""
    named = os.environ.get(f"{PREFIX}SETTINGS")
    path = Path(named).expanduser().absolute() if named else home / "clickloop.toml"
    try:
        values = tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
    except (OSError, ValueError) as error:
        raise BadInput(f"The settings in {path} cannot be read: {error}.") from error
    _override(values, os.environ)
    try:
        return Settings.model_validate(values, context=path.parent)
    except ValidationError as error:
        faults = " ".join(_explain(fault) for fault in error.errors())
        raise BadInput(f"{faults} Settings come from {path} and from {PREFIX}* variables.") from None


def _override(values: dict[str, Any], environment: Mapping[str, str]) -> None:
    for variable, text in environment.items():
        *sections, key = variable.removeprefix(PREFIX).lower().split("__")
        if variable.startswith(PREFIX) and text and (sections or key == "name"):
            table = values
            try:
                for section in sections:
                    table = table.setdefault(section, {})
                table[key] = json.loads(text) if text.startswith(("[", "{")) else text
            except (ValueError, TypeError, AttributeError) as error:
                raise BadInput(f"{variable} cannot be applied: {error}.") from None


def _explain(fault: Mapping[str, Any]) -> str:
    key = ".".join(
        part
        for part in fault["loc"]
        if str(part).isidentifier() or (fault["type"] == "extra_forbidden" and isinstance(part, str))
    )
    if fault["type"] != "extra_forbidden":
        return f"Invalid setting {key}".rstrip() + f": {fault['msg'].removeprefix('Value error, ')}."
    if isinstance(fault["input"], dict) and fault["input"]:
        key += f".{next(iter(fault['input']))}"
    return f"Unknown setting {key}. Did you mean {difflib.get_close_matches(key, keys(), 1, 0)[0]}?"


def keys(section: type[Section] = Settings) -> list[str]:
    """Every dotted key."""
    found = []
    for name, field in section.model_fields.items():
        inner: Any = (*get_args(field.annotation), field.annotation)[0]
        nested = isinstance(inner, type) and issubclass(inner, Section)
        found += [f"{name}.{key}" for key in keys(inner)] if nested else [name]
    return found
