-- One row for each of the five queries that gained most in total, and of the five that lost most.
-- A query needs several users in each arm: fewer tell nothing, and what few typed may be private.
with arms as (
    select
        query,
        count(*) as searches,
        avg(case when arm = 'treatment' then metric end) - avg(case when arm = 'control' then metric end) as change
    from exposed
    group by query
    having count(distinct case when arm = 'treatment' then user_id end) >= 5
        and count(distinct case when arm = 'control' then user_id end) >= 5
)
select query, searches, round(change, 4) as change
from arms
where round(change, 4) <> 0
qualify row_number() over (partition by change > 0 order by abs(round(change, 4)) * searches desc, query) <= 5
order by abs(change) * searches desc, query
