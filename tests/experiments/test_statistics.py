import math

import numpy as np
import pandas as pd
import pytest
import tea_tasting
from scipy import stats

from clickloop.experiments import statistics
from clickloop.experiments.statistics import COLUMNS, Arm, Estimate, Ratio


def totals(users):
    return users.reindex(columns=COLUMNS, fill_value=0).to_numpy(float)


def arm(users):
    return Arm.of(totals(users))


def test_the_intervals_known_answer():
    def mean_and_variance(n, total, squares):
        sums, products = np.zeros(len(COLUMNS)), np.zeros((len(COLUMNS),) * 2)
        sums[:2], products[:2, :2] = (n, total), ((n, total), (total, squares))
        return [value.item() for value in Arm(n, sums, products).means(Ratio("metric"))]

    control, control_variance = mean_and_variance(3000, 1396.87, 52377.9767)
    treatment, variance = mean_and_variance(3461, 2422.7, 134698.29)
    ratio = treatment / control
    lift = Estimate(ratio - 1, math.sqrt(variance + ratio**2 * control_variance) / control)
    assert (lift.value, lift.error) == pytest.approx((0.50336, 0.33341), abs=1e-5)
    assert lift.interval(6461, 1000, 0.05) == pytest.approx((-0.55844, 1.56516), abs=1e-5)


@pytest.fixture
def users():
    random = np.random.default_rng(0)
    searches, habit, variant = (
        random.geometric(0.3, 6000),
        random.beta(2, 3, 6000),
        random.integers(0, 2, 6000),
    )
    metric = random.binomial(searches, habit * (0.9 + 0.05 * variant))
    return pd.DataFrame(
        {
            "searches": searches,
            "metric": metric,
            "usual_for_user": habit * searches,
            "earlier_searches": searches,
            "variant": variant,
        }
    )


@pytest.mark.parametrize(("covariates", "tolerance"), [((), 1e-9), (("usual_for_user",), 0.01)])
def test_fixed_horizon_estimates_match_tea_tasting(users, covariates, tolerance):
    earlier = (
        {"numer_covariate": "usual_for_user", "denom_covariate": "earlier_searches"} if covariates else {}
    )
    theirs = tea_tasting.RatioOfMeans("metric", "searches", **earlier, use_t=False).analyze(
        users, 0, 1, "variant"
    )
    ours = statistics.difference(
        *(arm(rows) for _, rows in users.groupby("variant")), Ratio("metric", covariates=covariates)
    )
    assert (ours.value, ours.value / ours.error) == pytest.approx(
        (theirs.effect_size, theirs.statistic), rel=tolerance
    )


def test_earlier_values_reduce_variance_and_constant_ones_do_no_harm(users):
    arms = [arm(rows.assign(usual_for_query=0.3 * rows["searches"])) for _, rows in users.groupby("variant")]
    plain, constant, useful = (
        statistics.difference(*arms, Ratio("metric", covariates=names))
        for names in ((), ("usual_for_query",), ("usual_for_query", "usual_for_user"))
    )
    assert (constant.value, constant.error) == pytest.approx((plain.value, plain.error), rel=1e-4)
    assert useful.error < 0.8 * plain.error


def test_a_heavy_user_counts_as_ten_searches():
    heavy = Arm.of(statistics.capped(totals(pd.DataFrame({"searches": [400, 2], "metric": [100, 1]}))))
    assert (heavy.total("searches"), heavy.total("metric")) == (12, 3.5)


def test_the_split_test_matches_scipy():
    assert statistics.chance_of_split(480, 560) == pytest.approx(stats.chisquare([480, 560]).pvalue)
