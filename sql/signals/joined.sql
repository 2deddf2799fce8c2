-- One row per query id that has a query, a list or a context: its search, or in `reason` why it is not one.
-- Each slot holds one signal by now, so the pieces are joined. Grouping them would take longer.
with queries as (
    select day, query_id, ts, user_id, query, type = 'search' as from_page
    from marked
    left join query_keys on marked.target = query_keys.text
    where kind = 'query' and surplus is null
),
first_pages as (
    select day, query_id, target as results from marked where type = 'results' and surplus is null and not coalesce(value >= 1, false)
),
noted as (
    select day, query_id, sum(signals) as others, bool_or(type = 'reused') as is_reused,
        bool_or(type = 'later results') as paged, bool_or(type = 'later engine_results') as engine_paged
    from notes
    group by day, query_id
)
select
    day,
    query_id,
    ts,
    user_id,
    query,
    -- Pages that make no whole list were all empty.
    coalesce(whole, results, case when paged then '' end) as results,
    coalesce(engine_whole, engine_results, case when engine_paged then '' end) as engine_results,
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
full join noted using (day, query_id)
left join (select day, query_id, target as whole from notes where type = 'whole results') as wholes using (day, query_id)
left join (select day, query_id, target as engine_whole from notes where type = 'whole engine_results') as engine_wholes using (day, query_id)
left join (select day, query_id, target as engine_results from notes where type = 'engine_results') as engine_pages using (day, query_id)
left join (select day, query_id, target as segment from notes where type = 'segment') as segments using (day, query_id)
left join (select day, query_id, target as sort from notes where type = 'sort') as sorts using (day, query_id)
left join (select day, query_id, target as exposure from notes where type = 'exposure') as exposures using (day, query_id)
left join (select day, query_id, target as explore from notes where type = 'explore') as explores using (day, query_id)
left join (select day, query_id, target as holdback from notes where type = 'holdback') as holdbacks using (day, query_id)
