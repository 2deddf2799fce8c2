-- One row per document that changed after a time, and any whose row cannot be read, with no `first_day`.
with parsed as (
    select doc_id, coalesce(_text, changed_at) as fault, coalesce(iso_time(changed_at), other_time(changed_at)) as ts
    from catalog
    where changed_at <> '' or _problem is not null
)
select doc_id, fault, (ts - interval 1 microsecond)::date + 1 as first_day
from parsed
where ts is null or ts > $start
order by first_day nulls first
