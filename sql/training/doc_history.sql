-- One row per shown document: its clicks against the usual number at its ranks, and against a usual document's.
with docs as (select doc_id, sum(clicks) as clicks, sum((expected * 1e6)::bigint) / 1e6 as expected from pairs group by doc_id)
select
    doc_id,
    round((clicks + $prior) / (expected + $prior), 3) as rate,
    round(ln(1 + clicks / greatest(avg(clicks) over (), 1e-9)), 3) as popularity
from docs
order by expected desc, doc_id
limit $most
