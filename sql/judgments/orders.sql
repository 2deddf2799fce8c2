-- One row per query: the engine's usual order, before any pin. Recent days count more, since engines change.
with lists as (
    select query, coalesce(engine_results, results) as docs, sum(recency) as weight, count(*) as searches
    from searches
    join window_days using (day)
    where sort is null and results <> ''
    group by query, coalesce(engine_results, results)
)
select query, docs, sum(searches) over (partition by query) as searches
from lists
-- A later page alone says nothing about the top.
qualify row_number() over (partition by query order by starts_with(docs, chr(9)), weight desc, docs) = 1
