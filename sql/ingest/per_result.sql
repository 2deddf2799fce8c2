-- One row per signal, from a file with one row per shown result. An action's cell is a flag or an amount.
with searches as (
    select query_id, min("timestamp") as "timestamp", user_id, query, segment
    from mapped
    where _problem is null and coalesce(query_id, query, doc_id) is not null
    group by all
),
cells as (
    select query_id, "timestamp", user_id, doc_id, unnest(actions, recursive := true) from mapped
)
select query_id, "timestamp", user_id, 'query' as type, query as target from searches
union all by name
select query_id, "timestamp", user_id, 'segment' as type, segment as target from searches where segment <> ''
union all by name
select query_id, "timestamp", user_id, 'result' as type, doc_id as target, rank as value, _problem, _text
from mapped
where coalesce(query_id, query, doc_id, _problem) is not null
union all by name
select query_id, "timestamp", user_id, type, doc_id as target, if(as_number(cell) < 'inf'::double, cell, null) as value
from cells
where lower(trim(cell)) not in ('', 'false', 'f', 'no', 'n', 'null', 'none', 'nan', 'na') and as_number(cell) <> 0
