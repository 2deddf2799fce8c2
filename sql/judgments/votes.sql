-- One row per search that is judged, with the weight of its vote. Weights are whole numbers, so that
-- their sums do not depend on the order of the rows.
with judged as (
    select
        hash(day, digest(query_id)) as search, digest(query) as topic, hash(topic, digest(user_id)) as voter,
        day, query, coalesce(segment, '') as segment, results, engine_results,
        coalesce(exposure, explore, holdback, engine_results) is not null as randomized
    from searches
    where sort is null and results <> ''
)
select
    search,
    hash(topic, digest(segment), digest(results), digest(engine_results), coalesce(reach, 0), era, randomized) as list,
    query, segment, results, engine_results, coalesce(reach, 0) as reach, era, randomized, recency,
    cast(floor(vote / coalesce(repeats, 1)) as bigint) as weight
from judged
join window_days using (day)
left join reach using (search)
left join repeaters using (voter)
