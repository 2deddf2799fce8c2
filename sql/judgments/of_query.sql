-- One row per judgment of one query, best first, its overall rows before its segments'.
select doc_id, segment, grade, variance, clicks, examines
from judgments
where query = $query
order by segment nulls first, grade desc, doc_id
