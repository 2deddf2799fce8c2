"""A short version of `benchmarks/gate.py`."""

from collections import Counter

import numpy as np
import pytest

import trials


def counted(looks):
    return Counter(look.verdict for look in looks)


def test_a_challenger_with_no_effect_rarely_wins_or_loses():
    found = counted(trials.trial(trials.Site(), trials.ENGINE, people=3000, runs=400, seed=0))
    assert found["win"] <= 0.025 * 400
    assert found["lose"] <= 0.05 * 400
    assert found["invalid"] <= 0.01 * 400


@pytest.mark.parametrize("dwell_share", [1.0, 0.3])
def test_clickbait_wins_a_click_rate_test_and_never_the_gate(dwell_share):
    site = trials.Site(dwell_share=dwell_share, grades=trials.BAITED)
    arguments = (site, trials.pinned(np.full(trials.QUERIES, 5)), 5000, 50, 0)
    assert counted(trials.trial(*arguments, test=trials.click_rate_test))["win"] > 40
    assert counted(trials.trial(*arguments))["win"] == 0


def test_the_ideal_ranking_passes_every_guardrail():
    assert counted(trials.trial(trials.Site(), trials.IDEAL, people=5000, runs=50, seed=0)) == {"win": 50}
