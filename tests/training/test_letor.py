"""Simulated clicks on a poor ranker of MQ2008, whose published grades judge the result."""

import pandas as pd
import pytest

import letor
import winning
from clickloop.errors import Blocked
from clickloop.steps import training


@pytest.fixture(scope="module")
def parts(data):
    rows = letor.table(data)
    return rows[rows["fold"] < 3].drop(columns="fold"), rows[rows["fold"] >= 3]


@pytest.fixture(scope="module")
def win(parts, tmp_path_factory):
    home = tmp_path_factory.mktemp("letor")
    with winning.won(
        home, letor.write_log(home / "log.csv", parts[0], "f1", "mixed", 12_000, seed=7)
    ) as found:
        yield found


def test_clicks_teach_most_of_what_the_published_labels_do(win, parts):
    train, test = parts
    (labels := win.loop.home / "labels.csv").write_text(
        test[["query", "doc_id", "label"]].to_csv(index=False)
    )
    loop = win.under(pd.concat([train, test]).drop(columns="fold"), evaluation_labels=labels)
    model = training.train(loop)
    old, ours = letor.ndcg(test, test["f1"]), letor.ndcg(test, win.scores(loop, test))
    assert (ours - old) / (letor.ndcg(test, letor.published_scores(train, test)) - old) > 0.85
    assert model.summary["metrics"]["outside_ndcg_unseen"] == pytest.approx(ours, abs=0.003)
    assert model.summary["metrics"]["lift"] > 0
    # The log has no day before the window, and the table's `label` is no feature.
    assert model.summary["features"] == letor.FEATURES


def test_planted_leaks_are_refused_and_the_truth_itself_is_not(win, parts):
    rows, out = parts[0], win.loop.home / "out.csv"
    keys = rows[["query", "doc_id", "f1"]]
    for name, values in letor.leaks(rows, win.judgments, win.loop.home / "log.csv").items():
        with pytest.raises(Blocked, match=f"`{name}`"):
            training.export(win.under(keys.assign(**{name: values})), out)
    assert not out.exists()
    assert training.export(win.under(keys.assign(**{name: values}), leave_out=[name]), out)
    assert training.export(win.under(keys.assign(truth=rows["label"])), out)
