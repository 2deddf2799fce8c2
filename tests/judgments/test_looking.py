"""Exports, `evaluate` and `explain`."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from sklearn.metrics import ndcg_score

import logs
from clickloop.judgments import evaluation
from clickloop.store.loop import Loop


@pytest.fixture
def shop(cli, home):
    """Users love `c`, which the engine ranks third."""
    return lambda: cli(
        "ingest", logs.write([row for on in range(3) for row in logs.traffic(on, home / "release.json")])
    )


def test_the_formats_of_other_tools(shop, cli):
    shop()
    for form in ("trec", "quepid", "workbench"):
        cli("judge", "--out", form, "--format", form)
    assert re.match(r"query%200 0 c [34]\nquery%200 0 . [01]\n", Path("trec").read_text())
    assert Path("quepid").read_bytes().startswith(b"query,docid,rating\nquery 0,c,")
    body = json.loads(Path("workbench").read_text())
    first = body["judgmentRatings"][0]
    assert (body["type"], first["query"], first["ratings"][0]["docId"]) == ("IMPORT_JUDGMENT", "query 0", "c")
    assert float(first["ratings"][-1]["rating"]) < 1 < 3 < float(first["ratings"][0]["rating"])
    assert cli("evaluate", "--labels", "trec", "--json").json["scores"]["judgments"]["ndcg@5"]["value"] == 1


def test_other_teams_can_query_the_newest_snapshot(each_ledger, cli):
    def shared():
        with Loop.open() as loop:
            return loop.ledger.run(
                sa.text("select snapshot, query, segment, doc_id, clicks from judgments")
            ).all()

    cli("ingest", logs.write(logs.search("1", 'it\'s, "tv"\0', "007", ["007"])))
    cli("judge")
    assert shared() == [("s1", 'it\'s, "tv"', None, "007", 1)]
    cli("ingest", logs.write(logs.search("2", "radio", "a", "a")))
    cli("run", "--today", logs.day(1))
    assert [row[0] for row in shared()] == ["s2", "s2"]
    cli("forget", "user-1")
    assert shared() == [("s3", "radio", None, "a", 1)]


def test_ndcg_matches_scikit_learn_ties_included():
    random = np.random.default_rng(0)
    labels, scores = random.integers(0, 5, (30, 12)), random.integers(0, 6, (30, 12))
    rows = pd.DataFrame({"query": np.repeat(range(30), 12), "label": labels.ravel()})
    ours = evaluation.per_query(rows, pd.Series(scores.ravel(), dtype=float))
    assert ours["ndcg@5"].mean() == pytest.approx(ndcg_score(2**labels - 1, scores, k=5))


def test_evaluate_puts_the_logged_order_beside_the_judgments_and_the_override(shop, cli):
    shop()
    rows = [[f"QUERY {n}", doc, 3 * (doc == "c")] for n in range(7) for doc in logs.DOCS]
    found = cli("evaluate", "--labels", logs.write(rows, header=["Query", "docid", "rating"]), "--json").json
    assert (found["queries"], found["labelled_queries"]) == (6, 7)
    values = {name: [score["value"] for score in scores.values()] for name, scores in found["scores"].items()}
    assert values == {
        "logged": pytest.approx([0.5, 0.5, 1 / 3]),
        "judgments": [1, 1, 1],
        "override": [1, 1, 1],
    }
    assert found["scores"]["override"]["ndcg@5"]["difference_interval"] == [0.5, 0.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("query,doc_id\ntv,a\n", "needs the columns"),
        ("query,doc_id,grade\ntv,a,good\n", "not a grade"),
        ("301 0 a 1\n301 0 b\n", "line 2"),
        ("301 0 a 1\n", "like '301' and 'a'"),
    ],
)
def test_labels_that_cannot_be_used_say_why(shop, cli, content, message):
    shop()
    Path("labels").write_text(content)
    assert message in cli("evaluate", "--labels", "labels", code=2).err


def test_without_labels_the_live_ranking_is_scored_day_by_day(shop, cli, home, configure):
    configure("[experiment]\nfirst_share = 1")
    shop()
    cli("run", "--today", logs.day(3))
    cli("ingest", logs.write(logs.traffic(3, home / "release.json")))
    *before, during = cli("evaluate", "--json").json["days"]
    assert all(day["shown"] == pytest.approx(day["engine"]) for day in before)
    assert 1 > during["shown"] > during["engine"] + 0.1


def test_explain_gives_the_evidence_and_the_reason_for_each_pin(shop, cli):
    shop()
    cli("run", "--today", logs.day(3))
    found = cli("explain", " Query  1", "--json").json
    docs = {doc["doc_id"]: doc for doc in found["documents"]}
    assert (found["pins"], found["champion_pins"], found["challenger_pins"]) == (["c"], [], ["c"])
    assert (docs["c"]["engine_rank"], docs["c"]["pinned"]) == (3, True)
    assert docs["c"]["interval"][0] < docs["c"]["grade"] < docs["c"]["interval"][1]
    assert "beats a, b" in docs["c"]["reason"]
    assert "no click" in docs["d"]["reason"]
    assert "95% is needed" in docs["b"]["reason"]
    assert "'query 1'" in cli("explain", "qeury 1", code=1).err
