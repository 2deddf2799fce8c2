-- One row per signal that is not used, and why.
select day, query_id, ts, user_id, type, target, value, source, case
    -- Another application's rows keep only their time, so they cannot be told apart.
    when reason <> 'other_application'
        and row_number() over (partition by day, query_id, ts, user_id, type, target, value, reason order by source) > 1
        then 'duplicate'
    else reason
end as reason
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
where kind in ('query', 'list', 'context')
union all
select day, query_id, ts, user_id, type, target, value, source, surplus as reason
from contested
anti join rejected using (day, query_id)
where surplus is not null and kind in ('query', 'list', 'context')
