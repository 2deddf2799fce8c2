import json

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, DotProduct

import logs
from clickloop.exploration import process
from clickloop.simulation import Shop
from clickloop.simulation.catalog import relevance
from clickloop_client import Client


def test_the_process_agrees_with_an_exact_one(monkeypatch):
    monkeypatch.setattr(process, "SHARES", (0.5,))
    random = np.random.default_rng(0)
    points = random.normal(size=(600, 3))
    variances = random.uniform(0.001, 0.2, 400)
    grades = np.sin(points[:400, 0]) + points[:400, 1] / 2 + random.normal(0, variances**0.5)
    belief, scale = process.believe(points[:400], grades, variances, points), grades.var()
    kernel = 0.5 * scale * RBF(3**0.5) + 0.5 * scale / 3 * DotProduct(0, "fixed")
    exact = GaussianProcessRegressor(kernel, alpha=variances + process.NUGGET * scale, optimizer=None)
    means, spreads = exact.fit(points[:400], grades - grades.mean()).predict(points, return_std=True)
    assert (abs(belief.mean - means - grades.mean()) < 0.15 * belief.spread).all()
    # Far from every landmark, it is a little less sure than the exact one.
    ratio = belief.spread / np.sqrt(spreads**2 + process.NUGGET * scale)
    assert 0.99 < ratio.min() <= np.median(ratio) < 1.01 and ratio.max() < 1.1


def test_a_larger_theta_favours_the_uncertain():
    belief = process.Belief(mean=np.array([0.52, 0.4]), spread=np.array([0.02, 0.3]))
    assert belief.probability_of_improvement(0.5, 0) == pytest.approx([0.8413, 0.3694], abs=1e-4)
    assert belief.probability_of_improvement(0.5, 0.1).argmax() == 1


def test_candidates_are_far_better_than_random_picks_and_leave_the_pool_once_examined(cli, home, configure):
    configure(
        '[training]\nfeatures = "features.csv"\nleave_out = "price"\n[exploration]\nshare = 0.2\nbudget = 0.2'
    )
    shop, release = Shop(3), home / "release.json"
    shop.write_features(home / "features.csv")

    def turn(days):
        for on in days:
            shop.write_day(logs.day(on), release, home / f"{on}.csv", 2500)
        cli("ingest", *(home / f"{on}.csv" for on in days))
        cli("run", "--today", logs.day(days[-1] + 1))
        return Client(release).release.exploration.pools

    pools, head = turn(range(3)), list(shop.popularity)[:12]
    truth = {
        query: {doc: relevance(query, shop.products[doc]) for doc in shop.candidates(query)[10:]}
        for query in head
    }
    chosen = np.mean([truth[query][pools[query.text].docs[0]] for query in head])
    assert chosen > 1.3 * np.mean([np.mean(list(own.values())) for own in truth.values()])

    assert pools[head[0].text].docs[0] not in turn(range(3, 6))[head[0].text].docs
    report = cli("exploration", "--json").json
    assert 1100 < report["searches"] < 1900 and report["found"]
    assert report["cost_interval"][0] < report["cost"] < 0.1
    assert [feature["name"] for feature in report["features"] if not feature["in_ranker"]] == ["price"]
    assert "The feature price" in cli("exploration").out


def test_it_starts_only_on_the_clients_signals_and_stops_past_its_budget_or_on_a_rollback(site, monkeypatch):
    def exploring():
        return site.release.exists() and bool(json.loads(site.release.read_text())["exploration"])

    def own_ids(signals):
        return [["id" + row[0], *row[1:]] for row in signals]

    first_is_best = {"a": 0.9, "b": 0.02, "c": 0.02, "d": 0.02}
    monkeypatch.setenv("CLICKLOOP_EXPLORATION__SHARE", "0.2")
    site.turn(3, appeal=first_is_best, tamper=own_ids)
    assert not exploring()
    site.turn(1, appeal=first_is_best)
    assert exploring()
    report = site.turn(3, appeal=first_is_best)["exploration"]
    # A shuffle moves the only good result to a mean reciprocal rank of 0.52, and some users give up first.
    assert report["cost_interval"][0] < 0.2 * 0.52 < report["cost_interval"][1]
    assert not exploring() and "budget" in report["state"]
    site.run()
    assert not exploring()
    site.cli("resume")
    site.run()
    assert exploring()
    site.cli("rollback")
    site.run()
    assert not exploring()
