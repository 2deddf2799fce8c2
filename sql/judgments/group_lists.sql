-- One row per list of some lots, in a fixed order.
select
    list,
    query,
    case when $segments then segment else '' end as segment,
    results,
    -- Where the engine applied the release itself, its usual order stands for its own.
    coalesce(case when engine_results = '' then usual else engine_results end, '') as engine_results,
    reach, era, randomized, weight
from lists
anti join surplus_lists using (list)
left join (select query, docs as usual from usual_orders where segment is null and lot between $first and $last) as orders
    using (query)
where lot between $first and $last
order by query, lists.segment, results, lists.engine_results, reach, era, randomized
