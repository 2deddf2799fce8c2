"""Everything that needs a running engine, in one file so that each server starts once."""

import functools
import itertools
import json
import logging
import shutil
import ssl
import subprocess
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from random import Random
from types import SimpleNamespace

import lightgbm
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import logs
import sites
import stacks
from clickloop.deploy.processes import free_port
from clickloop.engines import push, transport
from clickloop.errors import Blocked, Undelivered
from clickloop.experiments.ranking import Served
from clickloop.steps import engine
from clickloop.store import tables
from clickloop.store.loop import Loop
from clickloop_client import Client, normalize
from clickloop_client.engines import parameters, solr_entry
from clickloop_client.release import FORMAT
from servers import answers

HOSTILE = ['a,b "c"', "${q} \\", "x) OR id:(*", "{!lucene}*:*", "it's 東京 😀", "{{x}} /?#%"]
# Each word more lowers the text score for "lamp" a little, so the engine's order is l0, l1, ...
LAMPS = [f"l{n}" for n in range(25)]
DOCS = [
    *({"id": doc, "title": "lamp" + " x" * (10 + n), "stock_i": n % 2} for n, doc in enumerate(LAMPS)),
    *({"id": doc, "title": "odd" + " x" * n, "stock_i": 1} for n, doc in enumerate(HOSTILE)),
    *({"id": doc, "title": "query" + " x" * n, "stock_i": 1} for n, doc in enumerate("abcd")),
]
ARMS = ("champion", "treatment")


@pytest.fixture(scope="module")
def on_solr(solr):
    return stacks.Solr(solr, DOCS)


@pytest.fixture(scope="module")
def on_opensearch(opensearch):
    return stacks.OpenSearch(opensearch, DOCS)


@pytest.fixture(params=["solr", "opensearch"])
def stack(request):
    return request.getfixturevalue(f"on_{request.param}")


class App:
    """Pushes arms, and searches with what the client would add for them."""

    def __init__(self, stack, home, url=None, more=""):
        self.stack, self.home, self.name = stack, home, f"t{uuid.uuid4().hex[:8]}"
        home.mkdir(exist_ok=True)
        (home / "clickloop.toml").write_text(stack.settings(self.name, url) + more)
        with Loop.open(home) as loop:
            self.release = engine.describe(loop)

    def sync(self, champion=None, treatment=None, **opening):
        arms = {"champion": champion or Served(), "treatment": treatment or champion or Served()}
        with Loop.open(self.home, **opening) as loop:
            try:
                engine.sync(loop, lambda: arms)
            finally:
                self.release = engine.describe(loop)

    def asking(self, arm="treatment", key="lamp", **has):
        has = {"pinned": True, "boosted": True, "model": False} | has
        return parameters(self.release, arm, key, key.partition("\t")[0], **has)

    def search(self, arm="treatment", key="lamp", **own):
        return self.stack.search("lamp", self.asking(arm, key), **own)


@pytest.fixture
def app(stack, home):
    return App(stack, home)


@pytest.fixture
def proxy(stack, monkeypatch):
    monkeypatch.setattr(transport, "PAUSES", (0, 0))
    with stacks.proxy(stack.url) as server:
        yield server


def first(*docs):
    return [*docs, *(doc for doc in LAMPS if doc not in docs)]


def pins(*docs):
    return Served({"lamp": list(docs)})


def test_each_arm_and_segment_gets_its_own_pins_on_every_page(app):
    treatment = {"lamp": ["l20", "gone", "l3", "l14"], "lamp\tpro": ["l9"], "lamp\tnew": []}
    app.sync(pins("l5"), Served(treatment))
    pages = [doc for start in range(0, 25, 2) for doc in app.search(start=start, size=2)]
    assert pages == first("l20", "l3", "l14")
    assert app.search("champion") == first("l5")[:10]
    assert app.search(key="lamp\tpro") == first("l9")[:10]
    assert app.search(key="lamp\tnew") == app.search("engine") == app.search(key="other") == LAMPS[:10]


