import json
from pathlib import Path
from random import Random

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

import logs
import visits
from clickloop.mining import spelling
from clickloop.store import suites, tables
from clickloop.store.loop import Loop

TYPOS = {
    "labtop": "laptop",
    "ipadcase": "ipad case",
    "холодильнек": "холодильник",
    "苹果手鸡15": "苹果手机15",
    "냉장거": "냉장고",
    "मोबाईल": "मोबाइल",
    "cafe creme": "café crème",
    "=hyperlnk(x)": "=hyperlink(x)",
}
PRIVATE = {
    "jo@exampel.com": "jo@example.com",
    "call 555-010-9999 pleese": "call 555-010-9999 please",
    "4111 1111 1111 1111 vissa": "4111 1111 1111 1111 visa",
    "٠٥٠١٢٣٤٥٦٧ phoen": "٠٥٠١٢٣٤٥٦٧ phone",
}


def small_log():
    log = visits.Visits(visits.Habits(), Random(0))

    def retried(typed, meant, users=8, retries=4):
        right = meant, [f"{meant.encode().hex()}-{n}" for n in range(2)], 0.8
        for n in range(users):
            log.visit((typed, ["junk"], 0), *[right] * (n < retries))
        for _ in range(12):
            log.visit(right)

    for pair in (TYPOS | PRIVATE | {"kdl40ex500": "kdl40bx500", "rocky iii": "rocky ii"}).items():
        retried(*pair)
    retried("gta 5", "grand theft auto 5")
    retried("北大", "北京大学")
    retried("secret rendezvos", "secret rendezvous", users=4)
    for n in range(40):
        log.rows += logs.search(f"again{n}", "secret rendezvos", "junk", user=f"u{log.people - 12}", on=n % 7)
    for n in range(12):
        log.visit(("cage", ["cage-1", "cage-2"], 0.8), *[("case", ["case-1", "case-2"], 0.8)] * (n < 6))
        log.visit(("case", ["case-1", "case-2"], 0.8))
        log.visit(("couch", ["s1", "s2"], 0.8))
        log.visit(("sofa", ["s2", "s1", "s3"], 0.8))
    return log.rows


def pairs(cli, what):
    cli("export", what, "--out", "out.jsonl")
    return {tuple(json.loads(line).values())[:2] for line in Path("out.jsonl").read_text().splitlines()}


def test_vocabulary_is_found_in_any_script_and_nothing_private_is_published(cli):
    cli("ingest", logs.write(small_log()))
    assert pairs(cli, "misspellings") == set(TYPOS.items())
    assert pairs(cli, "acronyms") == {("gta", "grand theft auto"), ("北大", "北京大学")}
    related = pairs(cli, "related")
    assert {("cage", "case"), ("case", "cage"), ("sofa", "couch")} <= related
    assert {side for pair in related for side in pair}.isdisjoint(
        {*TYPOS, *PRIVATE, *PRIVATE.values(), "secret rendezvos"}
    )
    cli("export", "misspellings", "--out", "out.csv")
    assert Path("out.csv").read_text().startswith("misspelling,correction,confidence")
    assert logs.read("out.csv")[0]["misspelling"] == "'=hyperlnk(x)"


def test_a_veto_acts_at_once_and_outlasts_new_signals(each_ledger, cli):
    def shared():
        with Loop.open() as loop:
            return {row["term"] for row in loop.ledger.rows(sa.select(tables.vocabulary))}

    cli("ingest", logs.write(small_log()))
    cli("veto", "SOFA")
    cli("export", "synonyms", "--out", "synonyms.txt")
    assert {"labtop => laptop", "gta, grand theft auto"} <= set(Path("synonyms.txt").read_text().splitlines())
    assert shared() & {"labtop", "sofa", "couch"} == {"labtop"}
    cli("veto", "Laptop", "labtop", "--reason", "A brand of ours.")
    assert "labtop" not in shared()

    cli("ingest", logs.write(logs.healthy(7)))
    assert pairs(cli, "misspellings") == set(TYPOS.items()) - {("labtop", "laptop")}
    cli("export", "misspellings", "--out", "synonyms.txt", "--format", "solr")
    assert not any(word in Path("synonyms.txt").read_text() for word in ("labtop", "gta"))
    assert [row["reason"] for row in cli("vetoes", "--json").json["vetoes"]] == ["A brand of ours.", ""]
    cli("veto", "labtop", "laptop", "--undo")
    assert "labtop" in shared()
    assert "no such veto" in cli("veto", "labtop", "--undo", code=2).err
    cli("veto", " ", code=2)


def test_a_blocked_version_reaches_neither_the_file_nor_the_table(cli, home):
    cli("ingest", logs.write(small_log()))
    stricter = suites.locate(home, "vocabulary").read_text().replace('"max_value": 0.3', '"max_value": 0.01')
    (home / "expectations").mkdir()
    (home / "expectations/vocabulary.json").write_text(stricter.replace('"warning"', '"critical"'))
    assert "would be corrected" in cli("export", "synonyms", "--out", "synonyms.txt", code=1).err
    assert not Path("synonyms.txt").exists()
    with Loop.open() as loop:
        assert not loop.ledger.rows(sa.select(tables.vocabulary))


def test_real_typos_are_corrected_among_look_alike_words_and_model_numbers(cli, data):
    rows, truth = visits.with_vocabulary(data, visits.Habits(), seed=7)
    cli("ingest", logs.write(rows))
    for kind, recall in (("misspellings", 0.85), ("acronyms", 0.75), ("related", 0.85)):
        cli("export", kind, "--out", "out.csv")
        found = visits.scores(kind, logs.read("out.csv"), truth)
        assert found[0] >= 0.97, kind
        assert found[1] >= recall, kind


@pytest.mark.parametrize(
    ("short", "long", "expected"),
    [
        ("lotr dvd", "lord of the rings dvd", ("lotr", "lord of the rings")),
        ("u.s.a.", "united states of america", ("u.s.a.", "united states of america")),
        ("ps3", "playstation 3", ("ps3", "playstation 3")),
        ("mac", "macbook", None),
        ("car", "car audio receiver", None),
        ("gta", "grand auto theft", None),
    ],
)
def test_an_acronym_spells_its_expansions_initials(short, long, expected):
    assert spelling.abbreviation(short, long) == expected


@given(st.text(min_size=1, max_size=12), st.text(min_size=1, max_size=12))
def test_any_two_texts_can_be_compared_and_closeness_has_no_direction(one, other):
    assert spelling.could_be_typo(one, other) == spelling.could_be_typo(other, one)
    found = spelling.abbreviation(one, other)
    assert found is None or found[0] in one
