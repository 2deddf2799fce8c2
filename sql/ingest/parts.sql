-- One row per file and problem, null included.
select file_index as file, day, problem, count(*) as signals
from read_parquet($paths, hive_partitioning = false)
group by all
order by all