SOLR_FILTERS = [
    {"fq": "stock_i:1"},
    {"fq": "{!frange l=1 cache=false cost=200}stock_i"},
    {"defType": "lucene", "q": "title_t:lamp AND stock_i:[1 TO *]^=0"},
    {"defType": "edismax", "q": "lamp -stock_i:0"},
    {"defType": "lucene", "q": "{!bool must=title_t:lamp filter=stock_i:1}"},
]
LAMP, STOCKED = {"match": {"title": "lamp"}}, {"term": {"stock_i": 1}}
OPENSEARCH_FILTERS = [
    {"query": {"bool": {"must": LAMP, "filter": STOCKED}}},
    {"query": {"bool": {"must": LAMP, "must_not": {"term": {"stock_i": 0}}}}},
    {"query": {"query_string": {"query": "title:lamp AND NOT stock_i:0"}}},
    {"post_filter": STOCKED},
]


@pytest.mark.parametrize("boosts", [{}, {"lamp": {"l4": 2.0, "b": 2.0}}], ids=["pins", "with boosts"])
def test_nothing_shows_that_the_request_excludes_wherever_the_filter_is_written(app, boosts):
    app.sync(treatment=Served({"lamp": ["l8", "l7", "a", "l21"]}, boosts))
    stocked = [doc for doc in first("l7", "l21") if int(doc[1:]) % 2]
    for own in SOLR_FILTERS if app.stack.kind == "solr" else OPENSEARCH_FILTERS:
        assert app.search(size=50, **own) == stocked, own


def test_quotes_commas_and_syntax_in_queries_and_ids_stay_text(app):
    keys = [normalize(text) for text in [*HOSTILE, "\ud800", "long " * 2000]]
    orders = {key: [*HOSTILE[n:], *HOSTILE[:n]][::-1] for n, key in enumerate(keys)}
    app.sync(Served(orders), Served(orders, {key: {HOSTILE[0]: 0.5} for key in keys}))
    for arm, (key, order) in itertools.product(ARMS, orders.items()):
        assert app.stack.search("odd", app.asking(arm, key)) == order


def test_boosts_multiply_the_text_score_below_the_pins(app):
    # By BM25, l0 scores 1.36 times as much as l12, and 1.7 times as much as l24.
    boosts = {"lamp": {"l12": 1.6, "l0": 0.5, "l24": 2.0, "l1": 1.0}}
    app.sync(Served(boosts=boosts), Served({"lamp": ["l20", "l0"]}, boosts))
    rest = [doc for doc in LAMPS if doc not in ("l0", "l12", "l24")]
    pages = [doc for start in range(0, 25, 5) for doc in app.search("champion", start=start, size=5)]
    assert (set(pages[:2]), pages[2:]) == ({"l12", "l24"}, [*rest, "l0"])
    assert app.search(size=4) == ["l20", "l0", *pages[:2]]
    neighbour = next(key for n in itertools.count() if solr_entry(key := f"q{n}")[0] == solr_entry("lamp")[0])
    assert app.search(key=neighbour) == LAMPS[:10]
    app.sync(Served({"lamp": ["l20", "l9", "l15"]}, {"other": {"l3": 2.0}}))
    assert app.search() == first("l20", "l9", "l15")[:10]


def test_the_most_pins_work_and_one_more_is_refused(app):
    many = ["l9", *(f"gone{n}" for n in range(98)), "l4"]
    app.sync(pins(*many))
    with pytest.raises(Blocked, match="101 pins"):
        app.sync(pins(*many), pins("l2", *many))
    assert app.search("champion")[:3] == ["l9", "l4", "l0"]


def test_searches_work_before_the_first_push_and_after_a_loss_which_the_next_run_repairs(stack, home, proxy):
    app = App(stack, home, proxy.url)
    assert app.search() == LAMPS[:10]
    app.sync(pins("l5"))
    proxy.seen.clear()
    app.sync(pins("l5"))
    assert len(proxy.seen) <= 3
    assert all(request.command == "GET" or "_search" in request.path for request in proxy.seen)
    stack.lose_state(app.name)
    assert app.search() == LAMPS[:10]
    app.sync(pins("l5"))
    assert app.search() == first("l5")[:10]


def test_a_rollback_reaches_an_application_that_still_has_the_old_release(app):
    app.sync(pins("l5"), pins("l9"))
    stale = app.asking()
    app.sync(pins("l5"))
    assert app.stack.search("lamp", stale)[0] in ("l0", "l5")
    assert app.search("champion")[0] == "l5"
    stale = app.asking("champion")
    app.sync()
    assert app.stack.search("lamp", stale) == LAMPS[:10]


