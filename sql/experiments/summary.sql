-- One row: what the experiment data suite checks, and how many users saw both arms.
with doubled as (
    select user_id from exposed
    where user_id is not null and arm in ('control', 'treatment')
    group by user_id
    having min(arm) <> max(arm)
)
select
    count(*) as exposures,
    avg(case when arm in ('control', 'treatment') then 0e0 else 1e0 end) as unknown_arm_share,
    avg(case when user_id is null then 1e0 else 0e0 end) as anonymous_share,
    avg(case when unlisted then 1e0 else 0e0 end) as unlisted_share,
    max(metric) as highest_metric,
    (select count(*) from doubled) as users_in_both
from exposed
