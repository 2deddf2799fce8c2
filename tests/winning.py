"""A loop whose labels are taken to have won, so that training can be tried with no experiment run first."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd

from clickloop.settings.training import TrainingSettings
from clickloop.steps import ingest, judgments, training
from clickloop.store import hops, releases
from clickloop.store.loop import Loop


@dataclass(frozen=True)
class Won:
    loop: Loop
    snapshot: hops.Output

    @property
    def judgments(self):
        return pd.read_parquet(self.snapshot.path / "judgments.parquet")

    def under(self, table=None, **settings):
        """The same loop with these training settings, and `table` as its feature table."""
        if table is not None:
            table.to_csv(settings.setdefault("features", self.loop.home / "features.csv"), index=False)
        chosen = self.loop.settings.model_copy(update={"training": TrainingSettings(**settings)})
        return replace(self.loop, settings=chosen)

    def scores(self, loop, table):
        table.to_csv(loop.home / "unseen.csv", index=False)
        training.score(loop, loop.home / "unseen.csv", loop.home / "scores.parquet")
        return pd.read_parquet(loop.home / "scores.parquet")["score"].to_numpy()


@contextmanager
def won(home, log, settings=""):
    home.mkdir(exist_ok=True)
    (home / "clickloop.toml").write_text(settings)
    with Loop.open(home) as loop:
        ingest.ingest(loop, [log])
        snapshot = judgments.judge(loop)
        with patch.object(releases, "last_win", return_value=SimpleNamespace(id="e1", snapshot=snapshot.id)):
            yield Won(loop, snapshot)
