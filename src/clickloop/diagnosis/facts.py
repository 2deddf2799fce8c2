"""Everything that the symptoms are judged on."""

from dataclasses import dataclass
from datetime import date

from clickloop.diagnosis.coverage import Coverage
from clickloop.diagnosis.log import Log
from clickloop.diagnosis.window import Grades, Window
from clickloop.settings.judgments import JudgmentSettings
from clickloop.store.days import Day
from clickloop.store.experiments import OVERRIDE, Experiment, Ranking


@dataclass(frozen=True)
class Facts:
    """`grades` and `coverage` are text where they could not be measured: what is missing."""

    settings: JudgmentSettings
    signals: int
    set_aside: dict[str, int]
    days: tuple[Day, ...]
    window_days: tuple[date, ...]
    log: Log
    window: Window
    grades: Grades | str
    coverage: Coverage | str
    experiments: tuple[Experiment, ...]
    champion: Ranking

    @property
    def decided(self) -> tuple[Experiment, ...]:
        """The finished experiments that tested labels, as opposed to a model or boosts."""
        return tuple(one for one in self.experiments if one.verdict and one.challenger == OVERRIDE)
