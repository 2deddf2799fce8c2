-- One row per distinct list that a query showed. `lot` deals queries into 4,096 heaps, the same on any engine.
select substring(md5(query), 1, 3) as lot, *
from (
    select list, query, segment, results, engine_results, reach, era, randomized,
        cast(sum(weight) as double) as weight, cast(sum(recency) as bigint) as recency, count(*) as searches
    from votes
    group by list, query, segment, results, engine_results, reach, era, randomized
) as distinct_lists
order by lot
