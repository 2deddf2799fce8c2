-- One row per judgment, best first within its query.
select query, doc_id, grade, variance, weight, clicks, examines
from judgments
order by query, grade desc, doc_id
