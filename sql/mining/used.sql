-- One row per document that anybody reacted to, numbered from the most liked.
select doc_id, count(*) filter (where strength > 0) as users, row_number() over (order by users desc, doc_id) - 1 as doc
from interests
group by doc_id
order by doc
