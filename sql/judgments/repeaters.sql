-- One row per (query, user) with several searches, which share one vote.
select hash(digest(query), digest(user_id)) as voter, count(*) as repeats
from searches
where sort is null and results <> '' and user_id is not null and not $textbook
group by all
having count(*) > 1
