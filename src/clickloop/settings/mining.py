"""Boosts, affinities and vocabulary."""

from pydantic import (
    PositiveFloat,
    PositiveInt,
)

from clickloop.settings.fields import Section


class BoostSettings(Section):
    enabled: bool = False
    half_life_days: PositiveFloat = 30


class AffinitySettings(Section):
    top: PositiveInt = 50


class VocabularySettings(Section):
    min_users: PositiveInt = 5
