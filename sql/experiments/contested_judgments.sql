-- One row per judgment of `contested_pages`. In this order, reading one part skips the others.
select part, query, segment, doc_id, grade, variance, clicks
from judgments
join (select distinct query, part from contested_pages) as parts using (query)
order by part
