-- One row per level of activity, busiest first: how many users logged that many queries and clicks. Bots count.
with users as (
    select count(*) as signals
    from raw
    where user_id is not null and (kind = 'query' or type = 'click')
    group by digest(user_id)
)
select signals, count(*) as users from users group by signals order by signals desc
