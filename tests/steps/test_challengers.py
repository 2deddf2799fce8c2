"""Models, boosts, segments' pins and aged labels, each through the gate."""

import json
from datetime import datetime
from functools import partial
from random import Random

import logs
import sites
from clickloop.store import releases
from clickloop.store.loop import Loop
from clickloop_client import Client

DOCS = list("abcdefgh")
QUALITY = dict(zip(DOCS, (0.1, 0.15, 0.5, 0.1, 0.05, 0.3, 0.95, 0.05), strict=True))
FEATURES = {doc: {"quality": quality} for doc, quality in QUALITY.items()}


def serve(site, days, appeal=QUALITY.get, queries=30, size=8, segments=(None,), **more):
    """A head query and a tail that is too thin for pins. Users tire as they read, and stop at a click."""
    client, rows = Client(site.release, refresh_seconds=None), []
    for on in range(site.today, site.today + days):
        random = Random(on)
        for n in range(500):
            user, segment = f"u{on}-{n}", random.choice(segments)
            query = f"q{random.randrange(queries) * (n % 3 > 0)}"
            now = datetime.fromisoformat(logs.at(on, n))
            page = client.rank(query, DOCS, user, size, segment=segment, now=now, **more)
            rows += [list(signal.values()) for signal in page.signals]
            for doc in page.results:
                if random.random() < (appeal(doc, segment) if segment else appeal(doc)):
                    rows.append([page.query_id, logs.at(on, n + 5), user, "click", doc, ""])
                    break
                if random.random() < 0.15:
                    break
    site.cli("ingest", logs.write(rows))
    site.today += days
    return site.run()


def write_features(home):
    rows = [
        [f"q{n}", doc, quality + Random(f"{n}{doc}").gauss(0, 0.1)]
        for n in range(30)
        for doc, quality in QUALITY.items()
    ]
    logs.write(rows, home / "features.csv", ["query", "doc_id", "quality"])


def tried(status):
    return [(experiment["challenger"], experiment["verdict"]) for experiment in status["experiments"]]


def test_a_model_waits_to_be_asked_for_then_wins_its_own_experiment_and_retires_pins(site, home, monkeypatch):
    write_features(home)
    serve(site, 3)
    site.cli("pause")
    status = serve(site, 3)
    assert tried(status) == [("override", "win")] and status["models"]
    assert any("training.serving" in reason for reason in status["waiting_for"])
    assert Client(site.release).release.files == set()
    pinned = Client(site.release).release.champion.pins

    monkeypatch.setenv("CLICKLOOP_TRAINING__SERVING", "client")
    site.cli("resume")
    assert tried(site.run())[1] == ("model", None)
    assert Client(site.release).rank("unseen", DOCS, features=FEATURES).results == DOCS
    status = serve(site, 3, features=FEATURES)
    assert tried(status) == [("override", "win"), ("model", "win")]
    assert len(status["models"]) == 1

    client = Client(site.release)
    assert client.rank("unseen", DOCS, features=FEATURES).results[0] == "g"
    kept = client.release.champion.pins
    assert 0 < sum(map(len, kept.values())) < sum(map(len, pinned.values()))
    for query, pins in kept.items():
        assert (
            tuple(client.rank(query, DOCS, features=FEATURES).results[: len(pins)])
            == pins
            == pinned[query][: len(pins)]
        )
    assert client.rank("unseen", DOCS).results == DOCS
    assert client.rank("unseen", DOCS, features={"a": {"quality": "high"}}).results == DOCS
    assert client.fallbacks == {"missing_feature": 1, "model_failed": 1}

    # Users turn to a result that the features cannot explain. Its pin goes over the model's order.
    serve(site, 3, (QUALITY | {"g": 0.1, "c": 0.1, "f": 1}).get, queries=1, features=FEATURES)
    later = datetime.fromisoformat(logs.at(site.today))
    page = Client(site.release).rank("q0", DOCS, "u0", features=FEATURES, arm="treatment", now=later).results
    assert (page[0], set(page[1:3])) == ("f", {"g", "c"})

    site.cli("off")
    assert Client(site.release).rank("unseen", DOCS, features=FEATURES).results == DOCS
    assert not list(home.glob("clickloop.m*.json"))