def test_old_versions_are_deleted_a_day_after_their_last_use(on_opensearch, home, monkeypatch):
    app = App(on_opensearch, home, more='id_field = "id.keyword"')
    app.sync(pins("l5"))
    stale = app.asking()
    for later, shown in [(2, "l5"), (2.9, "l5"), (3.1, "l0")]:
        monkeypatch.setattr(push, "time", SimpleNamespace(time=lambda at=later: time.time() + at * 86_400))
        app.sync(pins("l9"))
        assert (on_opensearch.search("lamp", stale)[0], app.search()[0]) == (shown, "l9")


def test_an_engine_that_cannot_look_up_by_search_looks_up_by_id(on_opensearch, home):
    with stacks.proxy(on_opensearch.url) as proxy:
        proxy.fault = lambda request: 400 if b'"ids"' in request.body else None
        app = App(on_opensearch, home, proxy.url)
        app.sync(Served({"lamp": ["l9", "l5"]}, {"lamp": {"l7": 2.0}}))
    assert app.release["lookup"] == "get"
    assert app.search()[:4] == ["l9", "l5", "l7", "l0"]
    assert app.search(key="other") == LAMPS[:10]


def test_a_push_that_does_not_read_back_is_blocked_and_the_champion_stays(stack, home, proxy):
    app = App(stack, home, proxy.url)
    app.sync(pins("l5"))
    with pytest.raises(Blocked, match=r"none of the pinned.*id_field"):
        app.sync(pins("l5"), pins("L9"))
    # The engine says that it stored them, and did not.
    writes = ("config/params", "_bulk")
    proxy.fault = lambda r: {} if r.command == "POST" and any(path in r.path for path in writes) else None
    with pytest.raises(Blocked, match=r"should have begun \['l9'"):
        app.sync(pins("l5"), pins("l9"))
    assert app.search("champion") == app.search() == first("l5")[:10]


@contextmanager
def searching(app):
    """Collects each distinct page that an arm shows meanwhile."""
    pages, done = set(), threading.Event()

    def search():
        last = False
        while not last:
            last = done.wait(0.01)  # One more round, so that the final swap is seen too.
            pages.update((arm, *app.search(arm, size=4)) for arm in ARMS)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(search)
        try:
            yield pages
        finally:
            done.set()
        running.result()


def test_whatever_fails_at_whichever_write_searches_see_one_whole_ranking(stack, home, proxy):
    app = App(stack, home, proxy.url, "timeout_seconds = 2")
    old = Served({"lamp": ["l5", "l6", "l7"]}, {"lamp": {"l8": 2.0}})
    app.sync(old)
    whole, champion = {("l5", "l6", "l7", "l8")}, old
    faults = itertools.cycle(["gone", 429, 500, "unheard"])
    with searching(app) as pages:
        for turn in itertools.count():
            a, b, c, d = LAMPS[10 + turn : 6 + turn : -1]
            new, fault, start = Served({"lamp": [a, b, c]}, {"lamp": {d: 2.0}}), next(faults), len(proxy.seen)
            whole.add((a, b, c, d))

            def failing(request, fault=fault, start=start, turn=turn):
                reads = ("_search", "/select")
                writes = [r for r in proxy.seen[start:] if r.command != "GET" and not r.path.endswith(reads)]
                return fault if len(writes) > turn // (4 if stack.kind == "solr" else 1) else None

            proxy.fault = failing
            with suppress(Undelivered):
                app.sync(new)  # As after a promotion, when both arms change.
                champion = new
                break
            assert tuple(app.search("champion", size=4)) in whole
        assert turn == 4
        assert app.search("champion", size=3) == champion.pins["lamp"]
    assert {page[1:] for page in pages} <= whole
    assert len(pages) > 2


def test_a_few_faults_are_retried_and_a_silent_engine_is_given_up_on(stack, home, proxy, monkeypatch):
    app, faults = App(stack, home, proxy.url), iter([429, 500, None, "gone"])
    proxy.fault = lambda request: next(faults, None)
    app.sync(pins("l5"))
    monkeypatch.setenv("CLICKLOOP_ENGINE__TIMEOUT_SECONDS", "0.1")
    for fault, tries, cause in [("hang", 3, "ReadTimeout"), (302, 1, "HTTP 302"), (401, 1, "credentials")]:
        proxy.seen.clear()
        proxy.fault = lambda request, fault=fault: fault
        with pytest.raises(Undelivered, match=cause):
            app.sync(pins("l5"), pins("l9"))
        assert len(proxy.seen) == tries
    assert app.search() == first("l5")[:10]


