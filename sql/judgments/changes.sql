-- One row per document that changed after a time.
select doc_id, (max(changed_at) - interval 1 microsecond)::date + 1 as first_day
from catalog
where changed_at > $start
group by doc_id
