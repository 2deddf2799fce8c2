import json
import math
from datetime import date

import pandas as pd
import pytest

from clickloop.simulation import Shop
from clickloop.simulation.catalog import relevance

DAY = date(2026, 3, 2)


@pytest.fixture(scope="module")
def shop():
    return Shop()


def serve(shop, folder, day=DAY, searches=3000):
    out = folder / f"{day}.csv"
    shop.write_day(day, folder / "release.json", out, searches)
    return pd.read_csv(out, dtype={"target": str})


def truth(shop):
    return pd.DataFrame(
        [
            (query.text, doc, relevance(query, shop.products[doc]), rank, weight)
            for query, weight in shop.popularity.items()
            for rank, doc in enumerate(shop.candidates(query), 1)
        ],
        columns=["query", "doc_id", "relevance", "rank", "weight"],
    )


def publish(folder, champion=None, challenger=None):
    experiment = challenger and {
        "id": "e1",
        "salt": "salt",
        "starts": "2026-03-01T00:00:00+00:00",
        "ends": "2026-03-29T00:00:00+00:00",
        "share": 1,
        "expose_all": False,
        "pins": challenger,
    }
    release = {"format": 1, "id": "r1", "champion": {"pins": champion or {}}, "experiment": experiment}
    release |= {"holdback": {"salt": "", "share": 0}, "fixed": [], "anonymous_ids": []}
    (folder / "release.json").write_text(json.dumps(release))
    return folder / "release.json"


def pins(shop, best_first):
    ordered = truth(shop).sort_values("relevance", ascending=not best_first)
    return ordered.groupby("query").doc_id.agg(list).to_dict()


def test_a_day_is_six_columns_with_one_list_for_each_search(shop, tmp_path):
    log = serve(shop, tmp_path, searches=500)
    assert list(log.columns) == ["query_id", "timestamp", "user_id", "type", "target", "value"]
    assert set(log.type) == {"query", "results", "click", "dwell", "add_to_cart", "purchase"}
    assert set(log[log.type == "query"].timestamp.str[:10]) == {"2026-03-02"}
    shown = log[log.type == "results"].set_index("query_id").target.map(json.loads)
    assert len(shown) == shown.index.nunique() == 500
    assert all(click.target in shown[click.query_id] for click in log[log.type == "click"].itertuples())


def test_the_seed_and_the_day_fix_the_traffic(shop, tmp_path):
    def traffic(shop, day=DAY):
        return serve(shop, tmp_path, day, 200)[["user_id", "type", "target", "value"]]

    assert traffic(shop).equals(traffic(Shop()))
    assert not traffic(shop).equals(traffic(Shop(seed=1)))
    assert not traffic(shop).equals(traffic(shop, date(2026, 3, 3)))


def test_shoppers_return_and_a_few_are_heavy_but_none_is_a_bot(shop, tmp_path):
    days = [serve(shop, tmp_path, date(2026, 3, day), 10_000) for day in (2, 3)]
    first, second = (log[log.type == "query"].user_id.value_counts() for log in days)
    assert first.median() == 1
    assert 10 < first.max() < 100
    assert second.index.isin(first.index).mean() > 0.3


def test_the_same_product_is_clicked_less_lower_down(shop, tmp_path):
    query = next(iter(shop.popularity))
    best, *others = pins(shop, best_first=True)[query.text]

    def clicks_at(rank):
        publish(tmp_path, champion={query.text: [*others[::-1][: rank - 1], best]})
        log = serve(shop, tmp_path)
        searches = log[(log.type == "query") & (log.target.str.lower() == query.text)].query_id
        return (log.query_id.isin(searches) & (log.type == "click") & (log.target == best)).sum()

    assert clicks_at(1) > 2 * clicks_at(5) > 0


@pytest.mark.parametrize("best_first", [True, False])
def test_an_experiment_shows_in_long_dwells_whether_its_pins_are_better(shop, tmp_path, best_first):
    publish(tmp_path, challenger=pins(shop, best_first))
    log = serve(shop, tmp_path)
    exposures = log[log.type == "exposure"]
    pleased = exposures.query_id.isin(log[(log.type == "dwell") & (log.value >= 30)].query_id)
    rate = pleased.groupby(exposures.target).mean()
    assert (rate["e1:treatment"] - rate["e1:control"]) * (1 if best_first else -1) > 0.1


def test_knock_offs_draw_more_clicks_and_satisfy_less(tmp_path):
    shop = Shop(clickbait=0.15)
    log = serve(shop, tmp_path)
    bait = {product.id for product in shop.products.values() if product.knock_off}
    shown = log[log.type == "results"].target.map(json.loads).explode()
    clicked, dwells = log[log.type == "click"].target, log[log.type == "dwell"]
    assert clicked.isin(bait).mean() > 1.5 * shown.isin(bait).mean()
    stayed = (dwells.value >= 30).groupby(dwells.target.isin(bait)).mean()
    assert stayed[True] < stayed[False] / 4


def test_the_engines_ndcg_matches_a_separate_calculation(shop):
    def dcg(table, rank):
        return (table.relevance / (rank + 1).map(math.log2))[rank <= 10].groupby(table["query"]).sum()

    table = truth(shop)
    ideal_rank = table.groupby("query").relevance.rank(ascending=False, method="first")
    weights = table.groupby("query").weight.first()
    expected = (dcg(table, table["rank"]) / dcg(table, ideal_rank) * weights).sum() / weights.sum()
    assert shop.true_ndcg() == pytest.approx(expected)
    assert expected < 0.9


def test_the_true_order_scores_one_as_pins_and_as_scores(shop, tmp_path):
    truth(shop).rename(columns={"relevance": "score"}).to_csv(tmp_path / "scores.csv")
    assert shop.true_ndcg(scores=tmp_path / "scores.csv") == pytest.approx(1)
    assert shop.true_ndcg(pins=pins(shop, best_first=True)) == pytest.approx(1)
    assert shop.true_ndcg(release=publish(tmp_path, champion=pins(shop, best_first=True))) == pytest.approx(1)


def test_features_cover_every_candidate_and_none_gives_relevance_away(shop, tmp_path):
    shop.write_features(tmp_path / "features.csv")
    features = pd.read_csv(tmp_path / "features.csv", dtype={"doc_id": str})
    joined = features.merge(truth(shop)[["query", "doc_id", "relevance"]], how="outer")
    assert joined.notna().all(axis=None)
    assert joined[features.columns[2:]].corrwith(joined.relevance, method="spearman").abs().max() < 0.9