def test_a_push_too_large_for_zookeeper_is_never_sent(solr, home):
    many = Served({f"q{n}": ["l9", "x" * 3000] for n in range(200)})
    with stacks.proxy(solr) as proxy:
        app, system = App(stacks.Solr(solr, DOCS), home, proxy.url), {"mode": "solrcloud"}
        proxy.fault = lambda request: system if request.path.endswith("info/system") else None
        with pytest.raises(Blocked, match=r"Raise jute\.maxbuffer"):
            app.sync(many)
        assert {request.command for request in proxy.seen} == {"GET"}
        system["jvm"] = {"jmx": {"commandLineArgs": ["-Djute.maxbuffer=0x9fffff"]}}
        app.sync(many)
    assert app.search(key="q7")[0] == "l9"


def test_a_slow_push_gives_way_to_a_rollback(stack, home, proxy):
    app, state, slow = App(stack, home, proxy.url), [pins("l9")], threading.Event()
    app.sync(pins("l5"))

    def sync():
        with Loop.open(home) as loop:
            engine.sync(loop, lambda: {"champion": pins("l5"), "treatment": state[0]})

    proxy.seen.clear()
    proxy.fault = lambda request: slow.set() or time.sleep(0.15)
    with ThreadPoolExecutor() as pool:
        pushing = pool.submit(sync)
        slow.wait(30)
        state[0] = pins("l5")
        sync()
        pushing.result()
    assert not any(b"l9" in request.body and "select" not in request.path for request in proxy.seen)


def test_tls_is_verified_and_a_connections_secrets_reach_only_the_engine(on_solr, home, caplog, monkeypatch):
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*make.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ca.pem", "key.pem")
    caplog.set_level(logging.DEBUG)
    with stacks.proxy(on_solr.url, tls) as proxy:
        where = {"host": "127.0.0.1", "port": proxy.server_port, "login": "me", "password": "s3cret"}
        connections = {"search": SimpleNamespace(schema=None, **where)}.__getitem__
        app = App(on_solr, home, proxy.url, 'connection = "search"')
        settings = home / "clickloop.toml"
        settings.write_text(settings.read_text().replace(f'url = "{proxy.url}"', ""))
        with pytest.raises(Undelivered, match="only inside Airflow"):
            app.sync(pins("l5"))
        with pytest.raises(Undelivered, match="ca_bundle") as refused:
            app.sync(pins("l5"), connections=connections)
        assert not proxy.seen
        monkeypatch.setenv("CLICKLOOP_ENGINE__CA_BUNDLE", str(home.parent / "ca.pem"))
        app.sync(pins("l5"), connections=connections)
        assert {request.headers["Authorization"] for request in proxy.seen} == {"Basic bWU6czNjcmV0"}
        monkeypatch.setenv("CLICKLOOP_ENGINE__URL", proxy.url)
        monkeypatch.setenv("CLICKLOOP_ENGINE__TOKEN", "s3cret")
        app.sync(pins("l9"))
        assert proxy.seen[-1].headers["Authorization"] == "Bearer s3cret"
    assert app.search()[0] == "l9"
    stored = "".join(path.read_text("latin-1") for path in home.rglob("*") if path.is_file())
    for secret in ("s3cret", "bWU6czNjcmV0"):
        assert secret not in caplog.text + str(refused.value) + stored + json.dumps(app.release)


def solr_feature(name, kind, **params):
    return {"name": name, "class": f"org.apache.solr.ltr.feature.{kind}", "store": "team", "params": params}


FEATURES = [
    solr_feature("title", "SolrFeature", q="{!dismax qf=title_t mm=1}${query}"),
    solr_feature("red", "SolrFeature", q="title_t:(${query}) AND title_t:red"),
    solr_feature("rating", "FieldValueFeature", field="rating_f"),
    solr_feature("tiny", "FieldValueFeature", field="tiny_f"),
    solr_feature("text", "OriginalScoreFeature"),
]
LTR = 'feature_store = "team"\nrequest = {defType = "dismax", qf = "title_t", mm = 1, q = "{{query}}"}\n'


