import numpy as np
import pytest
from scipy import stats

from clickloop.experiments import statistics
from clickloop.experiments.statistics import Arm


def arm(n, y):
    return Arm(len(n), n.sum(), y.sum(), n @ n, y @ y, n @ y)


def test_the_intervals_known_answer():
    control = Arm(3000, 3000, 1396.87, 3000, 52377.9767, 1396.87)
    treatment = Arm(3461, 3461, 2422.7, 3461, 134698.29, 2422.7)
    lift = statistics.lift(control, treatment)
    assert (lift.value, lift.error) == pytest.approx((0.50336, 0.33341), abs=1e-5)
    assert lift.interval(6461, 1000, 0.05) == pytest.approx((-0.55844, 1.56516), abs=1e-5)


def test_the_variance_matches_a_bootstrap_over_users():
    random = np.random.default_rng(0)
    n = random.integers(1, 11, 2000)
    y = random.binomial(n, random.beta(1, 2, 2000))
    picks = random.integers(0, 2000, (3000, 2000))
    assert arm(n, y).variance == pytest.approx((y[picks].sum(1) / n[picks].sum(1)).var(), rel=0.08)


def test_the_split_test_matches_scipy():
    assert statistics.chance_of_split(480, 560) == pytest.approx(stats.chisquare([480, 560]).pvalue)
