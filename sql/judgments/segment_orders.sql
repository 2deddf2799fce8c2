-- One row per query and segment that has grades of its own: the engine's usual order.
select query, segment, docs, pinned from usual_orders semi join judgments using (query, segment)
