-- One row per query, and per segment of it: the order that pins go over, when that is the engine's.
select query, '' as segment, docs, pinned from orders
union all
select query, segment, docs, pinned from segment_orders
