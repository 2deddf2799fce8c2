-- One row per changed query: its searches, and on every row the audience's total of distinct users by day.
select query, count(*) as searches, (select count(distinct hash(day, user_id)) from exposed) as user_days
from exposed
group by query
order by query
