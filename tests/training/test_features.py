import math
from pathlib import Path

import pytest

from clickloop.errors import BadInput
from clickloop.training import table as features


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
