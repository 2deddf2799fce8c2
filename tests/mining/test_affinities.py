import json

import numpy as np
import pandas as pd
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import logs
import visits
from clickloop.mining import factorisation
from clickloop.steps import ingest, mining
from clickloop.store import hops, tables
from clickloop.store.hops import Hop
from clickloop.store.loop import Loop


def two_crowds(on=0):
    """Each user clicks three of their crowd's four documents. Only cooks are shown `new pan`."""
    rows = []
    for crowd, size, extra in (("cook", 12, ["new pan"]), ("gamer", 8, [])):
        docs = [f"{crowd} {n}" for n in range(4)]
        for n in range(size):
            liked = [doc for doc in docs if doc != docs[n % 4]]
            rows += logs.search(
                f"{crowd}{n}-{on}", crowd, ",".join(docs + extra), liked, on, f"{crowd}-user-{n}"
            )
    return rows


def export(cli, what):
    cli("export", what, "--out", "out.csv")
    return logs.read("out.csv")


def test_affinities_double_the_recall_of_popularity_on_later_days(cli):
    rows, _ = visits.with_tastes(seed=7, users=2000, docs=3000, tastes=30)
    past, future = ([row for row in rows if (row[1] < logs.at(12)) == early] for early in (True, False))
    cli("ingest", logs.write(past))
    found = export(cli, "affinities"), export(cli, "popular")
    clicks = [[(row[2], row[4]) for row in part if row[3] == "click"] for part in (past, future)]
    _, ours, popular = visits.recalls(*found, *clicks, only_new=False)
    assert ours >= 2 * popular


def test_users_get_what_their_like_use_and_newcomers_get_a_fallback(cli):
    returned = logs.signal("cook0-0", "return", "cook 1", user="cook-user-0", seconds=500)
    cli("ingest", logs.write(two_crowds() + returned))
    found = export(cli, "affinities")
    assert list(found[0])[:3] == ["user_id", "doc_id", "score"]
    for crowd in ("cook", "gamer"):
        unseen = [row for row in found if row["user_id"] == f"{crowd}-user-2" and row["seen"] == "false"]
        assert unseen[0]["doc_id"] == f"{crowd} 2"
    scores = {(row["user_id"], row["doc_id"]): float(row["score"]) for row in found}
    assert ("cook-user-0", "cook 1") not in scores
    assert scores["cook-user-3", "new pan"] > 0.3 > scores.get(("gamer-user-3", "new pan"), 0)
    assert [row["doc_id"] for row in export(cli, "popular")][:4] == ["cook 0", "cook 2", "cook 3", "cook 1"]
    nearest = {row["doc_id"]: row["similar"] for row in reversed(export(cli, "similar"))}
    assert (nearest["gamer 0"][:5], nearest["new pan"][:4]) == ("gamer", "cook")


def test_nothing_from_the_given_day_on_reaches_affinities_and_order_does_not_matter(loop, tmp_path):
    # The purchase is stored with the day of its search.
    later = two_crowds(on=1) + logs.signal("cook0-0", "purchase", "cook 0", on=1, user="cook-user-0")
    ingest.ingest(loop, [logs.write(two_crowds())])
    alone = pd.read_parquet(mining.affinities(loop).path / "affinities.parquet")
    with Loop.open(tmp_path / "other") as other:
        ingest.ingest(other, [logs.write((two_crowds() + later)[::-1])])
        early, late = (mining.affinities(other, logs.day(on)).path / "affinities.parquet" for on in (1, 2))
    assert pd.read_parquet(early).equals(alone)
    assert not pd.read_parquet(late).equals(alone)


def test_forget_reaches_every_version_and_upkeep_keeps_only_the_newest(each_ledger, cli, home):
    cli("ingest", logs.write(two_crowds() + two_crowds(on=1)))
    with Loop.open() as loop:
        for what in ("affinities", "boosts", "related"):
            export(cli, what)
        newest = hops.history(loop, Hop.AFFINITIES)
        mining.affinities(loop, logs.day(1))
        cli("upkeep")
        assert hops.history(loop, Hop.AFFINITIES) == newest
        old = mining.affinities(loop, logs.day(1))

        cli("forget", "cook-user-3")
        [rebuilt] = hops.history(loop, Hop.AFFINITIES)
        assert not old.path.exists()
        shared = {row["user_id"]: row for row in loop.ledger.rows(sa.select(tables.affinities))}
        assert (len(shared), {row["version"] for row in shared.values()}) == (19 + 1, {rebuilt.id})
        assert json.loads(shared[None]["scores"])[0] == 1
        assert json.loads(shared["gamer-user-0"]["doc_ids"])[0].startswith("gamer")
        boosts = loop.ledger.rows(sa.select(tables.boosts).where(tables.boosts.c.doc_id == "cook 0"))
        assert [row["boost"] for row in boosts] == [9 - 1]
    for path in filter(lambda path: path.is_file(), home.rglob("*")):
        held = (
            pd.read_parquet(path).to_csv() if path.suffix == ".parquet" else path.read_text(errors="ignore")
        )
        assert "cook-user-3" not in held, path


def test_a_log_with_nothing_to_learn_from_gives_empty_files_and_says_why(cli):
    assert "No signals are stored" in cli("export", "boosts", "--out", "out.csv", code=1).err
    cli("ingest", logs.write(logs.search("1", user="") + logs.search("2")))
    for what in ("boosts", "affinities", "similar", "related", "misspellings", "acronyms", "synonyms"):
        report = cli("export", what, "--out", "out.csv", "--json").json
        assert (report["rows"], report["warnings"][0][:6]) == (0, "There ")
    cli("ingest", logs.write(logs.search("3", clicks="a")))
    assert export(cli, "affinities")[0]["doc_id"] == "a"
    assert "Choose one of: csv" in cli("export", "boosts", "--out", "out", "--format", "solr", code=2).err


@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 25))
def test_the_quick_search_finds_what_a_full_sort_does(seed, size, top):
    random = np.random.default_rng(seed)
    rows, docs = (random.normal(size=(count, 4)).astype(np.float32) for count in (5, size))
    barred = random.random((5, size)) < 0.2
    found = factorisation.nearest(rows, docs, csr_matrix(barred), top)
    for row, scores in enumerate(rows @ docs.T * ~barred):
        expected = {doc for doc in np.argsort(-scores)[:top] if scores[doc] > 0}
        assert set(found["doc"][found["row"] == row]) == expected
