-- One row per query id that several searches of a day share, so that its actions could belong to any of them.
-- One user who types on under one id makes a single search, unless they acted on an earlier text.
with queries as (
    select
        contested.day,
        contested.query_id,
        contested.type,
        min(user_id) <> max(user_id) as several_users,
        min(query) as lowest,
        max(query) as highest,
        max(case when surplus is null then query end) as final
    from contested
    join query_keys on contested.target = query_keys.text
    where kind = 'query' and query <> ''
    group by contested.day, contested.query_id, contested.type
    having final is not null
),
retyped as (
    select queries.day, queries.query_id, max(contested.ts) as last_other_text
    from queries
    join contested using (day, query_id, type)
    join query_keys on contested.target = query_keys.text
    where query <> final and query <> ''
    group by queries.day, queries.query_id
),
finished as (
    select retyped.day, retyped.query_id, min(contested.ts) as ts
    from retyped
    join contested using (day, query_id)
    where kind = 'query' and contested.ts > last_other_text
    group by retyped.day, retyped.query_id
)
select day, query_id
from queries
left join retyped using (day, query_id)
left join finished using (day, query_id)
where several_users
    -- Another text is a correction only if it came at once.
    or not (starts_with(highest, lowest) or coalesce(finished.ts <= last_other_text + interval 5 second, false))
union
select finished.day, finished.query_id
from finished
join typed using (day, query_id)
where typed.kind in ('action', 'feedback') and typed.reason is null and typed.ts < finished.ts