@pytest.fixture(scope="module")
def with_ltr(solr):
    """`tiny` has values closer together than the slack that Solr adds to thresholds."""
    random, docs = np.random.default_rng(7), []
    for n in range(300):
        doc = {"id": f"p{n}", "title": "lamp" + " red" * (n % 3) + " x" * (n % 7), "stock_i": n % 2}
        doc |= {"tiny_f": (n % 9 - 4) * 3e-7} | ({"rating_f": random.integers(-5, 6) / 10} if n % 4 else {})
        docs.append(doc)
    stack = stacks.Solr(solr, [*docs, *DOCS[-4:]], config="ltr")
    stacks.call("PUT", f"{stack.core}/schema/feature-store", json=FEATURES)
    stack.docs = {doc["id"]: doc for doc in docs}
    return stack


@pytest.fixture
def trained(with_ltr, home):
    """A model on Solr's logged features, and LightGBM's scores for "lamp"."""
    app = App(with_ltr, home, more=LTR + "rerank_docs = 300")
    with Loop.open() as loop:
        rows = engine.logged_features(loop, {"lamp": list(with_ltr.docs), "red": []})
    names = list(rows.columns[2:])
    labels = rows["rating"].fillna(0.3) + rows["tiny"] * 5e5 + rows["red"].isna() - rows["title"] - 2
    options = {"verbosity": -1, "num_threads": 1, "min_data_in_leaf": 3, "min_data_in_bin": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(rows[names].to_numpy(), labels), 100)
    booster.save_model(home / "model.txt")
    app.model = SimpleNamespace(id="m1", path=home, summary={"features": names})
    app.rows = rows[rows["query"] == "lamp"].set_index("doc_id")
    app.scores = dict(zip(app.rows.index, booster.predict(app.rows[names].to_numpy()), strict=True))
    return app


def test_solr_logs_features_with_missing_apart_from_zero(trained):
    with Loop.open() as loop:
        rows = engine.logged_features(loop, {"lamp": ["p1", "gone"], "red:( ${x} '": [], "nothing": []})
    assert rows.groupby("query").size().to_dict() == {"lamp": 1, "red:( ${x} '": 50}
    assert list(rows.columns) == ["query", "doc_id", "title", "red", "rating", "tiny", "text"]
    stored = [trained.stack.docs[doc].get("rating_f", np.nan) for doc in trained.rows.index]
    np.testing.assert_array_equal(trained.rows["rating"], np.float32(stored))
    assert 0 in stored
    assert trained.rows["red"].isna().sum() == 100


def test_solr_scores_as_lightgbm_does_with_boosts_and_pins_on_top(trained):
    app, best = trained, sorted(trained.scores, key=trained.scores.get, reverse=True)
    pinned, boosts = [best[-1], best[5], "a", best[150]], {best[0]: 0.5, best[40]: 2.0}
    app.sync(Served(model=app.model), Served({"lamp": pinned}, {"lamp": boosts}, app.model))

    def scores(asking):
        request = {"defType": "dismax", "qf": "title_t", "q": "lamp", "rows": 300, "fl": "id,score"}
        found = stacks.call("POST", f"{app.stack.core}/select", data=request | asking)
        return {doc["id"]: doc["score"] for doc in found["response"]["docs"]}

    alone = scores(app.asking("champion", pinned=False, boosted=False, model=True))
    gap = max(abs(alone[doc] - app.scores[doc]) for doc in best)
    assert gap < 1e-4
    together = scores(app.asking(model=True))
    assert list(together)[:3] == [best[-1], best[5], best[150]]
    due = {doc: app.scores[doc] + np.log(boosts.get(doc, 1)) for doc in best if doc not in pinned}
    assert dict(list(together.items())[3:]) == pytest.approx(due, abs=1e-4)
    assert [doc for start in (0, 2, 4) for doc in app.search(start=start, size=2)] == list(together)[:6]
    assert app.search(fq="stock_i:1") == [doc for doc in together if int(doc[1:]) % 2][:10]
    for text in [*HOSTILE, "", "AND", "a " * 5000]:
        asking = app.asking("champion", normalize(text), pinned=False, boosted=False, model=True)
        assert len(app.stack.search("lamp", asking)) == 10


