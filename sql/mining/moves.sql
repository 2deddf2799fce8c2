-- One row per reformulation of query `a` as `b`: its users, and those of them who had clicked a result of `a`.
select a, b, count(*) as users, count(*) filter (where clicked) as clickers
from successions
join first_attempts on successions.visitor = first_attempts.visitor and a = term
where moved
group by a, b
