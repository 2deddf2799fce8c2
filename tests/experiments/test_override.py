from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from clickloop.experiments.override import Result, choose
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
