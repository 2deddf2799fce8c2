-- One row per search that the experiment exposed, with the reciprocal rank of its first uncontradicted click.
with best as (
    select day, query_id, min(rank) as rank from reactions where counts group by day, query_id
)
select
    day, user_id, query, results, engine_results,
    substring(exposure, length($prefix) + 1) as arm,
    coalesce(1 / cast(rank as double), 0) as metric
from searches
left join best using (day, query_id)
where sort is null and starts_with(exposure, $prefix)
