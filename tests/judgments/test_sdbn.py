import csv
import gzip

import pytest

import logs


def judged(cli, *files):
    cli("ingest", *files)
    cli("judge", "--out", "j.csv")
    return {(row["query"], row["doc_id"]): row for row in logs.read("j.csv")}


def evidence(row):
    return float(row["clicks"]), float(row["examines"])


@pytest.fixture
def recipe(configure):
    def use(prior="[15, 20]", clicks="any"):
        configure(
            f'[judgments]\nmodel = "sdbn"\nprior = {prior}\nclicks = "{clicks}"\n'
            '[[signals.mappings]]\nquery_id = ["sess_id", "query"]\nday = 2026-03-02\nquery = "query"\n'
            'doc_id = "clicked_doc_id"\nrank = "rank"\nactions = { click = "clicked" }'
        )

    return use


def test_known_answers_on_retrotech(cli, recipe, data):
    recipe()
    rows = judged(cli, data / "retrotech/dryer_sessions.gz", data / "retrotech/transformers_sessions.gz")
    film = "transformers dark of the moon"
    assert evidence(rows["dryer", "856751002097"]) == (133, 323)
    assert evidence(rows["dryer", "074108007469"]) == (208, 708)
    assert evidence(rows[film, "97360810042"]) == (412, 642)
    assert evidence(rows[film, "24543701538"]) == (182, 1232)


def test_a_lucky_click_no_longer_wins_on_retrotech(cli, recipe, data):
    recipe("[30, 70]")
    with gzip.open(data / "retrotech/blue_ray_sessions.gz", "rt") as file:
        header, *rows = csv.reader(file)
    found = judged(cli, logs.write([row for row in rows if int(row[0]) < 50050], header=header))
    grades = {evidence(row): float(row["grade"]) for row in found.values()}
    assert grades[14, 34] == pytest.approx(0.328358, abs=1e-6)
    assert grades[1, 1] == pytest.approx(0.306931, abs=1e-6)


def test_the_recipe_by_hand(cli, recipe):
    recipe()
    rows = logs.search("1", clicks="c") + logs.search("2", " TV ", clicks="ac") + logs.search("3")
    rows += logs.search("4", results="a,a,b", clicks="b")
    rows += logs.search("5", clicks="d") + logs.signal("5", "sort", "price")
    found = judged(cli, logs.write(rows))
    assert {doc: evidence(row) for (_, doc), row in found.items()} == {"a": (1, 3), "b": (1, 3), "c": (2, 2)}
    variance = 17 * 20 / (37**2 * 38)
    assert [float(found["tv", "c"][name]) for name in ("grade", "variance", "weight")] == pytest.approx(
        [17 / 37, variance, 1 / variance]
    )


@pytest.mark.parametrize(("policy", "clicks"), [("any", 5), ("uncontradicted", 3), ("confirmed", 2)])
def test_which_clicks_count(cli, recipe, policy, clicks):
    recipe(clicks=policy)
    follow_ups = [[], [("dwell", 2)], [("thumbs_down", "")], [("dwell", 2), ("purchase", 9)], [("dwell", 60)]]
    rows = []
    for n, events in enumerate(follow_ups):
        rows += logs.search(f"{n}", clicks="a")
        rows += [row for type_, value in events for row in logs.signal(f"{n}", type_, "a", value)]
    assert evidence(judged(cli, logs.write(rows))["tv", "a"]) == (clicks, 5)


def test_the_window_ends_on_the_newest_passed_day_that_has_come(cli, configure):
    configure("[judgments]\nwindow_days = 2\ndepth = 1")
    rows = [row for on in (0, 1, 2, 40_000) for row in logs.search(f"{on}", f"q{on}", clicks="a", on=on)]
    assert set(judged(cli, logs.write(rows))) == {("q1", "a"), ("q2", "a")}


def test_a_snapshot_is_kept_until_its_inputs_change(cli):
    cli("ingest", logs.write(logs.search("1", clicks="a")))
    assert [cli("judge", "--json").json["snapshot"] for _ in range(2)] == ["s1", "s1"]
    cli("ingest", logs.write(logs.signal("1", "click", "b")))
    assert cli("judge", "--json").json["snapshot"] == "s2"


def test_a_formula_stays_text_for_people_and_exact_for_programs(cli, recipe):
    recipe()
    cli("ingest", logs.write(logs.search("1", "=cmd|' /c calc'!a1", "-7,@b", clicks=["@b"])))
    cli("judge", "--out", "people.csv")
    cli("judge", "--out", "programs.csv", "--format", "exact-csv")
    assert [(row["query"][:2], row["doc_id"]) for row in logs.read("people.csv")] == [
        ("'=", "'@b"),
        ("'=", "-7"),
    ]
    assert [(row["query"][:2], row["doc_id"]) for row in logs.read("programs.csv")] == [
        ("=c", "@b"),
        ("=c", "-7"),
    ]
