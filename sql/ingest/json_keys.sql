-- One row per key that any record has.
select distinct unnest(names) as name
from (select distinct json_keys(json) as names from raw)
order by name
