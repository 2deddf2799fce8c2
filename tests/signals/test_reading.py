import csv
import gzip
import io
import json
from pathlib import Path
from random import Random

import pandas as pd
import pytest

import logs

HEADER = ["query_id", "timestamp", "user_id", "type", "target", "value"]
TIME = "2026-03-02T23:30:00Z"
ROWS = [
    ["01", TIME, "007", "query", 'Größe; 27" tv,\nwide', ""],
    ["01", TIME, "007", "results", "0042,17,9", ""],
    ["01", TIME, "007", "click", "17", ""],
    ["01", TIME, "007", "dwell", "17", "12.5"],
]
CLEAN = {
    "query_id": "01",
    "timestamp": "2026-03-02 23:30:00",
    "user_id": "007",
    "query": 'grösse; 27" tv, wide',
    "results": ["0042", "17", "9"],
    "clicked": ["17"],
}


def as_csv(rows=ROWS, header=HEADER, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return out.getvalue()


def records(**changes):
    return [dict(zip(HEADER, row, strict=True)) | changes for row in ROWS]


def as_lines(objects):
    return "".join(json.dumps(one) + "\n" for one in objects)


@pytest.fixture
def read(cli):
    def ingest(content, code=0):
        Path("file [1]").write_bytes(content.encode() if isinstance(content, str) else content)
        outcome = cli("ingest", "file [1]", code=code)
        if code:
            return outcome.err
        searches = [{key: row[key] for key in CLEAN} for row in cli("searches", "--json").json["rows"]]
        return searches, cli("signals", "--json").json["set_aside"]

    return ingest


PARQUET = pd.DataFrame(records()).assign(timestamp=pd.Timestamp(TIME).tz_convert("Asia/Tokyo")).to_parquet()
FORMS = {
    "csv": as_csv(),
    "gzip": gzip.compress(as_csv().encode()),
    "semicolons": as_csv(delimiter=";").replace("12.5", "12,5"),
    "tabs": as_csv(delimiter="\t"),
    "byte-order mark and CRLF": "\ufeff" + as_csv(lineterminator="\r\n", quoting=csv.QUOTE_ALL),
    "title and mixed line ends": 'Search export, "März",,,\n\n' + as_csv(lineterminator="\r\n"),
    "blank rows": as_csv([[], *ROWS[:2], [""] * 6, [], *ROWS[2:], []]),
    "column order and case": as_csv(
        [r[::-1] for r in ROWS], ["VALUE", "Target", " type", "userId", "TimeStamp", "Query Id"]
    ),
    "no cell for an empty value": as_csv([row if row[5] else row[:5] for row in ROWS]),
    "spaces": as_csv([[f" {cell} " for cell in row] for row in ROWS]).replace("0042,17", "0042 , 17"),
    "json lines": as_lines(records(timestamp=1772494200)).replace('"0042,17,9"', '["0042", 17, 9]'),
    "json array": json.dumps(records(), indent=2),
    "parquet": PARQUET,
    "parquet of bytes": pd.DataFrame(records()).map(str.encode).to_parquet(),
    "gzipped parquet": gzip.compress(PARQUET),
}
TIMES = [
    *("2026-03-03 08:30:00 +0900", "2026-03-02 11:30 PM"),
    *("2026-03-02 23:30:00", "2026-03-03T01:30:00+02:00", "2026-03-02T18:30:00.000-0500", "2026/03/02 23:30"),
    *(
        "1772494200",
        "1772494200000",
        "1772494200000000",
        "1772494200.0",
        "02.03.2026 23:30",
        "2 Mar 2026 23:30:00",
    ),
]


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_clean_result(read, form):
    assert read(FORMS[form]) == ([CLEAN], {})


def test_every_spelling_of_a_time_in_one_file(read):
    searches, _ = read(as_csv([[f"s{n}", time, "", "query", "tv", ""] for n, time in enumerate(TIMES)]))
    assert [search["timestamp"] for search in searches] == [CLEAN["timestamp"]] * len(TIMES)


def test_an_ambiguous_date_is_refused_until_a_setting_settles_it(read, configure):
    content = as_csv().replace(TIME, "03/02/2026 11:30 PM")
    assert "'03/02/2026 11:30 PM' could be day first or month first" in read(content, code=2)
    configure('[signals]\ndate_order = "month_first"')
    assert read(content) == ([CLEAN], {})


def test_a_day_above_twelve_settles_the_order_for_its_file(read):
    content = as_csv([*ROWS, ["later", "13/03/2026 10:00", "", "query", "tv", ""]]).replace(
        TIME, "02/03/2026 23:30"
    )
    assert read(content)[0][0] == CLEAN


def test_ids_that_a_spreadsheet_rounded_are_refused(read):
    assert "numbers such as '8.57E+11'" in read(as_csv().replace(",17,\n", ",8.57E+11,\n"), code=2)


BROKEN = {
    "malformed": [
        b'x,2026-03-02,u,results,"a,b',
        b"x,2026-03-02,u,results,a,b,c,d",
        b'x,2026-03-02,u,query,"a" b',
    ],
    "not_utf8": [b"x,2026-03-02,u,query,caf\xe9,"],
    "line_too_long": [b"x,2026-03-02,u,query," + b"y" * 3_000_000],
}


@pytest.mark.parametrize("seed", range(4))
def test_broken_lines_never_take_good_ones_with_them(cli, seed):
    random = Random(seed)
    lines = as_csv(logs.healthy(0, 300)).encode().splitlines()
    planted = {reason: random.randint(1, 2 if reason == "line_too_long" else 20) for reason in BROKEN}
    for reason, count in planted.items():
        for n in range(count):
            lines.insert(random.randint(1, len(lines)), b"%d" % n + random.choice(BROKEN[reason]))
    Path("log.csv").write_bytes(b"\n".join(lines))
    cli("ingest", "log.csv")
    account = cli("signals", "--json").json
    assert (account["used"], account["set_aside"]) == (750, planted)


def test_broken_json_lines_are_counted(read):
    deep = '{"query_id": ' + "[" * 64 + "]" * 64 + "}"
    long = json.dumps({"target": "y" * 1_500_000})
    content = as_lines(records()) + f'{{"cut": "sho\n\n[1]\n{deep}\n{long}\n'
    assert read(content) == ([CLEAN], {"malformed": 2, "too_deep": 1, "line_too_long": 1})


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Search ID,Time,Visitor,Event,Payload", [row[:5] for row in ROWS[:3]]),
        (
            "search_id,ts,user,keywords,hits,clicks",
            [["01", TIME, "007", ROWS[0][4], '["0042","17","9"]', "17"]],
        ),
        (
            "qid,time,uid,query,position,sku,clicked",
            [
                ["01", TIME, "007", ROWS[0][4], *shown]
                for shown in [(2, "17", 1), (3, "9", ""), (1, "0042", "no")]
            ],
        ),
    ],
    ids=["per signal", "per search", "per result"],
)
def test_the_mapping_printed_for_unknown_headers_works(read, configure, header, rows):
    content = as_csv(rows, header.split(","))
    message = read(content, code=2)
    configure(message[message.index("[[signals.mappings]]") :])
    assert read(content) == ([CLEAN], {})


