-- One row per search that could be analysed, with how it ended.
select
    day, user_id, query, exposure, explore, holdback,
    results is null as unlisted,
    engine_results is not null as reordered,
    coalesce(metric, 0) as metric,
    coalesce(clicks, 0) as clicks,
    coalesce(negatives, 0) as negatives,
    coalesce(followed_up, 0) as followed_up,
    coalesce(purchases, 0) as purchases,
    coalesce(revenue, 0) as revenue
from searches
left join endings on hash(day, digest(query_id)) = search
where sort is null