def test_a_model_that_fails_leaves_the_engines_order_and_the_pins_and_is_counted(trained, monkeypatch):
    app, plain = trained, trained.stack.search("lamp", {})
    arm = Served({"lamp": ["p299"]}, model=app.model)
    with monkeypatch.context() as patch:
        patch.setattr("clickloop.engines.trees.SLACK", np.float32(0))  # As if thresholds were just copied.
        with pytest.raises(Blocked, match=r"cannot serve m1.*from LightGBM's"):
            app.sync(arm)
    assert app.search("champion") == ["p299", *plain[:9]]

    store = f"{app.stack.core}/schema/model-store"
    for _ in range(2):  # The faulty upload, and then a good one, are lost.
        [name] = [held["name"] for held in stacks.call("GET", store)["models"] if app.name in held["name"]]
        stacks.call("DELETE", f"{store}/{name}")
        app.sync(arm)
        assert app.scores[app.search("champion")[1]] == pytest.approx(max(app.scores.values()), abs=1e-4)

    other = SimpleNamespace(id="m2", path=app.home, summary={"features": ["clicks", *"abcd"]})
    with pytest.raises(Blocked, match=r"cannot serve m2.*It reads clicks"):
        app.sync(arm, Served(arm.pins, model=other))
    assert app.search("champion") != app.search() == ["p299", *plain[:9]]
    with Loop.open() as loop:
        assert [row["action"] for row in loop.ledger.rows(tables.events.select())] == ["model_fallback"] * 2


def test_an_engine_without_ltr_says_so(app, monkeypatch):
    monkeypatch.setenv("CLICKLOOP_ENGINE__FEATURE_STORE", "team")
    with Loop.open() as loop, pytest.raises(Blocked, match=r"no feature .* \(team\).* LTR"):
        engine.logged_features(loop, {"lamp": []})


def shop_on(stack, monkeypatch):
    """Puts the site's users behind `assign` and the engine."""

    def traffic(on, release, appeal=None, searches=300):
        appeal = appeal or {"a": 0.05, "b": 0.05, "c": 0.9, "d": 0}
        random, client, rows = Random(on), Client(release, refresh_seconds=None), []
        search = functools.cache(lambda asking: stack.search("query", json.loads(asking)))
        for n in range(searches):
            user, now = f"u{on}-{n}", logs.at(on, n)
            assigned = client.assign(f"Query {n % 6}", user, now=datetime.fromisoformat(now))
            shown = search(json.dumps(assigned.parameters))
            rows += [[signal[column] for column in logs.COLUMNS] for signal in assigned.signals]
            rows.append([assigned.query_id, now, user, "results", json.dumps(shown), ""])
            for doc in shown:
                if random.random() < appeal[doc]:
                    rows.append([assigned.query_id, logs.at(on, n + 5), user, "click", doc, ""])
                    break
                if random.random() < 0.1:
                    break
        return rows

    monkeypatch.setattr(logs, "traffic", traffic)


def test_the_whole_loop_from_signals_to_a_win_and_a_rollback(stack, proxy, cli, home, configure, monkeypatch):
    experiment = "[experiment]\nmin_days = 3\nfirst_share = 1"
    configure(stack.settings("whole", proxy.url, experiment))
    shop_on(stack, monkeypatch)
    site = sites.Site(cli, home)

    def asking():
        return Client(site.release, refresh_seconds=None).assign("Query 1", None).parameters

    site.serve(3)
    proxy.fault = lambda request: 503
    assert "HTTP 503" in cli("run", "--today", logs.day(3), code=1).err
    assert sites.verdicts(cli("status", "--json").json) == []
    proxy.fault = lambda request: None
    assert sites.verdicts(site.run()) == [None]
    assert stack.search("query", asking()) == list("abcd")

    assert sites.verdicts(site.turn(3)) == ["win"]
    assert stack.search("query", won := asking()) == list("cabd")

    proxy.fault = lambda request: "gone"
    assert "did not answer" in cli("rollback", "--to", "r1", code=1).err
    assert (asking(), stack.search("query", won)) == ({}, list("cabd"))
    proxy.fault = lambda request: None
    site.run()
    assert stack.search("query", won) == list("abcd")


