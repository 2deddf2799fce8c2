-- One row: how many known users searched for a query that the challenger changes.
select count(distinct user_id) as users
from searches
where sort is null and query in (select query from changed)
