-- One row per (head query, document), with its raw sum.
select query, doc_id, boost, users from boosts order by query, boost desc, doc_id
