"""The whole loop through the command line, with users behind the real client."""

import json

import numpy as np
import pytest

import logs
from clickloop.experiments import override
from clickloop.judgments import grading
from clickloop.judgments.beta import Beta
from clickloop.training import ranker
from sites import WORSE, verdicts


def test_labels_that_win_are_promoted_and_trained_on(each_ledger, site, cli, home):
    status = site.turn(3)
    assert (verdicts(status), status["release"], site.champion()) == ([None], str(site.release), "abcd")
    assert "Waiting for traffic" in status["waiting_for"][0]
    tested = status["experiments"][0]["snapshot"]

    early = site.turn(2)["experiments"][0]
    assert early["verdict"] is None
    assert early["interval"][0] > 0
    assert "No labels have won" in cli("train", code=1).err

    status = site.turn(1)
    assert (verdicts(status), site.champion()) == (["win"], "cabd")
    assert status["experiments"][0]["users"] == 900
    assert status["models"] == [{"id": "m1", "snapshot": tested, "experiment": "e1"}]
    assert cli("judge", "--json").json["snapshot"] != tested
    assert site.run() == status
    assert cli("train", "--json").json["id"] == "m1"

    cli("score", home / "features.csv", "--out", "scores.csv")
    best = max(logs.read("scores.csv"), key=lambda row: float(row["score"]))
    assert (list(best), best["doc_id"]) == (["query", "doc_id", "score"], "c")


def test_without_features_a_win_still_promotes_and_says_what_training_needs(site, configure, cli):
    configure("[experiment]\nmin_days = 3\nfirst_share = 1")
    site.turn(3)
    status = site.turn(3)
    assert (verdicts(status), status["models"], site.champion()) == (["win"], [], "cabd")
    assert "training.features" in status["waiting_for"][-1]
    assert "training.features" in cli("train", code=1).err


def test_a_losing_override_never_reaches_training_and_is_not_retested(each_ledger, site, cli):
    site.turn(7)
    status = site.turn(1, appeal=WORSE, searches=500)
    assert (verdicts(status), status["models"], site.champion()) == (["lose"], [], "abcd")
    assert json.loads(site.release.read_text())["experiment"] is None
    cli("train", code=1)
    assert "much the same as those of e1" in site.turn(1)["waiting_for"][0]
    cli("resume")
    assert verdicts(site.run()) == ["lose"]
    cli("resume", "--retest")
    assert verdicts(site.run()) == ["lose", None]


def test_no_difference_is_inconclusive_on_the_last_day(site):
    site.turn(3)
    same = dict.fromkeys(logs.DOCS, 0.3)
    assert verdicts(site.turn(5, appeal=same)) == [None]
    assert verdicts(site.turn(1, appeal=same))[0] == "inconclusive"
    assert site.champion() == "abcd"


def arm(signals):
    return next(row[4] for row in signals if row[3] == "exposure")


def showing(docs, to):
    def tamper(signals):
        kept = [row for row in signals if row[3] != "engine_results"]
        changed = [[*row[:4], docs, ""] if row[3] == "results" else row for row in kept]
        return changed if arm(signals).endswith(to) else signals

    return tamper


@pytest.mark.parametrize(
    ("tamper", "reason"),
    [
        (lambda rows: [r for r in rows if r[3] != "exposure" or r[4].endswith("treatment")], "uneven"),
        (lambda rows: [[*row[:2], row[2][:-1], *row[3:]] for row in rows], "in both arms"),
        (showing("a,b,c,d", "treatment"), "treatment did not get the challenger's pins"),
        (showing("c,a,b,d", "control"), "control did not get the champion's page"),
    ],
    ids=["uneven", "both arms", "treatment never got the pins", "control got the pins"],
)
def test_a_broken_experiment_is_invalid_however_good_it_looks(site, tamper, reason):
    site.turn(3)
    status = site.turn(3, tamper=tamper)
    assert (verdicts(status), status["models"], site.champion()) == (["invalid"], [], "abcd")
    assert reason in status["experiments"][0]["reason"]


def test_an_experiment_that_nobody_sees_is_invalid_on_its_last_day(site):
    site.turn(3)
    site.today += 6  # The last day's signals may still come.
    assert verdicts(site.run()) == [None]
    site.today += 1
    assert verdicts(site.run()) == ["invalid"]


def test_the_clock_starts_at_the_first_exposure(site):
    site.turn(3)
    site.today += 4
    assert verdicts(site.turn(2)) == [None]
    assert json.loads(site.release.read_text())["experiment"]["ends"].startswith(str(logs.day(13)))
    assert verdicts(site.turn(1))[0] == "win"


def test_late_signals_never_change_a_verdict(site, cli):
    site.turn(3)
    late = logs.traffic(4, site.release, WORSE, 3000)
    won = site.turn(3)["experiments"][0]
    cli("ingest", logs.write(late))
    assert site.run()["experiments"][0] == won


