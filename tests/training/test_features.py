import math
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import winning
from clickloop.errors import BadInput, Unavailable
from clickloop.steps import features
from clickloop.training import catalog, leaks, table
from clickloop_client.catalog import Catalog, spaced, words

CATALOG = """\ufeffDoc ID;Title;Category;Price;Changed At;Embedding;label
007;Red lamp, red shade;Lamps;1,5;2026-03-01;[1, 0];4
008;Desk lamp;Lamps;n/a;;[1, 1];4
009;Red chair;Chairs;3;2026-02-01;;4
"""


def read(loop, text, only=None):
    Path("f.csv").write_text(text)
    with loop.sql() as sql:
        return table.read(sql, Path("f.csv"), loop.scratch, only)


def candidates(loop, queries, **settings):
    return features.candidates(winning.Won(loop, None).under(**settings), queries)


def test_a_table_as_a_spreadsheet_saves_it(loop):
    found = read(
        loop, "\ufeffOur features\r\n\r\nDoc ID;QID;Label;Price;BM25;New\r\n007;NA;3;1,5;;TRUE\r\n;;;;;\r\n"
    )
    assert list(found) == ["query", "doc_id", "Price", "BM25", "New"]
    assert found.fillna(-1).to_numpy().tolist() == [["NA", "007", 1.5, -1, 1]]


def test_a_model_finds_its_features_by_name(loop):
    assert list(read(loop, "b,note,query,doc_id,A\n2,x,tv,1,3\n", ["a", "b"]).iloc[0]) == ["tv", "1", 3, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query,f\ntv,1\n", "lacks the column doc_id"),
        ("query,doc_id,label\ntv,1,1\n", "no feature columns"),
        ("query,doc_id,f\ntv,1,cheap\n", "`f` is not a number, such as 'cheap'"),
        ("query,doc_id,f\ntv,1,1e300\n", "such as '1e300'"),
        ('query,doc_id,f\ntv,1,"1,234"\n', "such as '1,234'"),
        ("query,doc_id,f\ntv,8.57E+11,1\n", "spreadsheet"),
        ("query,doc_id,f\ntv,1,1,9\n", "does not parse"),
        ("query,doc_id,f\ntv,1,1\nTV,1,2\n", "two different rows"),
    ],
)
def test_a_bad_table_names_its_fault(loop, text, message):
    with pytest.raises(BadInput, match=message):
        table.by_key(read(loop, text), Path("f.csv"))


def test_features_come_from_a_query_on_the_teams_database(loop, tmp_path):
    with sqlite3.connect(tmp_path / "shop.db") as db:
        db.execute("create table f as select 'TV ' as q, '007' as id, 2.5 as price, null as bm25")
        db.execute("insert into f values ('radio', '008', 1, 1)")
    source = {"features_url": f"sqlite:///{tmp_path}/shop.db"}
    found = candidates(
        loop, ["tv"], features_query="select q as query, id as doc_id, price, bm25 from f", **source
    )
    assert found.fillna(-1).to_numpy().tolist() == [["tv", "007", 2.5, -1]]
    with pytest.raises(Unavailable, match="no such table"):
        candidates(loop, ["tv"], features_query="select * from g", **source)
    with pytest.raises(BadInput, match=r"training\.features_query lacks the column query"):
        candidates(loop, ["tv"], features_query="select * from f", **source)
    assert candidates(loop, ["tv"]).empty


