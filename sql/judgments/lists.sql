-- One row per distinct list that a query showed, numbered in a fixed order.
select
    row_number() over (order by query, segment, results, engine_results, reach, era, randomized) - 1 as list,
    query, segment, results, engine_results, reach, era, randomized,
    cast(sum(weight) as double) as weight
from votes
group by query, segment, results, engine_results, reach, era, randomized
