-- One row per arm and user: their totals, with what the metric was for those queries and that user before the start.
-- Thin earlier values are drawn toward the average.
with earlier as (
    select digest(user_id) as visitor, digest(query) as topic, metric from outcomes where day < $since
),
overall as (
    select coalesce(avg(metric), 0) as level from earlier
),
by_query as (
    select topic, (sum(metric) + 5 * min(level)) / (count(*) + 5) as usual
    from earlier cross join overall
    group by topic
),
by_user as (
    select visitor, sum(metric - usual) / (count(*) + 5) as usual
    from earlier
    join by_query using (topic)
    where $by_user and visitor in (select digest(user_id) from exposed)
    group by visitor
)
select
    arm,
    user_id,
    cast(sum(weight) as double) as searches,
    sum(weight * metric) as metric,
    sum(weight * coalesce(by_query.usual, level)) as usual_for_query,
    sum(weight * coalesce(by_user.usual, 0)) as usual_for_user,
    cast(sum(case when metric = 0 then weight else 0 end) as double) as abandoned,
    cast(sum(weight * purchases) as double) as purchases,
    sum(weight * revenue) as revenue,
    cast(sum(weight * clicks) as double) as clicks,
    cast(sum(weight * negatives) as double) as negatives,
    cast(sum(weight * followed_up) as double) as followed_up
from exposed
cross join overall
left join by_query on digest(query) = topic
left join by_user on digest(user_id) = visitor
where user_id is not null
group by arm, user_id
order by arm, user_id
