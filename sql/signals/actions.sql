-- One row per (search, document, type). Feedback on a whole answer has no document and no rank.
select day, query_id, ts, type, nullif(target, '') as doc_id, rank, value
from placed
where reason is null and type <> 'result'
