"""The settings: a TOML file, then `CLICKLOOP_SECTION__KEY` from the environment."""

import difflib
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import Field, ValidationError, model_validator

from clickloop.errors import BadInput
from clickloop.settings.alerts import AlertSettings
from clickloop.settings.engine import EngineSettings
from clickloop.settings.fields import Section
from clickloop.settings.gate import (
    ExperimentSettings,
    ExplorationSettings,
    OverrideSettings,
    ReleaseSettings,
    SidecarSettings,
)
from clickloop.settings.judgments import JudgmentSettings
from clickloop.settings.machines import ComputeSettings, LedgerSettings, StorageSettings
from clickloop.settings.mining import AffinitySettings, BoostSettings, VocabularySettings
from clickloop.settings.signals import DatabaseSource, SignalSettings, UbiSource
from clickloop.settings.training import TrainingSettings

PREFIX = "CLICKLOOP_"
NAME_PATTERN = r"^[a-z][a-z0-9_]{0,39}$"


class Settings(Section):
    name: Annotated[str, Field(pattern=NAME_PATTERN)] = "clickloop"
    ledger: LedgerSettings = Field(default_factory=LedgerSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)
    signals: SignalSettings = Field(default_factory=SignalSettings)
    database: DatabaseSource = Field(default_factory=DatabaseSource)
    ubi: UbiSource = Field(default_factory=UbiSource)
    judgments: JudgmentSettings = Field(default_factory=JudgmentSettings)
    override: OverrideSettings = Field(default_factory=OverrideSettings)
    experiment: ExperimentSettings = Field(default_factory=ExperimentSettings)
    release: ReleaseSettings = Field(default_factory=ReleaseSettings)
    training: TrainingSettings = Field(default_factory=TrainingSettings)
    engine: EngineSettings = Field(default_factory=EngineSettings)
    sidecar: SidecarSettings = Field(default_factory=SidecarSettings)
    exploration: ExplorationSettings = Field(default_factory=ExplorationSettings)
    boosts: BoostSettings = Field(default_factory=BoostSettings)
    affinities: AffinitySettings = Field(default_factory=AffinitySettings)
    vocabulary: VocabularySettings = Field(default_factory=VocabularySettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    compute: ComputeSettings = Field(default_factory=ComputeSettings)

    def root(self, home: Path) -> Path:
        """Where the home's files are."""
        return self.storage.url or home

    def release_path(self, home: Path) -> Path:
        return self.release.path or self.root(home) / "release.json"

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
