from dataclasses import replace

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clickloop.experiments.override import Pin, Result, choose
from clickloop.experiments.retiring import trim
from clickloop_client import apply_pins


def results(*evidence):
    listed = []
    for rank, (clicks, examines) in enumerate(evidence, 1):
        posterior = stats.beta(1 + clicks, 1 + examines - clicks)
        graded = (posterior.mean(), posterior.var()) if examines else (None, None)
        listed.append(Result("abcdefgh"[rank - 1], rank, clicks, *graded))
    return listed


def pinned(listed, live=()):
    return [(pin.doc_id, pin.passes) for pin in choose(listed, live, 0.95)]


def test_a_result_passes_only_those_that_it_surely_beats():
    assert pinned(results((48, 100), (10, 100), (50, 100), (9, 100))) == [("a", []), ("c", ["b"])]


def test_a_higher_grade_alone_pins_nothing():
    assert pinned(results((20, 100), (25, 100), (1, 3))) == []


def test_a_result_without_a_click_never_moves_up():
    assert pinned(results((1, 900), (0, 1), (0, 0))) == []


def test_a_live_pin_stays_while_it_is_probably_right_and_no_longer():
    assert pinned(results((2, 10), (30, 100)), live=["b"]) == [("b", ["a"])]
    assert pinned(results((0, 0), (30, 100)), live=["b"]) == [("b", ["a"])]
    assert pinned(results((5, 10), (30, 100)), live=["b"]) == []


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60)), max_size=8))
def test_every_swap_has_its_evidence_and_pins_are_stable_once_live(counts):
    listed = results(*((clicks, clicks + skips) for clicks, skips in counts))
    by_id = {result.doc_id: result for result in listed}
    pins = [doc for doc, _ in pinned(listed)]
    order = [by_id[doc] for doc in apply_pins(list(by_id), pins)]
    for place, upper in enumerate(order):
        for lower in order[place + 1 :]:
            if lower.rank < upper.rank:
                assert upper.grade - lower.grade > 1.64 * (upper.variance + lower.variance) ** 0.5
    assert [doc for doc, _ in pinned(listed, pins)] == pins


def test_a_model_retires_only_the_pins_that_it_does_not_need():
    rows = [
        *(("agrees", *row) for row in [("a", 1, 0.1), ("b", 3, 0.5), ("c", 2, 0.3)]),
        *(("differs", *row) for row in [("a", 2.1, 0.1), ("b", 2, 0.5)]),
        *(("finds better", *row) for row in [("a", 1, 0.1), ("b", 2, 0.3), ("unjudged", 4, None)]),
        ("cannot score the pin", "a", 1, 0.1),
    ]
    scored = pd.DataFrame(rows, columns=["query", "doc_id", "score", "grade"])
    pins = dict.fromkeys(scored["query"], ("b",)) | {"differs": ("b", "a")}
    assert trim(scored, pins, {}) == {"agrees": [], "finds better": [], "differs": [Pin("b", ["a"], None)]}


def test_a_pin_over_a_models_order_stays_until_a_result_surely_beats_it():
    def pins(rival):
        held, *rest = results((200, 1000), (50, 1000), rival)
        return [doc for doc, _ in pinned([replace(held, rank=101), *rest], live=["a"])]

    assert pins((2, 6)) == ["a", "c"]
    assert pins((1, 9)) == ["a"]
    assert pins((50, 100)) == ["c", "a"]
