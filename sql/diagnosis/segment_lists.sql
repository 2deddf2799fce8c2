-- One row: the queries for which some segment is shown a document at a rank far more often than the others are.
with searched as (
    select query, segment, count(*) as searches, sum(count(*)) over (partition by query) as all_searches
    from windowed
    group by query, segment
),
placed as (
    select query, segment, doc_id, rank, sum(shown) as shown,
        sum(sum(shown)) over (partition by query, doc_id, rank) as all_shown
    from showings
    group by query, segment, doc_id, rank
),
compared as (
    select query, segment, doc_id, rank,
        shown / searches - (all_shown - shown) / (all_searches - searches) as gap,
        all_shown / all_searches as pooled,
        gap > 0.25 and gap / sqrt(pooled * (1 - pooled) * (1 / searches + 1 / (all_searches - searches)))
            > sqrt(2 * ln(count(*) over () / $false_alarms)) as differs
    from placed
    join searched using (query, segment)
    where least(searches, all_searches - searches) >= 10
),
queries as (
    select query, bool_or(differs) as differs,
        arg_min(format('segment {} is shown {} at rank {}', coalesce(nullif(segment, ''), '(none)'), doc_id, rank),
            (rank, segment, doc_id)) filter (where differs) as note
    from compared
    group by query
)
select
    count(*) as tested,
    count(*) filter (where differs) as differing,
    coalesce(min_by({subject: query, note: note}, query, $examples) filter (where differs), []) as examples
from queries
