-- One row per query: the engine's usual order.
select query, docs, searches, pinned from usual_orders where segment is null
