-- One row per search that an experiment exposed, and its arm.
select *, substring(exposure, length($prefix) + 1) as arm, 1 as weight
from outcomes
where day >= $since and starts_with(exposure, $prefix)
