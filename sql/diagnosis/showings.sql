-- One row per (query, segment, half of the window, document, rank): how often it was shown and clicked there.
with lists as (
    select query, segment, late, string_split(results, chr(9)) as docs, searches from shown_lists
),
counts as (
    select query, segment, late, unnest(docs) as doc_id, unnest(range(1, len(docs) + 1)) as rank,
        searches as shown, 0 as clicks
    from lists
    union all
    select query, segment, late, doc_id, rank, 0, 1 from actions join windowed using (day, query_id) where type = 'click'
)
select query, segment, late, doc_id, rank::int as rank, sum(shown)::double as shown, sum(clicks)::double as clicks
from counts
where doc_id <> ''
group by all
