-- One row per query, and one per segment of it: the engine's usual order, before any pin.
-- Recent days count more, since engines change. If the engine applied the release to every search,
-- only the `pinned` order is known.
with own as not materialized (
    select lot, query, segment, coalesce(nullif(engine_results, ''), results) as docs,
        coalesce(engine_results = '', false) as pinned, recency, searches
    from lists
),
keyed as (
    select lot, query, cast(null as varchar) as segment, docs, pinned, sum(recency) as weight, sum(searches) as searches
    from own
    group by lot, query, docs, pinned
    union all
    select lot, query, segment, docs, pinned, sum(recency), sum(searches) from own where segment <> '' group by all
)
select lot, query, segment, docs, pinned, cast(sum(searches) over (partition by lot, query, segment) as bigint) as searches
from keyed
-- A later page alone says nothing about the top.
qualify row_number() over (partition by lot, query, segment order by starts_with(docs, chr(9)), pinned, weight desc, docs) = 1
