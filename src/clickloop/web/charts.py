"""What the chart components draw. `templates/components.html` turns these into SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

LABELS = 10


@dataclass(frozen=True)
class Bar:
    """`tone` is a CSS class, and `mark` a value to compare with, drawn as a tick."""

    label: str
    value: float
    tone: str = ""
    mark: float | None = None


@dataclass(frozen=True)
class Bars:
    title: str
    caption: str
    bars: Sequence[Bar]
    write: Callable[[float], str] = "{:,.0f}".format

    @property
    def top(self) -> float:
        """A round value at or above every bar and mark."""
        highest = max((max(bar.value, bar.mark or 0) for bar in self.bars), default=0) or 1
        unit = 10.0 ** math.floor(math.log10(highest))
        return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= highest)

    @property
    def label_every(self) -> int:
        """Long labels, such as dates, need more room."""
        longest = max((len(bar.label) for bar in self.bars), default=0)
        return math.ceil(len(self.bars) / (LABELS if longest < 5 else LABELS / 2)) or 1
