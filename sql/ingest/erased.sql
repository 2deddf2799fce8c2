-- One row per user and search in `stored` that must go. `forgotten` holds salted hashes of user ids.
with users as (
    select user_id
    from (select distinct user_id from stored)
    where sha256($salt || user_id) in (select digest from forgotten)
)
select distinct user_id, query_id
from stored semi join users using (user_id)
