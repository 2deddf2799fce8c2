"""Each symptom is found in a simulated shop that has its fault, and in no other."""

import pytest

import logs
from clickloop.simulation import Shop
from clickloop.simulation.faults import Fault, FaultyShop
from clickloop.steps import diagnosis, ingest
from clickloop.store.loop import Loop

UNTESTED = Fault.JUDGMENTS_NEVER_AB_TESTED


@pytest.fixture(scope="module")
def shop():
    return Shop(seed=1)


@pytest.fixture
def opening(shop, home, configure, tmp_path):
    def open_with(fault, more=""):
        faulty = FaultyShop(shop, fault, changes_on=logs.day(1))
        shop.write_features(tmp_path / "features.csv")
        configure(faulty.settings(tmp_path / "features.csv") + more)

        def serve(number, searches):
            faulty.write_day(logs.day(number), home / "release.json", tmp_path / f"{number}.csv", searches)
            with Loop.open() as loop:
                ingest.ingest(loop, [tmp_path / f"{number}.csv"])

        return serve

    return open_with


def statuses():
    with Loop.open() as loop:
        return {symptom.id: symptom.status for symptom in diagnosis.diagnose(loop).symptoms}


@pytest.mark.parametrize("fault", [fault for fault in Fault if fault != UNTESTED])
def test_a_planted_fault_is_the_only_new_symptom(opening, fault):
    serve = opening(fault)
    for number in range(2):
        serve(number, 3000)
    assert {name for name, status in statuses().items() if status == "present"} == {fault, UNTESTED}


@pytest.mark.parametrize("fault", [None, UNTESTED])
def test_a_sound_shop_has_no_symptom_once_its_labels_win(opening, cli, fault):
    serve = opening(fault, "[experiment]\nmin_days = 2\n" + ("max_days = 3" if fault else ""))
    # Users are assigned by a fresh salt, so the day of the verdict varies.
    for number in range(20):
        serve(number, 3000)
        if number % 3 == 2:
            tested = cli("run", "--today", logs.day(number + 1), "--json").json["experiments"]
            if tested[0]["verdict"]:
                break
    assert statuses() == {name: "present" if name == fault else "absent" for name in Fault}


@pytest.mark.parametrize("searches", [3, 30, 100, 300])
def test_a_small_sound_shop_shows_no_symptom_by_chance(opening, searches):
    opening(None)(0, searches)
    # These two are plain facts: so few searches may hold no removal from a cart, and none that explores.
    facts = {Fault.NO_NEGATIVE_SIGNALS: 300, Fault.PRESENTATION_BIAS_ECHO_CHAMBER: 30}
    facts = {name for name, enough in facts.items() if searches < enough}
    assert {name for name, status in statuses().items() if status == "present"} - facts == {UNTESTED}