def test_the_same_file_under_a_corrected_mapping_replaces_its_first_reading(read, configure):
    content = as_csv([[*row, "wrong"] for row in ROWS], [*HEADER, "other"])
    configure('[[signals.mappings]]\nuser_id = "other"')
    assert read(content)[0][0]["user_id"] == "wrong"
    configure("")
    assert read(content) == ([CLEAN], {})


def test_a_file_read_again_or_grown_counts_nothing_twice(read, cli):
    read(as_csv(ROWS[:2]))
    read(as_csv())
    Path("copy.csv").write_text(as_csv())
    assert "already stored" in cli("ingest", "copy.csv").out
    assert read(as_csv()) == ([CLEAN], {})
    assert cli("signals", "--json").json["read"] == 4


@pytest.mark.parametrize(
    "time", ["202603021200", "2026030212", "2026-03-02 12:00:00 BST", "26-03-02", "46083.5"]
)
def test_a_time_that_would_be_misread_is_refused(read, time):
    assert repr(time) in read(as_csv().replace(TIME, time), code=2)


def test_a_corrected_mapping_replaces_the_readings_of_a_file_that_grew(read, configure, cli):
    configure('[[signals.mappings]]\nuser_id = "other"')
    for count in (2, 4):
        read(as_csv([[*row, "wrong"] for row in ROWS[:count]], [*HEADER, "other"]))
    configure("")
    assert read(as_csv([[*row, "wrong"] for row in ROWS], [*HEADER, "other"])) == ([CLEAN], {})


def test_a_flag_that_is_not_understood_is_no_click(read, configure):
    configure(
        '[[signals.mappings]]\nquery = "q"\ndoc_id = "doc"\nrank = "rank"\nactions = { click = "clicked" }'
    )
    flags = ["-", "-1", "nein", "TRUE", *[""] * 9]
    rows = [["s", TIME, "tv", f"d{n}", n, flag] for n, flag in enumerate(flags)]
    [search], set_aside = read(as_csv(rows, ["query_id", "timestamp", "q", "doc", "rank", "clicked"]))
    assert (search["clicked"], set_aside) == (["d3"], {"bad_value": 1})
