-- One row per (user, query, other query that they typed within their next three searches).
-- `moved` marks a reformulation: within two searches, and within one visit.
select
    own.visitor,
    own.term as a,
    later.term as b,
    bool_or(step <= 2 and later.ts <= own.ts + to_minutes($gap_minutes)) as moved
from (select visitor, turn, ts, term, unnest([1, 2, 3]) as step from attempts where term is not null) as own
join attempts as later on own.visitor = later.visitor and own.turn + step = later.turn
where own.term <> later.term
group by own.visitor, a, b
