"""What the chart components draw. `templates/components.html` turns these into SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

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


@dataclass(frozen=True)
class Lines:
    """Values by day. The first series is the subject, and `band` its interval. `events` mark days."""

    title: str
    caption: str
    days: Sequence[date]
    series: Mapping[str, Sequence[float]]
    write: Callable[[float], str]
    band: Sequence[tuple[float, float]] = ()
    events: Mapping[date, str] = field(default_factory=dict)
    holds: Sequence[float] = ()
    width: int = 480

    @cached_property
    def ticks(self) -> list[float]:
        """Round values that span everything drawn, and whatever the axis `holds` besides."""
        values = [value for group in (*self.series.values(), *self.band, self.holds) for value in group]
        least = max(max(values) - min(values), 0.04) / 7
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(size * unit for size in (1, 2, 5, 10) if size * unit >= least)
        low, high = math.floor(min(values) / step + 1e-9), math.ceil(max(values) / step - 1e-9)
        return [number * step for number in range(min(low, high - 1), high + 1)]

    @cached_property
    def span(self) -> tuple[date, int]:
        """The first day, and the days from it to the last. A promotion follows the last day that it saw."""
        last = max(self.days[-1], *(day for day in self.events if (day - self.days[-1]).days <= 1), date.min)
        return self.days[0], (last - self.days[0]).days

    @property
    def labelled(self) -> list[date]:
        first, length = self.span
        return [first + timedelta(n) for n in range(0, length + 1, length // (self.width // 80) + 1)]

    @property
    def marked(self) -> dict[date, str]:
        """Where marks would crowd, only the later keeps its name."""
        first, length = self.span
        shown = sorted((day for day in self.events if 0 <= (day - first).days <= length), reverse=True)
        marks, edge = {}, math.inf
        for day in shown:
            marks[day] = self.events[day] if self.x(day) <= edge else ""
            edge = self.x(day) - 60 if marks[day] else edge
        return marks

    def x(self, day: date) -> float:
        first, length = self.span
        return round(58 + (self.width - 88) * ((day - first).days / length if length else 0.5), 1)

    def y(self, value: float) -> float:
        return round(170 - 146 * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1)

    def points(self, values: Sequence[float]) -> list[str]:
        return [f"{self.x(day)},{self.y(value)}" for day, value in zip(self.days, values, strict=True)]

    @property
    def outline(self) -> list[str]:
        lows, highs = zip(*self.band, strict=True)
        return self.points(highs) + self.points(lows)[::-1]
