-- One row per signal that was set aside, from days' `set_aside` files and from stored rows without a readable time.
with aside as (
    from read_parquet($paths, hive_partitioning = false, union_by_name = true)
    union all by name
    select null::varchar as reason, null::varchar as problem, null::varchar as fault where false
)
select
    day,
    coalesce(reason, problem) as reason,
    query_id,
    coalesce(ts::varchar, fault) as "timestamp",
    user_id,
    type,
    if(type in ('results', 'engine_results'), replace(target, chr(9), ','), target) as target,
    value,
    source
from aside
where $reason is null or coalesce(aside.reason, problem) = $reason
order by all
