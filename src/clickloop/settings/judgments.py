"""How signals become judgments."""

from typing import Annotated, Literal

from pydantic import (
    Field,
    PositiveFloat,
)

from clickloop.settings.fields import Location, Section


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
