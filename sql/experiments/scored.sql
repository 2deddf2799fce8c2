-- One row per document that a model has scored, with its grade if anyone has examined it.
select query, doc_id, score, grade
from scores
left join (select * from judgments where segment is null and examines > 0) as overall using (query, doc_id)
order by query, doc_id
