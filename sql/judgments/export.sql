-- One row per judgment, best first within its query. A query's overall rows come before its segments'.
select query, doc_id, grade, variance, weight, clicks, examines, segment
from judgments
order by query, segment nulls first, grade desc, doc_id
