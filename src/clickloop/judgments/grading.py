"""From a click model's cells to a grade for each (query, document), and for each of its segments."""

import numpy as np
import pyarrow as pa

from clickloop.arrays import Floats, Ints
from clickloop.judgments import priors
from clickloop.judgments.beta import Beta, Evidence, posterior
from clickloop.judgments.lists import Fit
from clickloop.judgments.loading import Window


def grade(window: Window, fit: Fit, fixed: Beta | None) -> pa.Table:
    """With no `fixed` prior, one is fitted. A query's overall rows have no segment."""
    lists = window.lists
    known = (lists.pair < len(lists.query) - 1).astype(float)
    clicks, examines = fit.clicks * known, fit.examines * known
    showings = lists.shown * known if fit.parameters else examines
    if window.answers_rated.any():
        # Feedback on a whole answer is one vote, shared among its passages as their examines are.
        # Equal shares beside unequal examines would favour the lower ranks.
        share, owner = examines if fit.parameters else known, lists.spread(np.arange(len(lists.weight)))
        share = share / np.maximum(np.bincount(owner, share), 1e-300)[owner]
        liked, rated = (lists.spread(votes) * share for votes in (window.answers_liked, window.answers_rated))
        clicks, examines, showings = clicks + liked, examines + rated, showings + rated

    def evidence(cells: Ints | slice, group: Ints, size: int) -> Evidence:
        def total(values: Floats) -> Floats:
            return np.bincount(group, values[cells], size).astype(float, copy=False)

        clicked, examined = total(clicks), total(examines) + 1e-300
        certainty = np.clip(examined / (total(showings) + 1e-300), 0, 1)
        error = 0.0 if fit.rank_errors is None else total(examines * fit.rank_errors[lists.rank]) / examined
        return Evidence(clicked, np.maximum(examined - 1e-300, clicked), certainty, error)

    overall = evidence(slice(None), lists.pair, len(lists.query))
    grades = posterior(overall, fixed or priors.fitted(overall, lists.query, lists.engine_rank))
    # A fixed prior says nothing about a result that nobody examined, so such a result stays unjudged.
    judged = np.zeros(len(lists.query), bool)
    judged[window.current] = overall.examines[window.current] > 0 if fixed else examines.any()
    tables = [
        _table(window, np.arange(len(judged)), pa.nulls(len(judged), pa.string()), overall, grades, judged)
    ]

    named = np.array([bool(name) for name in window.segments.to_pylist()])
    segment = lists.spread(window.segment)
    if len(cells := np.flatnonzero(named[segment] & judged[lists.pair])):
        keys, group = np.unique(lists.pair[cells] * len(named) + segment[cells], return_inverse=True)
        pair, code = np.divmod(keys, len(named))
        own = evidence(cells, group, len(keys))
        shrunk = posterior(own, priors.around(own, grades.mean[pair]))
        # A segment's grade is never surer than the overall grade that it leans on.
        shrunk = Beta.of(shrunk.mean, np.maximum(shrunk.variance, grades.variance[pair]))
        tables.append(_table(window, pair, window.segments.take(code), own, shrunk, judged[pair]))
    return pa.concat_tables(tables)


def _table(
    window: Window, pair: Ints, segment: pa.Array, evidence: Evidence, grades: Beta, kept: Floats
) -> pa.Table:
    rows = np.flatnonzero(kept)
    numbers = {
        "grade": grades.mean,
        "variance": grades.variance,
        "weight": 1 / grades.variance,
        "clicks": evidence.clicks,
        "examines": evidence.examines,
        "engine_rank": window.lists.engine_rank[pair],
    }
    names = {
        "query": window.queries.take(pair[rows]),
        "segment": segment.take(rows),
        "doc_id": window.docs.take(pair[rows]),
    }
    return pa.table(
        {name: column.cast(pa.string()) for name, column in names.items()}
        | {name: values[rows] for name, values in numbers.items()}
    )
