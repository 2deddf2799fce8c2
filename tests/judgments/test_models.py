"""Simulated users with known parameters."""

import zlib
from functools import partial

import numpy as np
import pandas as pd
import pytest

import clicklogs
from clickloop.judgments import evaluation, snapshot

RECIPE = 'model = "sdbn"\nprior = [15, 20]\nclicks = "any"'
WORLD = clicklogs.random_world(60)


@pytest.fixture
def judge(cli, configure):
    def build(settings="", log=None):
        configure(f"[judgments]\n{settings}")
        if log:
            cli("ingest", log)
        summary = cli("judge", "--out", "j.parquet", "--json").json
        return pd.read_parquet("j.parquet"), summary

    return build


@pytest.mark.parametrize(
    ("model", "users"),
    [
        ("ctr", partial(clicklogs.position_based, bias=0)),
        ("cascade", partial(clicklogs.cascading, patience=1, satisfaction=1)),
        ("pbm", clicklogs.position_based),
        ("dbn", clicklogs.cascading),
    ],
)
def test_each_model_recovers_a_simulation_of_itself(judge, model, users):
    log = clicklogs.write("log.csv", WORLD, users, 40_000, shuffled=0.5, zipf=0)
    judgments, summary = judge(f'model = "{model}"', log)
    error = clicklogs.as_matrix(judgments, WORLD) - WORLD.attractive
    assert abs(error.mean()) < 0.01
    assert error.std() < 0.045
    assert 0.85 < clicklogs.coverage(judgments, WORLD) < 0.95
    if model == "pbm":
        assert summary["parameters"]["examination"] == pytest.approx(1 / np.arange(1, 11), rel=0.1)
    if model == "dbn":
        assert summary["parameters"]["continuation"] == pytest.approx(0.9, abs=0.015)
        assert summary["parameters"]["satisfaction"] == pytest.approx(0.7, abs=0.03)


def test_sdbn_recovers_users_who_read_on_until_they_are_satisfied(judge):
    world = clicklogs.World(np.random.default_rng(0).uniform(0.3, 0.9, (40, 10)))
    users = partial(clicklogs.cascading, patience=1, satisfaction=0.8)
    judgments, _ = judge(
        'model = "sdbn"', clicklogs.write("log.csv", world, users, 30_000, shuffled=1, zipf=0)
    )
    error = clicklogs.as_matrix(judgments, world) - world.attractive
    assert abs(error.mean()) < 0.01
    assert error.std() < 0.045


def test_propensities_have_intervals_where_lists_vary_and_are_unidentified_where_not(judge, cli):
    _, summary = judge(log=clicklogs.write("log.csv", WORLD, clicklogs.position_based, 10_000))
    assert summary["propensities"] == {"all_traffic": [None] * 10, "interventions": [None] * 10}
    assert "unidentified" in cli("judge").out
    shuffled = pd.read_csv(
        clicklogs.write("log.csv", WORLD, clicklogs.position_based, 20_000, shuffled=0.5, seed=1)
    )
    shuffled.assign(query_id=-1 - shuffled["query_id"], user_id=-1 - shuffled["user_id"]).to_csv("more.csv")
    for ranks in judge(log="more.csv")[1]["propensities"].values():
        errors = [
            abs(rank["value"] - 1 / n) / (rank["high"] - rank["low"]) for n, rank in enumerate(ranks[1:], 2)
        ]
        assert np.median(errors) < 0.5
        assert ranks[9]["high"] < 0.13


@pytest.mark.parametrize(
    ("users", "model"),
    [(clicklogs.position_based, "pbm"), (clicklogs.cascading, "dbn"), (clicklogs.mixed, "dbn")],
)
def test_the_default_picks_its_model_and_beats_the_recipe_over_a_poor_ranker(judge, data, users, model):
    world = clicklogs.mq2008(data)
    default, summary = judge(log=clicklogs.write("log.csv", world, users, 10_000))
    assert (summary["model"], "pairs of clicks" in summary["why"]) == (model, True)
    default, recipe = (
        clicklogs.ndcg(clicklogs.as_matrix(rows, world), world) for rows in (default, judge(RECIPE)[0])
    )
    assert default > recipe


def test_on_clara2_a_quarter_of_the_users_beat_the_recipe_on_all_of_them(judge, data):
    labels = pd.read_csv(data / "clara2/labels.csv", dtype={"doc_id": str}).rename(columns={"grade": "label"})

    def ndcg(judgments):
        rows = labels.merge(judgments, how="left")
        return evaluation.per_query(rows, rows["grade"].fillna(-1))["ndcg@5"].mean()

    signals = pd.read_csv(data / "clara2/signals.csv.gz", dtype=str)
    quarter = signals["user_id"].map(lambda user: zlib.crc32(user.encode()) % 4 == 0)
    signals[quarter].to_csv("quarter.csv")
    signals[~quarter].to_csv("rest.csv")
    default = ndcg(judge("window_days = 90", "quarter.csv")[0])
    assert (
        default > ndcg(judge(f"window_days = 90\n{RECIPE}", "rest.csv")[0]) == pytest.approx(0.76, abs=0.01)
    )


def test_a_window_fitted_in_groups_recovers_the_truth_as_well_as_one_fitted_whole(judge, monkeypatch):
    world = clicklogs.random_world(400)
    log = clicklogs.write("log.csv", world, clicklogs.position_based, 60_000, shuffled=0.5, zipf=0)
    (whole, summary), (counted, _) = judge("", log), judge(RECIPE)
    monkeypatch.setattr(snapshot, "GROUP_CELLS", 100_000)
    (grouped, parts), (counted_in_groups, _) = judge("depth = 49"), judge(f"depth = 49\n{RECIPE}")
    assert (summary["groups"], parts["groups"], parts["model"]) == (1, 4, "pbm")
    pd.testing.assert_frame_equal(counted_in_groups, counted)
    errors = [(clicklogs.as_matrix(one, world) - world.attractive).std() for one in (whole, grouped)]
    assert errors[1] < 1.03 * errors[0]
    assert 0.85 < clicklogs.coverage(grouped, world) < 0.95


def test_a_query_whose_lists_hardly_repeat_is_fitted_on_a_fair_sample(judge, monkeypatch):
    world = clicklogs.random_world(2)
    log = clicklogs.write("log.csv", world, clicklogs.position_based, 12_000, shuffled=1, zipf=0)
    (whole, _), (counted, _) = judge('model = "ctr"', log), judge(RECIPE)
    monkeypatch.setattr(snapshot, "LISTS_A_QUERY", 2000)
    (sampled, _), (still_counted, _) = judge('model = "ctr"\ndepth = 49'), judge(f"depth = 49\n{RECIPE}")
    assert sampled["examines"].between(1000, 2200).all() and whole["examines"].min() > 3000
    assert sampled["grade"].to_numpy() == pytest.approx(whole["grade"].to_numpy(), abs=0.04)
    pd.testing.assert_frame_equal(still_counted, counted)


def test_the_sample_of_lists_keeps_the_share_of_searches_that_scrolled_deep(loop):
    with loop.sql() as sql:
        sql.db.execute(
            "create table lists as select n * 100 + reach as list, 'q' as query, n::varchar as results, "
            "reach, if(reach = 3, 9, 1) as searches "
            "from range(100) as orders (n), (values (3), (20)) as depths (reach)"
        )
        sql.table("judgments/surplus_lists", most=100, textbook=False)
        kept = "select reach, sum(searches) from lists anti join surplus_lists using (list) group by 1"
        assert dict(sql.db.execute(kept).fetchall()) == {3: 450, 20: 50}
