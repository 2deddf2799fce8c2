-- One row per query id that was set aside whole, with what it asked and showed.
select
    day,
    query_id,
    min(reason) as reason,
    min(user_id) filter (where type in ('query', 'search')) as user_id,
    lower(min(target) filter (where type in ('query', 'search'))) as query,
    arg_min(target, coalesce(value, 0)) filter (where type = 'results') as results
from set_aside
where reason in ('bot', 'reused_id', 'empty_query')
group by day, query_id
