"""What one arm's users get."""

from dataclasses import dataclass, field

from clickloop.experiments.override import Pins
from clickloop.store.hops import Output


@dataclass(frozen=True)
class Served:
    """The model orders the engine's results, boosts multiply their scores, and then pins go first."""

    pins: Pins = field(default_factory=dict)
    boosts: dict[str, dict[str, float]] = field(default_factory=dict)
    model: Output | None = None
