"""Boosts, affinities and vocabulary."""

from typing import Annotated

from pydantic import AfterValidator, Field, PositiveInt

from clickloop.settings.fields import Section

Weight = Annotated[float, Field(ge=-1e6, le=1e6)]
Window = Annotated[int, Field(ge=1, le=3660)]

WEIGHTS = {
    "click": 1.0,
    "add_to_cart": 10.0,
    "purchase": 25.0,
    "skip": -1.0,
    "thumbs_down": -10.0,
    "remove_from_cart": -10.0,
    "return": -25.0,
    # Not a logged type: a result that was left alone above one that was clicked.
    "passed_over": 0.0,
    **dict.fromkeys(("thumbs_up", "copy", "regenerate", "hover", "view", "play"), 0.0),
}


def _over_defaults(own: dict[str, float]) -> dict[str, float]:
    if unknown := own.keys() - WEIGHTS.keys():
        raise ValueError(f"`{min(unknown)}` is none of: {', '.join(WEIGHTS)}")
    return WEIGHTS | own


class BoostSettings(Section):
    enabled: bool = False
    half_life_days: Annotated[float, Field(ge=0.01)] = 30
    weights: Annotated[dict[str, Weight], AfterValidator(_over_defaults)] = WEIGHTS
    min_users: PositiveInt = 3
    max_queries: Annotated[int, Field(ge=1, le=1_000_000)] = 2000
    max_factor: Annotated[float, Field(gt=1, le=100)] = 2


class AffinitySettings(Section):
    top: Annotated[int, Field(ge=1, le=500)] = 20
    window_days: Window = 180


class VocabularySettings(Section):
    min_users: Annotated[int, Field(ge=2)] = 5
    window_days: Window = 180
