-- One row per comparison with enough clicks to test: a document's click rate in one group of searches against the
-- rest, for one query or over all. A group is the later half of the window, or a segment.
-- Like is compared with like, the same query and rank (Cochran-Mantel-Haenszel), so that a move is no change.
with cells as (
    select query, doc_id, rank, if($by = 'time', segment, late::varchar) as stratum,
        if($by = 'time', late::varchar, segment) as part, sum(shown) as shown, sum(clicks) as clicks
    from showings
    semi join (select doc_id from showings group by doc_id having sum(clicks) >= 10) using (doc_id)
    group by all
),
strata as (
    select *, sum(shown) over alike as all_shown, sum(clicks) over alike as all_clicks
    from cells
    window alike as (partition by query, doc_id, rank, stratum)
),
terms as (
    select *, shown * (all_shown - shown) / all_shown as weight
    from strata
    where shown > 0 and shown < all_shown and ($by <> 'time' or part = 'true')
)
select
    query,
    doc_id,
    part,
    sum(all_clicks) as clicks,
    sum(weight * clicks / shown) / sum(weight) as rate,
    sum(weight * (all_clicks - clicks) / (all_shown - shown)) / sum(weight) as other_rate,
    sum(weight * all_clicks * (all_shown - all_clicks) / all_shown / (all_shown - 1)) as variance,
    (abs(sum(clicks - shown * all_clicks / all_shown)) - 0.5) / sqrt(variance) as z
from terms
group by grouping sets ((query, doc_id, part), (doc_id, part))
having variance >= 2.5
