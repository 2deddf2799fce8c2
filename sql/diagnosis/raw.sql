-- One row per stored signal of a known type, as it arrived: before any search was split, merged or set aside.
select query_id, ts, target, types.name as type, types.kind,
    case when lower(user_id) not in (select id from anonymous) then user_id end as user_id
from stored
join types on stored.type = types.spelling
