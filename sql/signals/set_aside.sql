-- One row per signal that is not used, and why.
select day, query_id, ts, user_id, type, target, value, source, reason
from typed
where reason is not null
union all
select day, query_id, ts, user_id, type, target, value, source, reason
from placed
where reason is not null
union all
select day, query_id, ts, user_id, type, target, value, source,
    case when surplus = 'duplicate' then surplus else rejected.reason end as reason
from marked
join rejected using (day, query_id)
union all
select day, query_id, ts, user_id, type, target, value, source, surplus as reason
from contested
anti join rejected using (day, query_id)
where surplus is not null and kind in ('query', 'list', 'context')
