-- One row per (head query, document): the decayed sum of its votes, one for each user and type, the latest.
with head as (
    select query from typed where searchers >= $min_users order by searchers desc, query limit $max_queries
),
ranked as (
    select day, query_id, query, results, coalesce('u' || user_id, 's' || query_id) as voter
    from searches
    semi join head using (query)
    where sort is null
),
last_clicks as (
    select day, query_id, max(rank) as lowest, max(ts) filter (where type = 'click') as ts
    from actions
    where type = 'click' and 'passed_over' in (select type from weights)
    group by day, query_id
),
passed_over as (
    select day, query_id, ts, 'passed_over' as type, doc_id
    from (
        select day, query_id, ts, unnest(string_split(results, chr(9))[:lowest]) as doc_id
        from ranked
        join last_clicks using (day, query_id)
    )
    anti join (from actions where type in ('click', 'add_to_cart', 'purchase', 'skip')) using (day, query_id, doc_id)
),
votes as (
    -- A wrong clock cannot date a signal before its search, or after the newest day.
    select query, doc_id, voter, weight, $newest - least(max(greatest(cast(ts as date), day)), $newest) as age
    from (select day, query_id, ts, type, doc_id from actions union all from passed_over)
    join weights using (type)
    join ranked using (day, query_id)
    where doc_id <> ''
    group by query, doc_id, voter, type, weight
)
select
    query,
    doc_id,
    -- Decimals add up the same in any order.
    cast(sum(cast(weight * pow(0.5, age / $half_life) as decimal(38, 18))) as double) as boost,
    count(distinct voter) as users
from votes
group by query, doc_id
