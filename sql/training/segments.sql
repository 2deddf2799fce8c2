-- One row per segment that the ranker tells apart: the largest few.
select segment
from kept
where segment <> ''
group by segment
having count(distinct user_id) >= $min_users
order by count(*) desc, segment
limit 8
