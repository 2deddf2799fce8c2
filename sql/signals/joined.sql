-- One row per query id: its search, or in `reason` why it is not one.
with ids as (
    select
        day,
        query_id,
        min(case when kind = 'query' then ts end) as ts,
        min(case when kind = 'query' then user_id end) as user_id,
        min(case when kind = 'query' then target end) as text,
        min(case when type = 'results' then target end) as results,
        count(case when kind in ('query', 'list', 'context') then 1 end) as signals,
        bool_or(kind in ('action', 'feedback')) as acted,
        bool_and(type = 'search') as unsent
    from marked
    where surplus is null
    group by day, query_id
),
-- Apart from the above, since most searches have none of these.
context as (
    select
        day,
        query_id,
        min(case when type = 'engine_results' then target end) as engine_results,
        min(case when type = 'segment' then target end) as segment,
        min(case when type = 'sort' then target end) as sort,
        min(case when type = 'exposure' then target end) as exposure,
        min(case when type = 'explore' then target end) as explore,
        min(case when type = 'holdback' then target end) as holdback
    from marked
    where surplus is null and (kind = 'context' or type = 'engine_results')
    group by day, query_id
)
select
    ids.day,
    ids.query_id,
    ts,
    user_id,
    query,
    coalesce(shown.docs, results) as results,
    coalesce(engine.docs, engine_results) as engine_results,
    nullif(segment, '') as segment,
    nullif(sort, '') as sort,
    exposure,
    explore,
    holdback,
    signals,
    acted,
    case
        when ts is null then 'orphan'
        when reused.query_id is not null then 'reused_id'
        -- The page reported a text, and nothing shows that it reached the engine.
        when unsent then 'keystroke'
        when query = '' then 'empty_query'
    end as reason
from ids
left join query_keys using (text)
left join context on ids.day = context.day and ids.query_id = context.query_id
left join reused on ids.day = reused.day and ids.query_id = reused.query_id
left join (select * from assembled where type = 'results') as shown
    on ids.day = shown.day and ids.query_id = shown.query_id
left join (select * from assembled where type = 'engine_results') as engine
    on ids.day = engine.day and ids.query_id = engine.query_id
