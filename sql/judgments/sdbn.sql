-- One row per (query, document): how often it was examined and clicked.
-- A search examines each result down to its lowest click. A click that does not count still shows how far its user read.
with last_clicks as (
    select day, query_id, max(rank) as last_click from clicks group by day, query_id
),
patterns as (
    select query, results, last_click, count(*) as searches
    from searches
    join last_clicks using (day, query_id)
    where sort is null
    group by query, results, last_click
),
examined as (
    select query, searches, unnest(list_distinct(list_slice(string_split(results, chr(9)), 1, last_click))) as doc_id
    from patterns
),
evidence as (
    select query, doc_id, 0 as clicks, searches as examines from examined where doc_id <> ''
    union all
    select query, doc_id, 1 as clicks, 0 as examines
    from clicks
    join searches using (day, query_id)
    where sort is null and counts
)
select query, doc_id, cast(sum(clicks) as double) as clicks, cast(sum(examines) as double) as examines
from evidence
group by query, doc_id
