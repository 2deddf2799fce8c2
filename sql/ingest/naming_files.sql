-- One row per file that `remaining` would change.
select distinct file_index as file
from read_parquet($paths, hive_partitioning = false)
where user_id in (select user_id from erased)
    or (user_id is null and query_id in (select query_id from erased))
    or (problem in ('malformed', 'line_too_long') and target is not null)
