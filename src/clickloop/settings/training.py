"""What the ranker learns from, and how it is served."""

from typing import Literal

from pydantic import (
    PositiveInt,
)

from clickloop.settings.fields import Location, Section


class TrainingSettings(Section):
    features: Location | None = None
    serving: Literal["sidecar", "client", "engine"] | None = None
    max_age_days: PositiveInt = 90
