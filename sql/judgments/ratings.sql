-- One row per overall judgment, rated from 0 to 1 for tools with a scale. The best 1% of grades get the top of it.
with overall as (select query, doc_id, grade from judgments where segment is null)
select query, doc_id, least(grade / (select quantile_cont(grade, 0.99) from overall), 1) as rating
from overall
order by query, grade desc, doc_id
