-- One row per query id that has a query, a list or a context: its search, or in `reason` why it is not one.
-- Each slot holds one signal by now, so the pieces are joined. Grouping them all would take twice as long.
with queries as (
    select day, query_id, ts, user_id, query, type = 'search' as from_page
    from marked
    left join query_keys on marked.target = query_keys.text
    where kind = 'query' and surplus is null
),
first_pages as (
    select day, query_id, target as results from marked where type = 'results' and surplus is null and not coalesce(value >= 1, false)
),
-- Most searches have none of these.
rare as (
    select day, query_id, type, target, 1 as signals
    from marked
    where surplus is null and (kind = 'context' or type = 'engine_results' or (type = 'results' and value >= 1))
    union all
    select day, query_id, 'whole ' || type, docs, 0 from assembled
    union all
    select day, query_id, 'reused', '', 0 from reused
    union all
    select day, query_id, 'acted', '', 0
    from marked
    semi join (select day, query_id from typed where type = 'search') as reported using (day, query_id)
    where kind in ('action', 'feedback', 'shown')
),
context as (
    select
        day,
        query_id,
        min(case when type = 'whole results' then target end) as whole,
        min(case when type = 'results' then target end) as later_page,
        coalesce(
            min(case when type = 'whole engine_results' then target end),
            min(case when type = 'engine_results' then target end)
        ) as engine_results,
        min(case when type = 'segment' then target end) as segment,
        min(case when type = 'sort' then target end) as sort,
        min(case when type = 'exposure' then target end) as exposure,
        min(case when type = 'explore' then target end) as explore,
        min(case when type = 'holdback' then target end) as holdback,
        bool_or(type = 'reused') as is_reused,
        sum(signals) as others
    from rare
    group by day, query_id
)
select
    day,
    query_id,
    ts,
    user_id,
    query,
    coalesce(whole, results, later_page) as results,
    engine_results,
    nullif(segment, '') as segment,
    nullif(sort, '') as sort,
    exposure,
    explore,
    holdback,
    cast(1 + case when results is null then 0 else 1 end + coalesce(others, 0) as bigint) as signals,
    case
        when ts is null then 'orphan'
        when is_reused then 'reused_id'
        -- The page reported a text, and nothing shows that it reached the engine.
        when from_page and results is null and others is null then 'keystroke'
        when query = '' then 'empty_query'
    end as reason
from first_pages
full join queries using (day, query_id)
full join context using (day, query_id)
