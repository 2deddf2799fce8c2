-- One row per type of signal: how many arrived, and how many lack each thing that ties a signal to a visit.
select
    type,
    kind,
    count(*) as signals,
    count(*) - count(query_id) as no_query_id,
    count(*) - count(user_id) as no_user_id,
    count(*) - count(ts) as no_timestamp
from raw
group by type, kind
order by signals desc, type
