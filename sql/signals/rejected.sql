-- One row per id of `joined` whose signals are all set aside, and why.
with returning_users as (
    select hash(day, user_id) as visitor from joined where user_id is not null group by all having count(*) > 1
),
-- Only a user with several searches can be typing, or a bot. Most have one, and are spared the sorting.
busy as (
    select day, query_id, ts, user_id, query
    from joined
    where reason is null and user_id is not null and hash(day, user_id) in (select visitor from returning_users)
),
sequenced as (
    select day, query_id, ts, user_id, query,
        lead(query) over (partition by day, user_id order by ts, query, query_id) as next_query,
        lead(ts) over (partition by day, user_id order by ts, query, query_id) as next_ts
    from busy
),
-- Search-as-you-type: a text that its user extended or cut back at once, without acting on its results.
keystrokes as (
    select day, query_id, user_id
    from sequenced
    anti join (select day, query_id from marked where kind in ('action', 'feedback')) as acted using (day, query_id)
    -- A log of dates alone has every search at midnight, and cannot show haste.
    where next_ts > cast(day as timestamp) and next_ts <= ts + interval 3 second and next_query <> query
        and (starts_with(next_query, query) or starts_with(query, next_query))
),
bots as (
    select day, user_id
    from busy
    anti join keystrokes using (day, query_id)
    group by day, user_id
    having count(*) > $bot_searches
)
select day, query_id, reason from joined where reason is not null
union all
select day, query_id, 'bot' as reason from busy semi join bots using (day, user_id)
union all
select day, query_id, 'keystroke' as reason from keystrokes anti join bots using (day, user_id)
