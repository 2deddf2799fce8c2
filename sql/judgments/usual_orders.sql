-- One row per query, and one per segment of it: the engine's usual order, before any pin.
-- Recent days count more, since engines change. If the engine applied the release to every search,
-- only the `pinned` order is known.
with lists as (
    select query, segment, coalesce(nullif(engine_results, ''), results) as docs,
        coalesce(engine_results = '', false) as pinned, sum(recency) as weight, count(*) as searches
    from searches
    join window_days using (day)
    where sort is null and results <> ''
    group by all
),
keyed as (
    select query, cast(null as varchar) as segment, docs, pinned, sum(weight) as weight, sum(searches) as searches
    from lists
    group by query, docs, pinned
    union all
    select * from lists where segment is not null
)
select query, segment, docs, pinned, sum(searches) over (partition by query, segment) as searches
from keyed
-- A later page alone says nothing about the top.
qualify row_number() over (partition by query, segment order by starts_with(docs, chr(9)), pinned, weight desc, docs) = 1
