-- One row per (search, time, user) in `stored` that must go: a forgotten user's signals, and unnamed ones on
-- their searches. `forgotten` holds salted hashes of user ids, and of the unnamed signals erased before.
with users as (
    select user_id
    from (select distinct user_id from stored)
    where sha256($salt || user_id) in (select digest from forgotten)
),
theirs as (
    select query_id, ts, user_id from stored semi join users using (user_id)
),
unnamed as (
    select query_id, ts, user_id, sha256($salt || query_id || chr(9) || ts) as digest
    from stored
    where user_id is null or list_contains($anonymous, lower(user_id))
)
select *, null as digest from theirs
union
select * from unnamed
where query_id in (select query_id from theirs) or digest in (select digest from forgotten)
