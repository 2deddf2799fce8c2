-- One row per signal of the days being built, with its type resolved and any reason that it is unusable alone.
with signals as (
    select day, query_id, ts, user_id, type, target, docs, value, problem, source
    from stored
    anti join moved using (query_id, ts)
    where day in (select day from building)
    union all
    select search_day as day, query_id, ts, user_id, type, target, docs, value, problem, source
    from moved
    where search_day in (select day from building)
),
resolved as (
    select
        signals.day,
        signals.query_id,
        signals.ts,
        case when lower(signals.user_id) not in (select id from anonymous) then signals.user_id end as user_id,
        coalesce(types.name, signals.type) as type,
        types.kind,
        coalesce(case when types.kind = 'list' then signals.docs end, signals.target, '') as target,
        case when abs(signals.value) < 1e15 then signals.value end as value,
        signals.source,
        case
            when signals.problem is not null then signals.problem
            when types.name is null then 'unknown_type'
            when types.kind = 'list' and signals.docs is null then 'bad_list'
            when types.kind = 'list' and signals.value not between 0 and $max_list then 'bad_value'
            when types.name = 'dwell' and not coalesce(signals.value between 0 and 1e9, false) then 'bad_value'
            when types.kind in ('action', 'shown') and signals.target is null then 'missing_target'
        end as reason
    from signals
    left join types on signals.type = types.spelling
)
-- A search has room for one signal in each slot.
select *, hash(day, query_id, case kind
    when 'query' then hash(kind)
    when 'context' then hash(type)
    when 'list' then hash(type, floor(coalesce(value, 0)))
    else hash(type, target)
end) as slot
from resolved
