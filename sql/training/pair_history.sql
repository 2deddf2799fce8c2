-- One row per (query, document) that enough users searched for: its clicks against the usual number at its ranks.
-- This is published, and a query that few users typed may be private.
select query, doc_id, round((clicks + $prior) / (expected + $prior), 3) as rate
from pairs
where query in (select query from kept group by query having count(user_id) >= $min_users)
    and query in (select query from typed)
order by expected desc, query, doc_id
limit $most
