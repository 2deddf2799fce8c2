import math
from pathlib import Path

import pandas as pd
import pytest

from clickloop.errors import BadInput
from clickloop.store import suites
from clickloop.training import features, training_set


def read(loop, text, wanted=None):
    Path("f.csv").write_text(text)
    with loop.sql() as sql:
        return features.read(sql, Path("f.csv"), loop.scratch, wanted)


def test_a_table_as_a_spreadsheet_saves_it(loop):
    table = read(loop, "\ufeffOur features\r\n\r\nDoc ID;QID;Label;Price;BM25\r\n007;NA;3;1,5;\r\n;;;;\r\n")
    assert list(table) == ["query", "doc_id", "Price", "BM25"]
    assert list(table.iloc[0])[:3] == ["NA", "007", 1.5]
    assert (len(table), math.isnan(table["BM25"][0])) == (1, True)


def test_a_model_finds_its_features_by_name(loop):
    assert list(read(loop, "b,note,query,doc_id,A\n2,x,tv,1,3\n", ["a", "b"]).iloc[0]) == ["tv", "1", 3, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query,f\ntv,1\n", "lacks the column doc_id"),
        ("query,doc_id,label\ntv,1,1\n", "no feature columns"),
        ("query,doc_id,f\ntv,1,cheap\n", "`f` is not a number, such as 'cheap'"),
        ('query,doc_id,f\ntv,1,"1,234"\n', "such as '1,234'"),
        ("query,doc_id,f\ntv,8.57E+11,1\n", "spreadsheet"),
        ("query,doc_id,f\ntv,1,1,9\n", "does not parse"),
        ("query,doc_id,f\ntv,1,1\nTV,1,2\n", "two different rows"),
    ],
)
def test_a_bad_table_names_its_fault(loop, text, message):
    with pytest.raises(BadInput, match=message):
        features.by_key(read(loop, text), Path("f.csv"))


def test_a_feature_that_is_the_label_in_disguise_is_blocked(home):
    pairs = pd.DataFrame({"query": [f"q{n // 10}" for n in range(100)], "doc_id": map(str, range(100))})
    labels = pairs.assign(grade=[(n * 37 % 100 + 1) / 101 for n in range(100)], examines=9)
    honest = pairs.assign(price=range(100))
    tables = [honest, honest.assign(boost=labels["grade"] ** 2)]
    summaries = [training_set.summarize(training_set.build(labels, table), 100) for table in tables]
    clean, leaked = suites.validate(suites.locate(home, "training_set"), summaries)
    assert clean.problems == []
    assert "`boost`" in leaked.problems[0]
