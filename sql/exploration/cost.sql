-- One row: the success that explored searches lost against the others of their query and day, with its standard
-- error over users, and all the success that there would have been.
with comparable as (
    select day, query, user_id, metric, explore is not null as explored
    from outcomes
    where user_id is not null and holdback is null
),
usual as (
    select day, query, avg(metric) as usual from comparable where not explored group by day, query
),
by_user as (
    select sum(usual - metric) as lost from comparable join usual using (day, query) where explored group by user_id
)
select
    (select count(*) from comparable where explored) as searches,
    coalesce(sum(lost), 0) as lost,
    coalesce(stddev_samp(lost) * sqrt(count(*)), 0) as error,
    count(*) as users,
    (select coalesce(sum(metric), 0) from outcomes) + coalesce(sum(lost), 0) as success
from by_user
