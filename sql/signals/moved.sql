-- One row per stored signal that belongs to another day than its own: the day of its search.
-- An id that is used again more than an hour later starts another search.
with spanning as (
    select hash(query_id) as id_hash
    from stored
    where query_id is not null and day is not null
    group by hash(query_id)
    having min(day) <> max(day)
),
candidates as (
    select stored.*, coalesce(types.kind = 'query', false) and stored.problem is null as is_query
    from stored
    left join types on stored.type = types.spelling
    where stored.day is not null and hash(stored.query_id) in (select id_hash from spanning)
),
query_times as (
    select query_id, ts, lag(ts) over (partition by query_id order by ts) as previous
    from (select distinct query_id, ts from candidates where is_query) as queries
),
starts as (
    select query_id, ts, true as is_start
    from query_times
    where previous is null or ts > previous + interval 1 hour
),
routed as (
    select
        candidates.*,
        coalesce(
            max(case when is_start then day end) over (partition by query_id order by ts),
            -- A clock that runs behind puts a click before its query.
            min(case when is_start then day end) over (partition by query_id),
            day
        ) as search_day
    from candidates
    left join starts using (query_id, ts)
)
select search_day, day, query_id, ts, user_id, type, target, docs, value, problem, source
from routed
where search_day <> day