@pytest.mark.parametrize(
    ("days", "today", "reason"),
    [
        ([0, 1], 2, "3 passed days"),
        ([0, 1, 2], 4, "needs yesterday"),
        ([0, 8, 9], 10, "half of the last 10 days"),
    ],
)
def test_only_fresh_data_is_pushed(site, cli, days, today, reason):
    cli("ingest", logs.write([row for on in days for row in logs.traffic(on, site.release)]))
    site.today = today
    status = site.run()
    assert status["release"] is None
    assert reason in status["waiting_for"][0]


def test_labels_that_agree_with_the_engine_start_nothing(site):
    status = site.turn(3, appeal=dict.fromkeys(logs.DOCS, 0) | {"a": 0.9})
    assert status["experiments"] == []
    assert "no change" in status["waiting_for"][0]


def test_rollback_ends_the_experiment_pauses_and_can_restore_a_champion(each_ledger, site, cli):
    site.turn(3)
    first = cli("rollback", "--json").json
    assert (verdicts(first), first["paused"]) == (["inconclusive"], True)
    assert json.loads(site.release.read_text())["experiment"] is None
    assert cli("rollback", "--json").json == first
    assert verdicts(site.turn(1)) == ["inconclusive"]

    cli("resume")
    site.run()
    assert verdicts(site.turn(3))[:2] == ["inconclusive", "win"]
    assert "no release r99" in cli("rollback", "--to", "r99", code=2).err
    assert (site.champion(), cli("status", "--json").json["paused"]) == ("cabd", False)
    assert cli("rollback", "--to", "r1", "--json").json["standing_wins"] == []
    assert site.champion() == "abcd"
    assert "rolled back" in cli("train", code=1).err


def test_every_run_repairs_the_release_file(site):
    site.turn(3)
    published = site.release.read_bytes()
    site.release.write_text("{}")
    site.run()
    assert site.release.read_bytes() == published


def test_the_signals_suite_keeps_a_broken_day_from_the_judgments(site, cli):
    site.serve(3)
    broken = [
        row for n in range(300) for row in logs.search(f"x{n}", "broken", None if n % 2 else "a", "a", on=3)
    ]
    cli("ingest", logs.write(broken))
    assert cli("signals", "--json").json["days"][-1]["status"] == "blocked"
    cli("judge", "--out", "j.csv")
    assert "broken" not in {row["query"] for row in logs.read("j.csv")}


def test_the_judgments_suite_keeps_bad_grades_from_the_override(site, cli, monkeypatch, home):
    monkeypatch.setattr(grading, "posterior", lambda seen, prior: Beta(seen.clicks + 9, -1 - 0 * seen.clicks))
    assert site.turn(3, code=1)["release"] is None
    assert "judgments suite blocked" in site.outcome.err
    cli("judge", "--out", "j.csv", code=1)
    assert not (home / "store/override").exists()


def test_the_judgments_suite_blocks_an_empty_snapshot(site):
    site.turn(3, code=1, appeal=dict.fromkeys(logs.DOCS, 0))
    assert "Nothing could be judged" in site.outcome.err


def test_the_override_suite_keeps_bad_pins_from_users(site, monkeypatch):
    monkeypatch.setattr(override, "choose", lambda *_: [override.Pin("hidden", ["a"], 1.0)])
    assert site.turn(3, code=1)["experiments"] == []
    assert "not in the engine's list" in site.outcome.err
    assert "hidden" not in site.release.read_text()


def test_the_experiment_data_suite_keeps_bad_exposures_from_a_verdict(site):
    def anonymous(rows):
        return [[*row[:2], "", *row[3:]] for row in rows] if rows[0][2].endswith(("1", "2", "3")) else rows

    site.turn(3)
    status = site.turn(3, code=1, tamper=anonymous)
    assert (verdicts(status), status["experiments"][0]["lift"]) == ([None], None)
    assert "30% of exposed searches have no user id" in site.outcome.err
    assert verdicts(site.turn(2, code=1, tamper=anonymous)) == ["invalid"]


def test_the_training_set_suite_keeps_unmatched_features_from_the_trainer(site, home):
    logs.write([["other", "z", 1]], home / "features.csv", ["qid", "doc_id", "f"])
    site.turn(3)
    status = site.turn(3, code=1)
    assert (verdicts(status), status["models"], site.champion()) == (["win"], [], "cabd")
    assert not (home / "store/model").exists()
    assert "No judged (query, document) pair" in site.run()["waiting_for"][-1]
    logs.features(home / "features.csv")
    assert len(site.run()["models"]) == 1


def test_the_model_suite_keeps_a_useless_model_from_scoring(site, cli, home, monkeypatch):
    monkeypatch.setattr(ranker, "predict", lambda model, features: np.zeros(len(features)))
    site.turn(3)
    assert site.turn(3, code=1)["models"] == []
    assert "the same score" in site.outcome.err
    assert "No model" in cli("score", home / "features.csv", "--out", "s.csv", code=1).err