def test_a_catalogs_features_match_a_hand_calculation(loop):
    Path("c.csv").write_text(CATALOG)
    Path("q.csv").write_text('query,embedding\nRed Lamp,"[2, 0]"\n')
    loop.advance(datetime(2026, 3, 11, tzinfo=UTC).date())
    found = candidates(loop, ["red lamp", "sofa", ""], catalog="c.csv", query_embeddings="q.csv")
    assert (set(found["query"]), found["doc_id"][0]) == ({"red lamp"}, "007")
    found = found.set_index("doc_id").sort_index().fillna(-1)
    # Each word is in two of three titles, whose mean length is 8/3. The first has "red" twice in four words.
    idf, long, short = math.log(1 + 1.5 / 2.5), 1.2 * (0.25 + 0.75 * 1.5), 1.2 * (0.25 + 0.75 * 0.75)
    expected = {
        "Title_bm25": [idf * (4.4 / (2 + long) + 2.2 / (1 + long)), *[idf * 2.2 / (1 + short)] * 2],
        "Title_match": [1, 0.5, 0.5],
        "Title_phrase": [1, 0, 0],
        "price": [1.5, -1, 3],
        "changed_at_age": [10, -1, 38],
        "cosine": [1, 0.5**0.5, -1],
        "query_length": [2, 2, 2],
        "query_category": [0, 0, 0],
        "category_fit": [0.75, 0.75, 0.25],
    }
    for name, values in expected.items():
        assert list(found[name]) == pytest.approx(values, abs=1e-3), name
    assert "label" not in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,title\n1,a\n", "lacks the column doc_id"),
        ("doc_id\n1\n", "a field beside doc_id"),
        ("doc_id,changed_at\n1,soon\n", "like 2026-03-25: 'soon'"),
        ("doc_id,title\n8.57E+11,a\n", "spreadsheet"),
    ],
)
def test_a_bad_catalog_names_its_fault(loop, text, message):
    Path("c.csv").write_text(text)
    with pytest.raises(BadInput, match=message), loop.sql() as sql:
        catalog.load(sql, Path("c.csv"), loop.scratch, False)


def test_words_are_found_in_any_script():
    assert words("USB-C_hub, 4K") == words("ＵＳＢ-c hub 4k") == ["usb", "c", "hub", "4k"]  # noqa: RUF001
    assert words("हिन्दी किताब 東京tv") == ["हिन्दी", "किताब", "東", "京", "tv"]


@settings(max_examples=100)
@given(*[st.lists(st.sampled_from(["a", "aa", "b", "ab"]), min_size=1, max_size=size) for size in (8, 3)])
def test_matching_on_strings_agrees_with_matching_on_lists_of_words(field, query):
    known = Catalog({"t": "text"}, {}, {"t": {}}, 1.0, {"t": len(field)}, {}, {})
    found = known.columns(" ".join(query), [{"t": spaced(field)}], datetime.now(UTC))
    counts = [field.count(word) for word in set(query)]
    assert found["t_bm25"] == [pytest.approx(sum(2.2 * count / (count + 1.2) for count in counts))]
    assert found["t_phrase"] == [any(field[at : at + len(query)] == query for at in range(len(field)))]


def test_a_catalogs_prices_and_flags_are_numbers_as_a_spreadsheet_writes_them(loop):
    Path("c.csv").write_text('doc_id,Price,in_stock\na,"$1,299.00",TRUE\nb,"9,50 €",false\n')
    with loop.sql() as sql:
        docs = catalog.load(sql, Path("c.csv"), loop.scratch, False).docs
        assert docs == {"a": {"price": 1299, "in_stock": 1}, "b": {"price": 9.5, "in_stock": 0}}
        Path("c.csv").write_text('doc_id,price\na,"1,299"\n')
        with pytest.raises(BadInput, match="two ways"):
            catalog.load(sql, Path("c.csv"), loop.scratch, False)


@pytest.mark.parametrize(("documents", "examines"), [(8, 100), (40, 5000), (300, 50), (300, 20_000)])
def test_the_truth_is_never_taken_for_a_copy_of_the_grades_however_heavy_the_traffic(documents, examines):
    for seed in range(20):
        random = np.random.default_rng(seed)
        truth = random.uniform(0.1, 0.8, documents)
        odd, even = random.binomial(examines // 2, truth, (2, documents))
        counts = {
            "clicks": odd + even,
            "raw_clicks": odd + even,
            "odd_clicks": odd,
            "odd_shown": examines // 2,
        }
        labels = pd.DataFrame(counts).assign(
            examines=examines, shown=examines, expected=examines, grade=(odd + even) / examines
        )
        assert not leaks.measure(labels, pd.DataFrame({"truth": truth, "level": (truth * 4).round()}))[
            "copied"
        ]
        assert leaks.measure(labels, labels[["grade"]] * -7 + 1)["copied"]
        if examines == 50:
            assert leaks.measure(labels, (labels[["grade"]] * 4).round())["copied"]
