-- One row per search that is judged, with the weight of its vote. Weights are whole numbers, so that
-- their sums do not depend on the order of the rows.
with reach as (
    -- Where impressions are logged, nothing below the last one was on screen.
    select day, query_id, max(rank) as reach
    from actions
    semi join (select day, query_id from actions where type = 'impression' and not $textbook) as impressed
        using (day, query_id)
    group by day, query_id
),
judged as (
    select * from searches where sort is null and results <> ''
),
repeaters as (
    select query, user_id, count(*) as searches
    from judged
    where user_id is not null and not $textbook
    group by query, user_id
    having count(*) > 1
)
select
    day,
    query_id,
    query,
    coalesce(case when $segments then segment end, '') as segment,
    results,
    -- Where the engine applied the release itself, its usual order stands for its own.
    coalesce(case when engine_results = '' then usual else engine_results end, '') as engine_results,
    coalesce(reach, 0) as reach,
    era,
    coalesce(exposure, explore, holdback, engine_results) is not null as randomized,
    cast(floor(vote / coalesce(repeaters.searches, 1)) as bigint) as weight
from judged
join window_days using (day)
left join reach using (day, query_id)
left join (select query, docs as usual from usual_orders where segment is null) as orders using (query)
left join repeaters using (query, user_id)