def test_a_model_trained_on_solrs_features_is_served_by_solr(with_ltr, cli, home, configure, monkeypatch):
    chosen = 'training.serving = "engine"\n[experiment]\nmin_days = 3\nfirst_share = 1'
    configure(with_ltr.settings("learning", more=chosen) + LTR)
    shop_on(with_ltr, monkeypatch)
    site = sites.Site(cli, home)
    site.turn(3)
    status = site.turn(3)
    assert [test["challenger"] for test in status["experiments"]] == ["override", "model"], status
    client, now = Client(site.release, refresh_seconds=None), datetime.fromisoformat(logs.at(6))
    pages = {
        arm: with_ltr.search("query", client.assign("query unseen", "u1", arm=arm, now=now).parameters)[0]
        for arm in ("control", "treatment")
    }
    assert pages == {"control": "a", "treatment": "c"}


@contextmanager
def started(*command):
    with subprocess.Popen([sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_example_shop_in_a_browser_logs_signals_that_join(opensearch, cli, home, configure, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    port, script = free_port(), Path(__file__).parents[2] / "examples/shop/shop.py"
    sidecar = f"http://127.0.0.1:{port}"
    options = ["--index", f"{opensearch}/shop", "--sidecar", sidecar, "--port", 0, "--wait", 30, "--load"]
    configure(
        f'name = "shop"\nexperiment.holdback_share = 0\n'
        f'[engine]\nkind = "opensearch"\nurl = "{opensearch}"\nindex = "shop"'
    )
    with started(script, *options) as shop, sync_playwright() as playwright:
        url = shop.stdout.readline().strip()
        # A champion whose first pin is out of stock.
        champion = Served({"lamp": ["reading-lamp", "desk-lamp"]})
        with Loop.open() as loop:
            engine.sync(loop, lambda: dict.fromkeys(ARMS, champion))
            release = {
                "format": FORMAT,
                "id": "r1",
                "champion": vars(champion),
                "engine": engine.describe(loop),
            }
        release |= {
            "experiment": None,
            "holdback": {"salt": "", "share": 0},
            "fixed": [],
            "anonymous_ids": [],
        }
        (tmp_path / "release.json").write_text(json.dumps(release))

        quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = playwright.chromium.launch(executable_path=chromium, args=[*quiet, offline]).new_page()
        page.goto(url)

        def shown():
            page.wait_for_selector("li")
            return [link.get_attribute("data-doc") for link in page.locator("li a").all()]

        def search(text):
            page.get_by_label("Search").fill(text)
            with page.expect_navigation():
                page.get_by_role("button", name="Search").click()
            return shown()

        # It does not start with the next query, or a quick machine's two searches would pass for typing.
        hostile = '"><script>document.title = 1</script> lamp'
        plain = search(hostile)  # The sidecar is not running yet.
        assert (plain[0], page.title(), page.get_by_label("Search").input_value()) == (
            "lamp-oil",
            "Lamp shop",
            hostile,
        )
        with started("-m", "clickloop", "serve", "--port", port, "--release", tmp_path / "release.json"):
            eventually(lambda: answers(f"{sidecar}/health"))
            assert search("Lamp") == ["desk-lamp", *plain[:4]]
            page.get_by_text("desk lamp").click()
            page.get_by_role("button", name="Add to cart").click()
            page.wait_for_timeout(500)
            page.go_back()
            with page.expect_navigation():
                page.get_by_text("More").click()
            assert shown() == ["lava-lamp", "floor-lamp"]
            page.get_by_text("Lava lamp").click()

            def collected():
                return "".join(path.read_text() for path in (home / "collected").rglob("*") if path.is_file())

            eventually(lambda: collected().count('"click"') == 2 and '"dwell"' in collected())
            dwell = next(json.loads(line) for line in collected().splitlines() if '"dwell"' in line)
    assert (dwell["target"], float(dwell["value"]) >= 0.5) == ("desk-lamp", True)
    assert cli("signals", "--json").json["set_aside"].keys() <= {"repeat"}
    assert [(row["results"], row["clicked"]) for row in cli("searches", "--json").json["rows"]] == [
        (plain, []),
        (["desk-lamp", *plain, "floor-lamp"], ["desk-lamp", "lava-lamp"]),
    ]
