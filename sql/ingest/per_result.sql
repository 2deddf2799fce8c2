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
select
    query_id, "timestamp", user_id, type, doc_id as target,
    if(isnan(amount), null, cell) as value,
    if(isnan(amount) and flag not in ('true', 't', 'yes', 'y', 'x') and iso_time(cell) is null, 'bad_value', null) as _problem
from (select *, lower(trim(cell)) as flag, as_number(cell) as amount from cells)
where flag not in ('', '-', 'false', 'f', 'no', 'n', 'null', 'none', 'nan', 'na')
    and (amount > 0 or (amount = 0 and type = 'dwell'))
