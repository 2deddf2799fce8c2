-- One row: when a user repeats a query that someone else made in between, whose list do they get?
-- An engine that drifts or shuffles favours neither, or the more recent. Only one that knows the user favours their own.
with hashed as (
    select hash(digest(query), digest(if($by_segment, segment, ''))) as key, digest(user_id) as who,
        user_id is not null as known, ts,
        digest(engine_results) as list, digest(query_id) as tie
    from windowed
    where explore is null
),
neighbours as (
    select *, lag(list) over latest as other_list, lag(who) over latest <> who as follows_other
    from hashed
    window latest as (partition by key order by ts, tie)
),
compared as (
    select *, case when known and follows_other then lag(list) over (partition by key, who order by ts, tie) end as own_list
    from neighbours
)
select
    count(other_list) as followers,
    count(*) filter (where list <> other_list) as varied,
    count(own_list) as repeats,
    count(*) filter (where list = own_list and list <> other_list) as own,
    count(*) filter (where list <> own_list and list = other_list) as others
from compared
