-- One row per arm: sums over its users, from which a ratio and its variance follow.
-- A heavy user counts as at most `cap` searches, at their own average.
with users as (
    select arm, user_id, least(count(*), $cap) as n, avg(metric) * least(count(*), $cap) as y
    from exposed
    where user_id is not null and arm in ('control', 'treatment')
    group by arm, user_id
)
select
    arm,
    count(*) as users,
    cast(sum(n) as double) as n,
    sum(y) as y,
    cast(sum(n * n) as double) as nn,
    sum(y * y) as yy,
    sum(n * y) as ny
from users
group by arm
