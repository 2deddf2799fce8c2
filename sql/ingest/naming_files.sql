-- One row per file that `remaining` may change.
select distinct file_index as file
from read_parquet($paths, hive_partitioning = false)
where user_id in (select user_id from erased where digest is null)
    or query_id in (select query_id from erased)
    or (ts is null and coalesce(query_id, type, target, fault) is not null)
