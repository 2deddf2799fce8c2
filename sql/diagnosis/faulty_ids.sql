-- One row per query id that does not name one search, with its queries and why.
-- One user who pages, or types on, under one id within an hour is one search.
with queries as not materialized (
    select query_id, ts, user_id, lower(target) as text from raw where kind = 'query' and target <> ''
),
suspects as (
    select hash(query_id) as id_hash
    from queries
    where query_id is not null
    group by hash(query_id)
    -- A number may be both a counter's id and a query, by chance.
    having count(*) > 1 or bool_or(lower(query_id) = text and try_cast(text as hugeint) is null)
),
ids as (
    select
        query_id,
        count(distinct (ts, user_id, text)) as queries,
        count(distinct user_id) as users,
        min(text) as text,
        max(text) as last_text,
        max(ts) - min(ts) as span
    from queries
    where hash(query_id) in (select id_hash from suspects)
    group by query_id
),
-- Where a text never has a second id, a repeat after minutes is no next page: the id comes from the text.
one_id as (
    select text from queries semi join ids using (text) group by text having min(query_id) = max(query_id)
),
derived as (
    select count(*) >= 3 and bool_and(text in (select text from one_id)) as always
    from ids
    where queries >= 3 and span > interval 1 minute
)
select query_id, queries, text, case
    when users > 1 then format('{:,} users share', users)
    when not starts_with(last_text, text) then 'different texts share'
    when span > interval 1 hour then 'searches hours apart share'
    when lower(query_id) = text then 'the text itself is'
    when always and queries >= 3 and span > interval 1 minute then 'every search for this text has'
end as fault
from ids, derived
where fault is not null
