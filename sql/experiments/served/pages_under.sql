-- One row per query, and per segment of it: the order that pins go over, when a model or boosts change it.
-- A query that nobody has typed since they won keeps the engine's.
select query, segment, coalesce(served.docs, engine.docs) as docs, coalesce(served.pinned, engine.pinned) as pinned
from (
    select query, '' as segment, docs, pinned from orders
    union all
    select query, segment, docs, pinned from segment_orders
) as engine
left join (select query, coalesce(segment, '') as segment, docs, pinned from usual_orders) as served using (query, segment)
