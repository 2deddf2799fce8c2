"""Training and serving in a simulated store, where the effect of each feature is known."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file

import logs
import stores
import winning
from clickloop.errors import BadInput, Blocked
from clickloop.steps import training
from clickloop.store import hops
from clickloop_client.features import HISTORY, MissingFeature
from clickloop_client.model import Model

STORE = stores.Store()
# Noon on the window's last day.
NOBODY = {"segment": None, "now": datetime.fromisoformat(logs.at(stores.DAYS - 1)), "affinities": {}}
ASKED = STORE.rows["query"].unique()


def opened(home, store=STORE, **how):
    home.mkdir(exist_ok=True)
    return winning.won(home, store.write_log(home / "log.csv", **how), stores.SETTINGS)


@pytest.fixture(scope="module")
def win(tmp_path_factory):
    with opened(tmp_path_factory.mktemp("store")) as found:
        yield found


def served(model):
    return Model((model.path / "served.json").read_bytes())


def exported(loop):
    training.export(loop, out := loop.home / "set.parquet")
    return pd.read_parquet(out)


def agreement(scores, column):
    """The mean correlation within a query."""
    return (
        STORE.rows.assign(score=scores)
        .groupby("query")
        .apply(lambda rows: rows["score"].corr(rows[column]))
        .mean()
    )


def test_history_teaches_what_no_feature_shows_and_costs_nothing_where_there_is_none(win):
    with_history = training.train(loop := win.under(STORE.table))
    known = win.scores(loop, STORE.table)
    unseen = win.scores(loop, STORE.table.assign(query="new", doc_id="new"))
    training.train(loop := win.under(STORE.table, leave_out=HISTORY))
    without = win.scores(loop, STORE.table)
    assert agreement(known, "appeal") > agreement(without, "appeal") + 0.1 > 0.8
    assert agreement(unseen, "appeal") > agreement(without, "appeal") - 0.01
    card = json.loads((with_history.path / "card.json").read_text())
    assert card == with_history.summary
    assert (card["snapshot"], card["experiment"], card["feature_source"]) == (win.snapshot.id, "e1", "table")
    assert sum(card["importances"].values()) == pytest.approx(1)
    assert card["importances"]["match"] > card["importances"]["rating"] > card["importances"]["price"]
    assert card["metrics"]["lift"] > card["metrics"]["cold_lift"] > 0


def test_the_windows_clicks_change_the_labels_and_no_feature(win, tmp_path):
    first = exported(win.under(STORE.table))
    with opened(tmp_path, window_seed=1) as other:
        second = exported(other.under(STORE.table))
    assert first["label"].ne(second["label"]).all()
    pd.testing.assert_frame_equal(first.drop(columns="label"), second.drop(columns="label"))
    assert first[list(HISTORY)].nunique().min() > 20


def test_the_same_inputs_in_another_order_give_the_same_bytes(win, tmp_path):
    model = training.train(loop := win.under(STORE.table))
    assert training.train(loop).id == model.id
    signals = pd.read_csv(win.loop.home / "log.csv", dtype=str).sample(frac=1, random_state=0)
    signals.to_csv(tmp_path / "log.csv", index=False)
    with winning.won(tmp_path, tmp_path / "log.csv", stores.SETTINGS) as other:
        again = training.train(other.under(STORE.table[::-1]))
    assert (again.path / "served.json").read_bytes() == (model.path / "served.json").read_bytes()


def test_history_leaves_out_queries_that_few_users_typed(tmp_path):
    with opened(tmp_path, searches=1500) as win:
        document = (training.train(loop := win.under(STORE.table)).path / "served.json").read_text()
        rows = exported(loop)
    signals = pd.read_csv(tmp_path / "log.csv").query("type == 'query'")
    late = signals["query_id"] % stores.DAYS >= 4
    earlier, latest = (signals[days].groupby("target")["user_id"].nunique() for days in (~late, late))
    assert latest.min() < 5
    assert {query for query in ASKED if f'"{query}"' in document} == set(latest.index[latest >= 5])
    assert set(rows["qid"][rows["loop_pair_ctr"] != 1]) == set(earlier.index[earlier >= 5]) & set(rows["qid"])


def test_a_catalog_gives_the_same_features_in_training_and_live_and_new_documents_work(win):
    STORE.catalog.assign(notes="from secretsupplier").to_csv(
        path := win.loop.home / "catalog.csv", index=False
    )
    trained = training.train(loop := win.under(catalog=path, leave_out=(*HISTORY, "price", "notes")))
    assert not re.search('"price"|secretsupplier', (trained.path / "served.json").read_text())
    model, rows = served(trained), exported(loop)
    booster = lightgbm.Booster(model_file=trained.path / "model.txt")
    live = [model.scores(query, list(own["doc_id"]), None, **NOBODY) for query, own in rows.groupby("qid")]
    assert np.concatenate(live).tolist() == booster.predict(rows[model.features].to_numpy()).tolist()
    assert np.concatenate(live).tolist() == win.scores(loop, rows[["qid", "doc_id"]]).tolist()
    from_fields = agreement(win.scores(loop, STORE.table[["query", "doc_id"]]), "appeal")
    assert from_fields > 0.8 * agreement(0.3 * STORE.rows["match"] + 0.06 * STORE.rows["rating"], "appeal")

    new = {color: {"title": f"{color} Lamp", "category": "lamp", "rating": 3} for color in ("Red", "Blue")}
    red, blue, _ = model.scores("red lamp", [*new, "unknown"], new, **NOBODY)
    assert red > blue
    low, high = (model.scores("lamp", ["0001"], [{"rating": value}], **NOBODY) for value in (1, 5))
    assert low < high
    with pytest.raises(MissingFeature):
        model.scores("lamp", ["unknown"], None, **NOBODY)


def test_live_scores_are_those_of_the_score_command_from_any_thread(win):
    # Settings that are put back give the earlier model, which is then the one that scores.
    for top in (11, 12, 11):
        model = served(
            training.train(loop := win.under(STORE.table, top=top, leave_out=["price"] * (top == 12)))
        )
    table = STORE.table.assign(rating=STORE.table["rating"].where(STORE.table.index % 7 > 0))

    def live(group):
        query, rows = group
        given = {row["doc_id"]: {k: v for k, v in row.items() if v == v} for row in rows.to_dict("records")}
        return model.scores(query, list(given), given, **NOBODY)

    with ThreadPoolExecutor(4) as pool:
        scores = np.concatenate(list(pool.map(live, table.groupby("query", sort=False))))
    assert scores.tolist() == win.scores(loop, table).tolist()
    with pytest.raises(MissingFeature, match="rating"):
        model.scores("lamp", ["a", "b"], [{"match": 1, "price": 2}, None], **NOBODY)
    with pytest.raises(BadInput, match="lacks the column rating"):
        win.scores(loop, table.drop(columns="rating"))


def test_a_loaded_model_starts_no_threads_that_a_fork_would_lose(win):
    script = """if True:
        import datetime, os, sys
        from clickloop_client.model import Model
        before = len(os.listdir("/proc/self/task"))
        model = Model(open(sys.argv[1], "rb").read())
        given = [dict.fromkeys(model.features, 1)] * 2000
        model.scores("q", ["d"] * 2000, given, segment=None, now=datetime.datetime.now(), affinities={})
        assert len(os.listdir("/proc/self/task")) == before"""
    path = training.train(win.under(STORE.table)).path / "served.json"
    subprocess.run(
        [sys.executable, "-c", script, path], check=True, env=os.environ | {"OMP_NUM_THREADS": "4"}
    )


@pytest.mark.parametrize(
    "settings",
    [{"confidence": "rows"}, {"confidence": "none"}, {"labels": "clicks", "position_bias": "lightgbm"}],
    ids=str,
)
def test_lambdamart_learns_too(win, settings):
    model = training.train(loop := win.under(STORE.table, **settings))
    assert "objective=lambdarank" in (model.path / "model.txt").read_text()
    assert agreement(win.scores(loop, STORE.table), "appeal") > 0.7


def test_exports_hold_the_winning_grades(win):
    loop = win.under(STORE.table, leave_out=HISTORY)
    counts = {training.export(loop, loop.home / name) for name in ("set.csv", "set.txt")}
    rows = pd.read_csv(loop.home / "set.csv", dtype={"doc_id": str})
    assert (list(rows), counts) == (
        ["qid", "doc_id", "label", "match", "rating", "price"],
        {len(win.judgments)},
    )
    grades = rows.merge(win.judgments.rename(columns={"query": "qid"}))["grade"]
    assert list(rows["label"]) == pytest.approx(list(grades))
    values, levels, qids = load_svmlight_file(str(loop.home / "set.txt"), query_id=True)
    assert values.toarray() == pytest.approx(rows.iloc[:, 3:].to_numpy())
    assert (set(levels), list(qids)) == ({0, 1, 2, 3, 4}, list(rows["qid"].factorize()[0] + 1))
    with pytest.raises(BadInput, match="ranklib"):
        training.export(loop, loop.home / "set.csv", "xml")
    with pytest.raises(BadInput, match="leave_out names ratng"):
        training.export(win.under(STORE.table, leave_out="ratng"), loop.home / "set.csv")


def test_features_of_the_query_alone_are_refused(win):
    table = STORE.table[["query", "doc_id"]].assign(length=STORE.table["query"].str.len())
    with pytest.raises(Blocked, match="No feature varies"):
        training.train(win.under(table, leave_out=HISTORY))


def test_searches_teach_tastes_and_segments_and_store_no_user(tmp_path):
    with opened(tmp_path, searches=20_000, tastes=True) as win:
        trained = training.train(loop := win.under(STORE.table, labels="funnel"))
        assert set(exported(loop)["label"]) == {0, 1, 3}
    model = served(trained)

    def scores(prices, **who):
        given = [{"match": 1, "rating": 3, "price": price} for price in prices]
        return model.scores("new", ["a", "b"], given, **NOBODY | who)

    assert [np.argmax(scores((20, 90), segment=name)) for name in ("phone", "desk")] == [0, 1]
    assert [np.argmax(scores((50, 50), affinities={doc: 1})) for doc in "ab"] == [0, 1]
    for path in (*tmp_path.glob("store/training_set/*/*"), *trained.path.iterdir()):
        text = pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text()
        assert "user-" not in text


def test_a_model_worse_than_the_engine_is_blocked_and_kept(tmp_path):
    store = stores.Store(well=True)
    with opened(tmp_path, store, shuffled=0.2) as win:
        loop = win.under(store.table[["query", "doc_id", "price"]])
        with pytest.raises(Blocked, match="without their history the model ranks significantly worse"):
            training.train(loop)
        [blocked] = hops.history(loop, hops.Hop.MODEL)
        assert json.loads((blocked.path / "card.json").read_text())["metrics"]["cold_lift"] < 0
        assert (training.models(loop), training.due(loop)) == ([], False)
        assert training.due(win.under(store.rows[["query", "doc_id", "appeal"]]))


def test_the_snapshot_still_trains_once_its_signals_are_gone(tmp_path):
    with opened(tmp_path, searches=3000) as win:
        hops.delete(win.loop, hops.history(win.loop, hops.Hop.SIGNALS))
        shutil.rmtree(tmp_path / "store/signals")
        model = training.train(loop := win.under(STORE.table, labels="clicks"))
        assert (model.summary["labels"], model.summary["history_days"]) == ("judgments", 0)
        assert "not checked" in model.warnings[0]
        assert agreement(win.scores(loop, STORE.table), "appeal") > 0.6