def test_a_model_that_never_reaches_users_is_not_promoted_or_tried_again(site, home, monkeypatch):
    write_features(home)
    monkeypatch.setenv("CLICKLOOP_TRAINING__SERVING", "client")
    serve(site, 3)
    assert tried(serve(site, 3)) == [("override", "win"), ("model", None)]
    status = serve(site, 7)  # The application passes no features.
    assert tried(status)[1] == ("model", "lose")  # Its arm had the engine's order, under fewer pins.
    assert [kind for kind, _ in tried(status)].count("model") == 1
    assert Client(site.release).release.champion.model is None


def test_boosts_reach_users_only_through_a_win_and_earn_no_training(site, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_BOOSTS__ENABLED", "true")
    assert tried(serve(site, 3, queries=3)) == [("boosts", None)]
    assert Client(site.release).rank("q0", DOCS).results == DOCS
    status = serve(site, 3, queries=3)
    assert tried(status) == [("boosts", "win")] and not status["models"]
    site.cli("train", code=1)
    client = Client(site.release)
    assert client.rank("q0", DOCS).results[0] == "c"
    # However popular, a result cannot come from far down the engine's list.
    assert client.rank("q0", [*map(str, range(40)), "c"]).results == list(map(str, range(10)))


def test_segments_that_want_different_results_get_their_own_pins(site, home):
    write_features(home)

    def appeal(doc, segment):
        return 0.9 if doc == {"pro": "d", "home": "c"}[segment] else 0.03

    for _ in range(2):
        status = serve(site, 3, appeal, queries=1, segments=("pro", "home", "home"))
    assert sites.verdicts(status)[0] == "win"
    client = Client(site.release)
    pages = {one: client.rank("q0", DOCS, segment=one).results for one in ("pro", "home", "new", None)}
    assert (pages["pro"][0], pages["home"][0], pages["new"]) == ("d", "c", pages[None])
    explained = site.cli("explain", "q0", "--json").json["documents"]
    assert any(row["segment"] == "pro" and row["doc_id"] == "d" and row["pinned"] for row in explained)


def test_an_aged_model_is_retrained_only_after_fresh_labels_beat_the_engine(site, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_TRAINING__MAX_AGE_DAYS", "5")
    # Nobody clicks `b`, since a lucky click could earn an override, which would go first.
    turn = partial(site.turn, 3, appeal={"a": 0.05, "b": 0, "c": 0.9, "d": 0})
    turn()
    assert tried(turn()) == [("override", "win")]
    assert tried(turn())[1] == ("labels", None)
    champion = json.loads(site.release.read_text())["champion"]
    pages = {
        "".join(
            Client(site.release)
            .rank("query 1", logs.DOCS, "u0", arm=arm, now=datetime.fromisoformat(logs.at(9)))
            .results
        )
        for arm in ("control", "treatment")
    }
    assert pages == {"abcd", "cabd"}
    status = turn()
    assert tried(status)[1:] == [("labels", "win")]
    assert [model["experiment"] for model in status["models"]] == ["e1", "e2"]
    assert json.loads(site.release.read_text())["champion"] == champion


def test_a_withdrawn_champions_days_do_not_count_against_the_restored_one(site, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_EXPERIMENT__HOLDBACK_SHARE", "0.4")
    site.turn(3)
    good = site.turn(3, searches=400)["releases"][-1]["id"]
    with Loop.open() as loop:
        releases.issue(
            loop, "Another champion.", releases.Standing({"aa": "x"}, releases.standing(loop).wins)
        )
    site.serve(3, appeal=sites.WORSE)
    site.cli("signals")
    site.cli("rollback", "--to", good)
    assert site.run()["standing_wins"] == ["e1"]


def test_a_features_database_that_is_down_holds_up_no_other_challenger(site, configure):
    down = 'serving = "client"\nfeatures_url = "sqlite:////nowhere/at/all.db"\nfeatures_query = "select 1"\n'
    configure(f"[experiment]\nmin_days = 3\nfirst_share = 1\n[training]\n{down}")
    site.turn(3)
    status = site.turn(3, code=2)
    assert "training failed" in status["waiting_for"][-1]
    assert "being trained" not in status["waiting_for"][0]
