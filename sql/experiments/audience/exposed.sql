-- One row per past search that a challenger would have changed, as if all were in one arm.
select *, 'control' as arm, 1 as weight
from outcomes
where day >= $since and user_id is not null and ($everyone or query in (select query from changed))
