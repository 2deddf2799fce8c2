"""Priors fitted to the log itself (empirical Bayes), from what is known before a document's own clicks."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln

from clickloop.arrays import Floats, Ints
from clickloop.judgments.beta import Beta, Evidence

# Before any data, grades fall a little with the engine's rank: as rank ** -0.1, give or take 0.3.
USUAL_SLOPE, SLOPE_SPREAD = -0.1, 0.3
# The weight of a prior, in clicks. The upper bound keeps a document's own evidence in charge.
SHAPES = (0.3, 20.0)
SAMPLE = 50_000


def fitted(evidence: Evidence, query: Ints, engine_rank: Floats) -> Beta:
    """The mean follows the engine's rank, and how the query's other documents fare."""
    clicks, examines = evidence.clicks, evidence.examines + 1e-9
    terms = np.stack([np.ones(len(query)), np.log(engine_rank)])
    fit = np.array([np.log((clicks.sum() + 0.5) / (examines.sum() + 1)), 0.0])
    usual, precision = np.array([fit[0], USUAL_SLOPE]), np.diag([0.25, SLOPE_SPREAD**-2])
    spread = 1.0
    for step in range(8):
        mean = np.exp(fit @ terms)
        if step == 4:
            spread = 1 / _shape(evidence, mean)
        # Documents differ, so even endless clicks on one are worth only so much.
        excess, worth = clicks / (examines * mean) - 1, 1 / (spread + 1 / (examines * mean))
        score = terms @ (worth * excess) - precision @ (fit - usual)
        fit += np.clip(np.linalg.solve((terms * worth) @ terms.T + precision, score), -1, 1)
    return around(evidence, np.exp(fit @ terms) * _query_level(excess, worth, query))


def around(evidence: Evidence, mean: Floats) -> Beta:
    """The prior with these means that is as firm as the evidence bears out."""
    return _beta(_shape(evidence, mean), mean)


def _beta(shape: float, mean: Floats) -> Beta:
    mean = np.clip(mean, 1e-6, 0.95)
    return Beta(shape, shape * (1 - mean) / mean)


def _shape(evidence: Evidence, mean: Floats) -> float:
    """By marginal likelihood, drawn gently toward 2 for a log of a few documents."""
    sample = slice(None, None, len(mean) // SAMPLE + 1)
    clicks, skips = evidence.clicks[sample], np.maximum(evidence.examines - evidence.clicks, 0)[sample]

    def cost(log_shape: float) -> float:
        prior = _beta(np.exp(log_shape), mean[sample])
        likelihood = betaln(prior.alpha + clicks, prior.beta + skips) - betaln(prior.alpha, prior.beta)
        return float((log_shape - np.log(2)) ** 2 - likelihood.sum())

    low, high = np.log(SHAPES)
    return float(np.exp(minimize_scalar(cost, bounds=(low, high), options={"xatol": 0.02}).x))


def _query_level(excess: Floats, worth: Floats, query: Ints) -> Floats:
    """How far a query's other documents run above or below expectation.

    Without it, a query that draws few clicks would demote its top results just for being seen most.
    """
    total, weight = (np.bincount(query, values) for values in (worth * excess, worth))
    shared = (total @ total - np.sum((worth * excess) ** 2)) / (weight @ weight - worth @ worth + 10)
    shared = float(np.clip(shared, 0, 1))
    return np.asarray(1 + shared * (total[query] - worth * excess) / (1 + shared * (weight[query] - worth)))
